// The forms that a secret may take in text. Both maskers look for these: the one for a run's output, in secrets/, and
// the one for a host's error replies, in providers/, which may use only what the web platform has.
export const MASK = "***";

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

const hex = (character: string): string => character.charCodeAt(0).toString(16).padStart(4, "0");

/** JSON lets an encoder escape more than it must. These are the defaults of PHP, Go, Gson and .NET. */
const inOtherJson = (text: string): string[] => [
  inJson(text).replaceAll("/", "\\/"),
  inJson(text).replace(/[<>&]/g, (character) => `\\u${hex(character)}`),
  inJson(text).replace(/[<>&=']/g, (character) => `\\u${hex(character)}`),
  inJson(text).replace(/\\"|[<>&+'`]/g, (found) => `\\u${hex(found.slice(-1)).toUpperCase()}`),
];

/**
 * The forms to look for: each secret as given and trimmed, also escaped for JSON and for a URL. An
 * agent's stdout and session are JSON themselves, so JSON that a tool printed is escaped twice there.
 */
export function spellingsOf(secrets: readonly string[]): string[] {
  const spellings = secrets
    .flatMap((secret) => [secret, secret.trim()])
    .filter((secret) => secret !== "")
    .flatMap((secret) => [
      secret,
      inJson(secret),
      ...inOtherJson(secret),
      inJson(inJson(secret)),
      encodeURIComponent(secret.toWellFormed()),
    ]);
  return [...new Set(spellings)];
}
