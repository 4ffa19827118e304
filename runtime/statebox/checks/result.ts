// What is known of one check in one sandbox, as every front end shows it.
import { Type } from "@sinclair/typebox";
import { Count, Nullable, OneOf } from "../../protocol/schema.ts";

export const CheckRun = Type.Object({
  on: Type.Union(OneOf("sandbox", "merge").anyOf, {
    description: "The sandbox's own files and databases, or a promote's merged code and rehearsed databases",
  }),
  passed: Type.Boolean(),
  failure: Nullable(Type.String({ description: "Why it failed, such as: exited with status 1" })),
  exit_code: Nullable(Type.Integer()),
  finished_at: Type.String(),
  duration_ms: Count,
  output_path: Type.String({ description: "The file with all that it printed" }),
  output_tail: Type.String({ description: "The end of that, as plain text" }),
});
export type CheckRun = typeof CheckRun.static;

export const CheckResult = Type.Object({
  name: Type.String(),
  command: Type.String(),
  status: OneOf("passed", "failed", "outdated", "not_run"),
  passed: Nullable(Type.Boolean({ description: "Null unless it has run on the sandbox as that is now" })),
  last_run: Nullable(CheckRun),
});
export type CheckResult = typeof CheckResult.static;
