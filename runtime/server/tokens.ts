// The bearer tokens that the server accepts, and the file that lists them.
import { readFileSync, statSync } from "node:fs";
import { errorMessage } from "../protocol/errors.ts";
import { decodeText } from "../protocol/text.ts";
import type { Log, RunSettings } from "../runs/settings.ts";

export type Tokens = RunSettings["tokens"];

const MIN_TOKEN_LENGTH = 16;

export function checkToken(text: string, subject = "the token"): string {
  if (text.length < MIN_TOKEN_LENGTH) throw new Error(`${subject} must have ${MIN_TOKEN_LENGTH} characters or more.`);
  if (/[^ -~]/.test(text)) throw new Error(`${subject} must be printable ASCII on one line.`);
  return text;
}

/**
 * One token a line, with blank lines and # comments between them. A token may itself start with #
 * if it is all that the file holds, as it could before a file had comments. `inForce` limits that
 * to a token already accepted, so that commenting out the last one can't make a new token of it.
 */
export function readTokenFile(path: string, inForce?: Tokens): Tokens {
  const text = decodeText(readFileSync(path), path);
  const whole = text.trim();
  if (/^#\S+$/.test(whole) && (inForce?.includes(whole) ?? true)) return [checkToken(whole)];
  const tokens = text.split(/\r\n?|\n/).flatMap((untrimmed, index) => {
    const line = untrimmed.trim();
    return line === "" || line.startsWith("#") ? [] : [checkToken(line, `the token on line ${index + 1}`)];
  });
  const [first, ...others] = new Set(tokens);
  if (first === undefined) throw new Error(`${path} holds no token.`);
  return [first, ...others];
}

/** Returns whether the file's tokens are now in force. A bad file changes nothing, so it locks nobody out. */
export function reloadTokens(settings: RunSettings, log: Log): boolean {
  const { tokenFile, tokens: before } = settings;
  try {
    if (tokenFile === undefined) throw new Error("TASUKU_RUNTIME_TOKEN_FILE is not set.");
    // Reading a pipe would block the whole server.
    if (!statSync(tokenFile).isFile()) throw new Error(`${tokenFile} is not a regular file.`);
    settings.tokens = readTokenFile(tokenFile, before);
  } catch (error) {
    log("error", "the tokens were not read again, and stay as they were", { error: errorMessage(error) });
    return false;
  }
  const kept = settings.tokens.filter((token) => before.includes(token)).length;
  const { length } = settings.tokens;
  log("info", "the tokens were read again", { tokens: length, added: length - kept, removed: before.length - kept });
  return true;
}
