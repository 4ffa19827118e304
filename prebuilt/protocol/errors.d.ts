import type { Code } from "./codes/catalog.js";
/** The HTTP status of each code that a route can answer with. Any other code is a 500. */
export declare const HTTP_STATUS: {
    readonly invalid_json: 400;
    readonly invalid_range: 400;
    readonly incomplete_body: 400;
    readonly unauthorized: 401;
    readonly not_found: 404;
    readonly run_not_found: 404;
    readonly blob_not_found: 404;
    readonly artifact_not_found: 404;
    readonly artifact_withheld: 403;
    readonly run_file_not_found: 404;
    readonly run_file_not_readable: 403;
    readonly run_not_running: 409;
    readonly method_not_allowed: 405;
    readonly id_conflict: 409;
    readonly instance_changed: 409;
    readonly range_conflict: 409;
    readonly diff_unavailable: 409;
    readonly too_large: 413;
    readonly invalid_request: 422;
    readonly digest_mismatch: 422;
    readonly unknown_blob: 422;
    readonly unknown_run: 422;
    readonly run_not_continuable: 422;
    readonly egress_not_enforceable: 422;
    readonly at_capacity: 429;
    readonly internal_error: 500;
    readonly draining: 503;
    readonly disk_full: 507;
};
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
export declare class TasukuError extends Error {
    readonly name = "TasukuError";
    readonly code: Code;
    readonly status: number;
    readonly kind: "failed" | "usage" | "refused";
    readonly hint: string | undefined;
    readonly errors: FieldError[] | undefined;
    readonly retryAfterSeconds: number | undefined;
    constructor(code: Code, message: string, details?: ErrorDetails);
    toResponse(): Response;
}
/** The `code` of a system, SQLite or tasuku error, such as `ENOENT`. */
export declare function errorCode(error: unknown): string | undefined;
export declare function errorMessage(error: unknown): string;
/** Gives any thrown value a code. A full disk is recognised whatever reported it. */
export declare function toTasukuError(error: unknown, fallbackCode?: Code): TasukuError;
/** For a flag, or a field of an operation's input, that is wrong. */
export declare function usageError(message: string, hint?: string): TasukuError;
