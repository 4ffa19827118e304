import { TasukuError } from "../protocol/errors.ts";

export function usageError(message: string, hint?: string): TasukuError {
  return new TasukuError("bad_usage", message, { kind: "usage", hint });
}
