// HTTP details that the server and the Worker share: the token check, size-limited bodies,
// Content-Range, and the headers of streams and artifacts.
import { isDatabaseArtifact } from "./databases.ts";
import { TasukuError } from "./errors.ts";
import type { RunEvent } from "./events.ts";

/** On `POST /v1/runs`: admit the run only if this is still the server's `instance_id`. */
export const INSTANCE_HEADER = "tasuku-instance-id";
export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 500;

/** Takes `Bearer TOKEN`, for a server behind a proxy that uses `Authorization` for its own login. */
export const TOKEN_HEADER = "tasuku-authorization";
export const AUTHORIZATION_HEADERS = ["authorization", TOKEN_HEADER];

export function hasBearerToken(request: Request, token: string): boolean {
  return AUTHORIZATION_HEADERS.some((name) => isBearer(request.headers.get(name) ?? "", token));
}

/** Compares in constant time, so that timing does not reveal how much of a guess was right. */
function isBearer(header: string, token: string): boolean {
  const given = /^Bearer +(.*)$/i.exec(header)?.[1] ?? "";
  let difference = given.length ^ token.length;
  for (let index = 0; index < given.length; index++) {
    difference |= given.charCodeAt(index) ^ token.charCodeAt(index % token.length);
  }
  return difference === 0;
}

export function unauthorized(): TasukuError {
  return new TasukuError("unauthorized", "The bearer token is missing or wrong.");
}

export function instanceChanged(): TasukuError {
  const message =
    "The server was restarted or replaced, so the run is not submitted again: it may already have started.";
  return new TasukuError("instance_changed", message);
}

export function tooLarge(what: string, maxBytes: number): TasukuError {
  return new TasukuError("too_large", `${what} is larger than the limit of ${maxBytes} bytes.`);
}

/** Reads the whole body. Returns undefined as soon as it is known to be longer than `maxBytes`. */
export async function readBounded(message: Request | Response, maxBytes: number): Promise<Uint8Array | undefined> {
  if (Number(message.headers.get("content-length")) > maxBytes) return undefined;
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of message.body ?? []) {
    length += chunk.length;
    if (length > maxBytes) return undefined;
    chunks.push(chunk);
  }
  const bytes = new Uint8Array(length);
  length = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, length);
    length += chunk.length;
  }
  return bytes;
}

export async function readJsonBody(request: Request, maxBytes: number): Promise<unknown> {
  const bytes = await readBounded(request, maxBytes).catch(() => {
    throw new TasukuError("incomplete_body", "The connection ended before the whole body arrived.");
  });
  if (!bytes) throw tooLarge("The request", maxBytes);
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes));
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new TasukuError("invalid_json", "The body is not valid JSON in UTF-8.");
  }
}

export interface ContentRange {
  start: number;
  /** One past the last byte. */
  end: number;
  total: number;
}

export function parseContentRange(header: string | undefined): ContentRange | undefined {
  if (header === undefined) return undefined;
  const [start = NaN, last = NaN, total = NaN] =
    /^bytes (\d{1,15})-(\d{1,15})\/(\d{1,15})$/i.exec(header)?.slice(1).map(Number) ?? [];
  if (start <= last && last < total) return { start, end: last + 1, total };
  throw new TasukuError("invalid_range", 'Content-Range must be "bytes FIRST-LAST/TOTAL", with FIRST <= LAST < TOTAL.');
}

export const STREAM_HEADERS = {
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
  "x-content-type-options": "nosniff",
} as const;

export const EVENT_STREAM_HEADERS = { ...STREAM_HEADERS, "content-type": "text/event-stream" } as const;
export const OUTPUT_STREAM_HEADERS = { ...STREAM_HEADERS, "content-type": "application/octet-stream" } as const;
/** A run wrote the file, so no browser may take it for a page. */
export const FILE_HEADERS = {
  "content-type": "application/octet-stream",
  "content-security-policy": "sandbox; default-src 'none'",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
} as const;
export const HEARTBEAT_FRAME = ": waiting\n\n";

export function eventFrame(id: number, event: RunEvent): string {
  return `id: ${id}\nevent: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}

const ARTIFACT_TYPES: Record<string, string> = {
  "files.diff": "text/x-diff; charset=utf-8",
  "schema.diff": "text/x-diff; charset=utf-8",
  "db.diff.json": "application/json",
  "summary.json": "application/json",
  "metadata.json": "application/json",
  "report.html": "text/html; charset=utf-8",
};

/**
 * Artifacts are untrusted. A file that the run wrote is served as plain bytes, and the CSP keeps
 * any page from running scripts as this origin.
 */
export function artifactHeaders({ name, sha256 }: { name: string; sha256: string }): Record<string, string> {
  const otherwise = isDatabaseArtifact(name) ? "application/vnd.sqlite3" : "application/octet-stream";
  return {
    "content-type": Object.hasOwn(ARTIFACT_TYPES, name) ? String(ARTIFACT_TYPES[name]) : otherwise,
    "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "x-content-type-options": "nosniff",
    etag: `"${sha256}"`,
  };
}
