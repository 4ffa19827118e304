import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { compareSandboxes } from "../compare/compare.ts";
import { Comparison } from "../compare/comparison.ts";
import type { Project } from "../project.ts";
import { findSandbox, listSandboxes } from "../sandboxes/lookup.ts";
import { groupAttempts } from "./attempt-names.ts";
import { defineOperation } from "./operation.ts";
import { Flag } from "./schemas.ts";

const ids = Type.Array(Type.String(), {
  minItems: 1,
  description: "Sandboxes' ids, or unique starts of them. X stands for the attempts X-1, X-2 and so on",
});

function resolveIds(project: Project, typed: string[]): string[] {
  const all = listSandboxes(project);
  const attempts = groupAttempts(all);
  const resolve = (name: string): string[] => {
    if (all.some(({ id }) => id === name)) return [name];
    return attempts.get(name) ?? [findSandbox(project, name).id];
  };
  return [...new Set(typed.flatMap(resolve))];
}

export const compareOperation = defineOperation({
  input: Strict({
    ids,
    checks: Flag("False runs no check, and gives the stored results"),
    rehearse: Flag("False runs nothing at all, so it is not known what promote would say"),
  }),
  output: Comparison,
  // It changes no sandbox, but runs their code and stores the checks' results.
  readOnly: false,
  run: (project, { ids: typed, checks = true, rehearse = true }) =>
    compareSandboxes(project, resolveIds(project, typed), { checks, rehearse }),
});

/** `compareOperation` with `rehearse: false`, for a front end that may only read. */
export const quickCompareOperation = defineOperation({
  input: Strict({ ids }),
  output: Comparison,
  readOnly: true,
  run: (project, { ids: typed }) =>
    compareSandboxes(project, resolveIds(project, typed), { checks: false, rehearse: false }),
});
