// Sends one request for the client. It adds the credentials, never follows a redirect, limits the
// size of the reply, and turns every failure into a `TasukuError`.
import type { Static, TSchema } from "@sinclair/typebox";
import { errorCode, errorMessage, TasukuError } from "./errors.ts";
import { Problem } from "./health.ts";
import { readBounded } from "./http.ts";
import { parseRetryAfter } from "./retry.ts";
import { decode, fieldErrors } from "./validate.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export interface TransportOptions {
  /** The server's address. It may have a path, behind a reverse proxy. */
  url: string;
  token?: string | undefined;
  /** Sent with every request, and never to another host. */
  headers?: Record<string, string> | undefined;
  fetch?: Fetch | undefined;
}

export interface Call {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Blob;
  signal?: AbortSignal | undefined;
  /** Error statuses to return as a reply instead of throwing. */
  accept?: number[];
}

/** Resolves to a successful reply. Any other outcome is a `TasukuError`, or the reason of an abort. */
export type Send = (path: string, call?: Call) => Promise<Response>;

const MAX_PROBLEM_BYTES = 64 * 1024;
const MAX_JSON_BYTES = 64 * 1024 * 1024;

export function createTransport({ url, token, headers = {}, fetch: customFetch }: TransportOptions): Send {
  const address = URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol) || address.username || address.password) {
    const message = "The server's address must be an http or https URL without credentials.";
    throw new TasukuError("invalid_url", message, { kind: "usage" });
  }
  const base = address.origin + address.pathname.replace(/\/+$/, "");
  const fixedHeaders = { ...(token === undefined ? {} : { authorization: `Bearer ${token}` }), ...headers };
  for (const [name, value] of Object.entries(fixedHeaders)) {
    // Checked here because the error of `fetch` would quote the value.
    if (/[^\t -~]/.test(value)) {
      const message = `The ${name} header holds a line break or another character that a header can't carry.`;
      throw new TasukuError("invalid_header", message, { kind: "usage" });
    }
  }

  return async (path, { accept = [], ...call } = {}) => {
    const init: RequestInit = { ...call, headers: { ...fixedHeaders, ...call.headers }, redirect: "manual" };
    const response = await (customFetch ?? fetch)(base + path, init).catch((error: unknown) => {
      call.signal?.throwIfAborted();
      throw connectionError(error, address.origin);
    });
    if (response.ok || accept.includes(response.status)) return response;
    throw await replyError(response, address.origin);
  };
}

export function connectionError(error: unknown, server = "the server"): TasukuError {
  if (error instanceof TasukuError) return error;
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  // A certificate error has its own code, so that it is not retried.
  const code = /CERT|SIGNATURE|ALTNAME/.test(errorCode(cause) ?? "") ? "untrusted_certificate" : "unreachable";
  return new TasukuError(code, `The connection to ${server} failed: ${errorMessage(cause)}`);
}

async function replyError(response: Response, server: string): Promise<TasukuError> {
  const { status } = response;
  const retryAfterSeconds = parseRetryAfter(response.headers.get("retry-after"));
  const body = parseJson(await readBounded(response, MAX_PROBLEM_BYTES).catch(() => undefined));
  if (status >= 300 && status < 400) {
    return new TasukuError("redirected", `${server} answered with a redirect, which no credential follows.`, {
      status,
    });
  }
  if (fieldErrors(Problem, body).length === 0) {
    const { code, detail, errors } = body as Problem;
    return new TasukuError(code, detail, {
      status,
      errors,
      retryAfterSeconds,
      kind: status === 422 ? "usage" : "failed",
    });
  }
  const code = status === 401 ? "unauthorized" : "http_error";
  return new TasukuError(code, `${server} answered with HTTP ${status}.`, { status, retryAfterSeconds });
}

export function parseJson(source: Uint8Array | string | undefined): unknown {
  try {
    return JSON.parse(typeof source === "string" ? source : new TextDecoder().decode(source));
  } catch {
    return undefined;
  }
}

export async function readReply<T extends TSchema>(
  response: Response,
  schema: T,
  signal?: AbortSignal,
): Promise<Static<T>> {
  const bytes = await readBounded(response, MAX_JSON_BYTES).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw connectionError(error);
  });
  if (!bytes) throw new TasukuError("invalid_reply", `The server's reply is larger than ${MAX_JSON_BYTES} bytes.`);
  return checkReply(schema, parseJson(bytes));
}

export function checkReply<T extends TSchema>(schema: T, value: unknown): Static<T> {
  try {
    return decode(schema, value, "The server's reply");
  } catch (error) {
    throw new TasukuError("invalid_reply", errorMessage(error));
  }
}
