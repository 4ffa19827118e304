// Sets sandboxes side by side. It has no rules of its own: the changes and losses are the diff's, and
// the verdict is promote's.
import { reviewedSummary } from "../../changes/review.ts";
import type { Diff } from "../../protocol/diff.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { effortOf } from "../agents/turns.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { diffSandbox } from "../sandboxes/diff.ts";
import { findSandbox, isRunning } from "../sandboxes/lookup.ts";
import type { ComparedSandbox, Comparison } from "./comparison.ts";
import { findDifferences } from "./differences.ts";
import { type JudgeOptions, judgeSandbox } from "./verdict.ts";

export async function compareSandboxes(project: Project, ids: string[], options: JudgeOptions): Promise<Comparison> {
  const sandboxes: ComparedSandbox[] = [];
  const warnings: Warning[] = [];
  for (const id of ids) {
    const verdict = await judgeSandbox(project, findSandbox(project, id), options);
    // Read again: the checks may have taken a long time.
    const sandbox = findSandbox(project, id);
    const diff = await diffIfAny(project, sandbox, warnings);
    const { state, exit_code } = sandbox;
    const outcome = { state, running: isRunning(project, sandbox), exit_code, ...effortOf(project, sandbox) };
    sandboxes.push({ id, ...outcome, summary: diff && reviewedSummary(diff), diff, ...verdict });
  }
  const contenders = sandboxes.map(({ id, diff }) => ({ sandbox: findSandbox(project, id), diff }));
  const found = await findDifferences(project, contenders);
  return { sandboxes, ...found, warnings: [...warnings, ...found.warnings] };
}

/** One sandbox that is gone must not hide the others. */
async function diffIfAny(project: Project, sandbox: Sandbox, warnings: Warning[]): Promise<Diff | null> {
  try {
    return (await diffSandbox(project, sandbox, { samples: 0, patchBytes: 0 })).diff;
  } catch (error) {
    if (!(error instanceof TasukuError) || error.code === "disk_full") throw error;
    warnings.push({ code: error.code, message: error.message });
    return null;
  }
}
