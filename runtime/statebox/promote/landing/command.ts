// Landing a migration command. It opens the real database itself, so no lock of ours can keep the app out, and
// nothing can be rolled back. The databases are copied right before and right after it, for verify.ts to judge.

import { mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { realFiles } from "../../databases.ts";
import type { Promotion } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { landingFiles } from "../files.ts";
import { journal } from "../journal.ts";
import { type PromotePlan, warnOfWriter } from "../plan.ts";
import { copyPresent, keepResult } from "./states.ts";

/** What was seen of the app around the command. */
export interface Surroundings {
  /** Whether the rehearsal began from the very state that the command did. */
  isRehearsalExact: boolean;
  isAppWriting: boolean;
}

export async function runCommand(project: Project, promotion: Promotion, plan: PromotePlan): Promise<Surroundings> {
  let isRehearsalExact = true;
  for (const { name, source, copy } of plan.databases) {
    if (!copy) throw new Error("A migration command was planned without a copy of the database.");
    if (copy.refresh()) isRehearsalExact = false;
    copy.sync();
    const { before } = landingFiles(project, "promote", name);
    mkdirSync(dirname(before), { recursive: true });
    renameSync(source, before);
  }
  if (!isRehearsalExact) warnOfWriter(project, plan);
  project.reporter.note(`Migrating the real database: ${plan.trial.plan.command}`);
  journal(project, promotion, { step: "migrate" });
  await plan.trial.migrate(realFiles(project), {
    onStart: (command_pid) => journal(project, promotion, { command_pid }),
  });
  for (const { name } of plan.databases) captureResult(project, name);
  journal(project, promotion, { step: "verify", command_pid: null });
  return { isRehearsalExact, isAppWriting: plan.isAppWriting };
}

export function captureResult(project: Project, name: string): string {
  copyPresent(project, name, landingFiles(project, "promote", name).partial);
  return keepResult(project, name);
}
