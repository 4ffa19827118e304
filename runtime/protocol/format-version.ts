import { TasukuError } from "./errors.ts";
import { VERSION } from "./version.ts";

/** Refuses stored data that a later release wrote, before anything can misread or overwrite it. */
export function requireFormatVersion(found: unknown, supported: number, what: string): void {
  if (typeof found !== "number" || !Number.isInteger(found) || found < 1) {
    throw new TasukuError("format_unknown", `${what} has no valid format version.`);
  }
  if (found > supported) {
    const message = `${what} has format version ${found}, and this release (${VERSION}) reads up to ${supported}.`;
    throw new TasukuError("format_too_new", message, { hint: "Upgrade tasuku-runtime." });
  }
}
