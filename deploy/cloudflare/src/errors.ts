import { errorMessage, TasukuError } from "../../../runtime/protocol/errors.ts";

export function logError(message: string, error: unknown, fields: Record<string, unknown> = {}): void {
  console.error(JSON.stringify({ level: "error", message, error: errorMessage(error), ...fields }));
}

export function errorReply(error: unknown): Response {
  if (error instanceof TasukuError) return error.toResponse();
  logError("A request failed", error);
  // Cloudflare sets `retryable` on temporary errors, such as an object restarting for a deploy.
  if (error instanceof Error && "retryable" in error && error.retryable) {
    const message = "The controller could not answer just now.";
    return new TasukuError("unavailable", message, { status: 503, retryAfterSeconds: 1 }).toResponse();
  }
  return new TasukuError("internal_error", "The controller failed. Its log has the cause.").toResponse();
}

export function runNotFound(): TasukuError {
  return new TasukuError("run_not_found", "There is no such run. It may have been deleted, or have expired.");
}
