import { rmSync } from "node:fs";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { isRunning } from "../sandboxes/lookup.ts";
import { commandRecords, forgetCommand } from "./commands.ts";
import { disarm } from "./disarm.ts";
import { confinedPaths } from "./paths.ts";
import { whilePaused } from "./pause.ts";

/** Once no command runs in a sandbox, does what their statebox would have done last, had it not been killed. */
export function recoverSandbox(project: Project, sandbox: Sandbox): Promise<void> {
  return whilePaused(project, [sandbox], async () => {
    if (isRunning(project, sandbox)) return;
    const records = commandRecords(project, sandbox);
    await disarm(project, sandbox);
    if (records.length > 0) await (await import("./own-git.ts")).exchangeCommits(project, sandbox);
    for (const record of records) await forgetCommand(record);
    rmSync(confinedPaths(project, sandbox).armed, { force: true });
  });
}
