import type { Code } from "./codes/catalog.ts";

/** The HTTP status of each code that a route can answer with. Any other code is a 500. */
export const HTTP_STATUS = {
  invalid_json: 400,
  invalid_range: 400,
  incomplete_body: 400,
  unauthorized: 401,
  not_found: 404,
  run_not_found: 404,
  blob_not_found: 404,
  artifact_not_found: 404,
  artifact_withheld: 403,
  run_file_not_found: 404,
  run_file_not_readable: 403,
  run_not_running: 409,
  method_not_allowed: 405,
  id_conflict: 409,
  instance_changed: 409,
  range_conflict: 409,
  diff_unavailable: 409,
  too_large: 413,
  invalid_request: 422,
  digest_mismatch: 422,
  unknown_blob: 422,
  unknown_run: 422,
  run_not_continuable: 422,
  egress_not_enforceable: 422,
  at_capacity: 429,
  internal_error: 500,
  draining: 503,
  disk_full: 507,
} as const;

export interface FieldError {
  /** A JSON pointer, such as `/repository/ref`. */
  path: string;
  message: string;
}

export interface ErrorDetails {
  /** What to do next, for a person. */
  hint?: string | undefined;
  errors?: FieldError[] | undefined;
  /** `usage`: the input or configuration is wrong. `refused`: a safety check said no, and nothing changed. */
  kind?: "failed" | "usage" | "refused" | undefined;
  /** Overrides the code's own status, for an error that was read from a reply. */
  status?: number | undefined;
  retryAfterSeconds?: number | undefined;
  cause?: unknown;
}

/** The error type of the whole program. `code` is stable, for programs; the message names the cause, for people. */
export class TasukuError extends Error {
  override readonly name = "TasukuError";
  readonly code: Code;
  readonly status: number;
  readonly kind: "failed" | "usage" | "refused";
  readonly hint: string | undefined;
  readonly errors: FieldError[] | undefined;
  readonly retryAfterSeconds: number | undefined;

  constructor(code: Code, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.status = details.status ?? (HTTP_STATUS as Record<string, number>)[code] ?? 500;
    this.kind = details.kind ?? "failed";
    this.hint = details.hint;
    this.errors = details.errors;
    this.retryAfterSeconds = details.retryAfterSeconds;
  }

  toResponse(): Response {
    const headers = new Headers({ "content-type": "application/problem+json" });
    if (this.retryAfterSeconds !== undefined) headers.set("retry-after", String(this.retryAfterSeconds));
    if (this.status === 401) headers.set("www-authenticate", "Bearer");
    const words = this.code.replaceAll("_", " ");
    const problem = {
      status: this.status,
      code: this.code,
      title: words.charAt(0).toUpperCase() + words.slice(1),
      detail: this.hint ? `${this.message} ${this.hint}` : this.message,
      errors: this.errors,
    };
    return new Response(JSON.stringify(problem), { status: this.status, headers });
  }
}

/** The `code` of a system, SQLite or tasuku error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  const code = typeof error === "object" && error !== null && "code" in error ? error.code : undefined;
  return typeof code === "string" ? code : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const DISK_FULL_CODES = new Set(["ENOSPC", "EDQUOT", "SQLITE_FULL"]);

/** Gives any thrown value a code. A full disk is recognised whatever reported it. */
export function toTasukuError(error: unknown, fallbackCode: Code = "internal_error"): TasukuError {
  if (error instanceof TasukuError) return error;
  if (DISK_FULL_CODES.has(errorCode(error) ?? "")) {
    return new TasukuError("disk_full", "The disk is full.", { hint: "Free some space and try again.", cause: error });
  }
  return new TasukuError(fallbackCode, errorMessage(error), { cause: error });
}

/** For a flag, or a field of an operation's input, that is wrong. */
export function usageError(message: string, hint?: string): TasukuError {
  return new TasukuError("bad_usage", message, { kind: "usage", hint });
}
