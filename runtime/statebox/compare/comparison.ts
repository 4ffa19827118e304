// The shape of a comparison. docs/compare.md explains it.
import { Type } from "@sinclair/typebox";
import { Diff, Summary } from "../../protocol/diff.ts";
import { CodeField, Count, Nullable, OneOf, Warning } from "../../protocol/schema.ts";
import { Effort } from "../agents/turns.ts";
import { CheckResult } from "../checks/result.ts";
import { STATES } from "../ledger/records.ts";

const Ids = Type.Array(Type.String());

export const Verdict = Type.Object({
  promotable: Nullable(Type.Boolean({ description: "Whether promote would accept it now. Null if that is not known" })),
  refusal: Nullable(Type.Object({ code: CodeField, message: Type.String(), hint: Nullable(Type.String()) })),
  undecided: Nullable(OneOf("not_rehearsed", "checks_not_run", "needs_consent")),
  rows_not_promoted: Nullable(Count),
  warnings: Type.Array(Warning, { description: "What promote would warn of" }),
});
export type Verdict = typeof Verdict.static;

export const ComparedSandbox = Type.Object({
  id: Type.String(),
  state: OneOf("creating", ...STATES),
  running: Type.Boolean(),
  exit_code: Nullable(Type.Integer()),
  ...Effort.properties,
  summary: Nullable(Summary),
  diff: Nullable(Diff),
  checks: Type.Array(CheckResult),
  ...Verdict.properties,
});
export type ComparedSandbox = typeof ComparedSandbox.static;

export const Difference = Type.Object({
  kind: OneOf("file", "schema", "rows", "data_file"),
  database: Nullable(Type.String({ description: "Null for a file" })),
  name: Type.String({ description: "A path, a table, or a schema object such as: index by_email" }),
  groups: Type.Array(Ids, { description: "The sandboxes in one group agree on it" }),
});
export type Difference = typeof Difference.static;

export const Comparison = Type.Object({
  sandboxes: Type.Array(ComparedSandbox),
  differences: Type.Array(Difference),
  same: Type.Array(Ids, { description: "Each group of two or more with the same result" }),
  warnings: Type.Array(Warning),
});
export type Comparison = typeof Comparison.static;
