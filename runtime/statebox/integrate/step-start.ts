// The checkpoint from which an agent's present step began. It is not always the latest one: a command
// such as `statebox migrate` adds checkpoints within a step, and a rewind goes back to an older one.
// A visitor, which is an agent that works elsewhere and has come for one step, has a start of its own.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { namesIn, textOf } from "../../files/missing.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";

const OWN = "step-start";
const OF_VISITOR = `${OWN}-`;

const startFile = (project: Project, sandbox: Sandbox, visitor: string | undefined): string =>
  join(sandboxPaths(project, sandbox).folder, visitor === undefined ? OWN : OF_VISITOR + visitor);

export function stepStart(project: Project, sandbox: Sandbox, visitor?: string): number | undefined {
  const text = textOf(startFile(project, sandbox, visitor));
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

export function setStepStart(project: Project, sandbox: Sandbox, number: number, visitor?: string): void {
  writeFileAtomic(startFile(project, sandbox, visitor), String(number));
}

export function endVisit(project: Project, sandbox: Sandbox, visitor: string): void {
  rmSync(startFile(project, sandbox, visitor), { force: true });
}

/** The data was replaced on purpose by that of this checkpoint, which is no loss of any step under way. */
export function restartSteps(project: Project, sandbox: Sandbox, number: number): void {
  const files = namesIn(sandboxPaths(project, sandbox).folder).filter((name) => name.startsWith(OF_VISITOR));
  for (const visitor of [undefined, ...files.map((name) => name.slice(OF_VISITOR.length))]) {
    setStepStart(project, sandbox, number, visitor);
  }
}
