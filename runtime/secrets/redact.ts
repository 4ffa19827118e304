// Hides values that look like secrets, by their name or their place in a URL, before they are
// stored or shown. Secrets whose values we know are handled by mask.ts.
import { MASK } from "../protocol/spellings.ts";

const SECRET_NAME =
  /TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|PRIVATE|COOKIE|SESSION|SIGNATURE|SALT|WEBHOOK|DSN|(^|_)(PAT|JWT|PW)(_|$)|_PWD$/i;

/**
 * Hides the value of each variable in `secretNames` or whose name suggests a secret, and passwords
 * in URLs.
 */
export function redactEnvironment(env: Record<string, string>, secretNames: string[] = []): Record<string, string> {
  const redact = (name: string, value: string): string =>
    secretNames.includes(name) || SECRET_NAME.test(name) ? MASK : redactUrls(value);
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, redact(name, value)]));
}

/** A password may hold any character, so it runs from the colon after the user to the last @. */
function redactPassword(word: string): string {
  const end = word.lastIndexOf("@");
  const user = /:\/\/[^:/]*:/.exec(word.slice(0, Math.max(0, end)));
  return user ? word.slice(0, user.index + user[0].length) + MASK + word.slice(end) : word;
}

export function redactUrls(text: string): string {
  return text
    .replace(/\S+/g, redactPassword)
    .replace(/([?&;][\w.-]{0,64}(?:token|secret|password|pwd|key)=)[^\s&;]+/gi, `$1${MASK}`);
}
