import type { Warning } from "../protocol/schema.ts";

/** Each message once, as when several databases give the same warning. */
export function distinctWarnings(warnings: Warning[]): Warning[] {
  return [...new Map(warnings.map((warning) => [warning.message, warning])).values()];
}
