// Keeps credentials out of errors. A host may quote the credential that it refuses, so error
// replies are masked before anything reads them.
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { readBounded } from "../protocol/http.ts";
import { longestWait } from "../protocol/retry.ts";
import { MASK, spellingsOf } from "../protocol/spellings.ts";
import { type Fetch, parseJson } from "../protocol/transport.ts";

const MAX_ERROR_BYTES = 64 * 1024;
/** Masking a shorter value would garble messages, and the gaps would reveal the value anyway. */
const MIN_HIDDEN_LENGTH = 4;

export interface Redactor {
  hide(value: string): void;
  redact(text: string): string;
}

export function createRedactor(): Redactor {
  let hidden: string[] = [];
  return {
    hide(value) {
      const spellings = spellingsOf([value]).filter(({ length }) => length >= MIN_HIDDEN_LENGTH);
      hidden = [...new Set([...hidden, ...spellings])].sort((left, right) => right.length - left.length);
    },
    redact: (text) => hidden.reduce((result, value) => result.replaceAll(value, MASK), text),
  };
}

/** Wraps `transport` so that its failures and its error replies have hidden values masked. */
export function redactingFetch(transport: Fetch, { redact }: Redactor): Fetch {
  return async (url, init) => {
    const response = await transport(url, { ...init, redirect: "manual" }).catch((error: unknown) => {
      if (error instanceof TasukuError) throw error;
      const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
      throw Object.assign(new Error(redact(errorMessage(cause))), { code: errorCode(cause) });
    });
    if (response.status < 400 || response.status > 599) return response;
    const body = parseJson(await readBounded(response, MAX_ERROR_BYTES).catch(() => undefined));
    const text = JSON.stringify(body, (_, value: unknown) => (typeof value === "string" ? redact(value) : value));
    const wait = longestWait(response.headers);
    const headers: Record<string, string> = wait === undefined ? {} : { "retry-after": String(wait) };
    return new Response(text, { status: response.status, headers });
  };
}
