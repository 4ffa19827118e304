// Checks: commands that judge a run's work once its artifacts are written.
import { Type } from "@sinclair/typebox";
import { Argv, Nullable, Strict } from "./schema.ts";

const CheckRequest = Strict({
  name: Type.String({
    pattern: "^[^\\u0000-\\u001f\\u007f]{1,64}$",
    expected: "1 to 64 characters, with no control character",
  }),
  command: Argv,
});
export type CheckRequest = typeof CheckRequest.static;

export const CheckRequests = Type.Array(CheckRequest, {
  maxItems: 16,
  description: "Run in order after the command, without its secrets. What they write is in no diff",
});

export const CheckResult = Type.Object({
  name: Type.String(),
  exit_code: Nullable(Type.Integer({ description: "Null if the check did not run to an exit of its own" })),
  passed: Type.Boolean(),
  tail: Type.String({ description: "The last 16 KiB of its stdout and stderr together" }),
});
export type CheckResult = typeof CheckResult.static;

/** Every check is listed from the start, so that one that never ran can't be taken for a pass. */
export function pendingChecks(checks: CheckRequest[]): CheckResult[] {
  return checks.map(({ name }) => ({ name, exit_code: null, passed: false, tail: "" }));
}
