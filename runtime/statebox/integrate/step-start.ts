// The checkpoint from which an agent's present step began. It is not always the latest one: a command
// such as `statebox migrate` adds checkpoints within a step, and a rewind goes back to an older one.
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { textOf } from "../../files/missing.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";

const startFile = (project: Project, sandbox: Sandbox): string =>
  join(sandboxPaths(project, sandbox).folder, "step-start");

export function stepStart(project: Project, sandbox: Sandbox): number | undefined {
  const text = textOf(startFile(project, sandbox));
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

export function setStepStart(project: Project, sandbox: Sandbox, number: number): void {
  writeFileAtomic(startFile(project, sandbox), String(number));
}
