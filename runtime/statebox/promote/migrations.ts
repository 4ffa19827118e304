// Running migrations.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type RunHelper, runSqlFiles } from "../../database/scripts/run.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { MigrationPlan } from "../adapters/plan.ts";
import { fileOf, MAIN } from "../databases.ts";
import { type Project, projectIn } from "../project.ts";
import { fillDataFolders } from "../sandboxes/data-folders.ts";
import { commandEnvironment, type Target } from "../sandboxes/environment.ts";
import { runShell } from "../sandboxes/shell.ts";
import { activationVariables } from "../worktree/packages/activation.ts";
import { type GuardOptions, runGuarded } from "./checks/guard.ts";

export const NO_TERMINAL_HINT =
  "If the tool has a question, as Drizzle has about renames and drops, run this in a terminal.";

export interface MigrationRun {
  worktree: string;
  /** The databases to migrate. */
  target: Target;
  onStart?: ((pid: number) => void) | undefined;
  onRealOpened?: GuardOptions["onRealOpened"];
  onTerminal?: boolean | undefined;
  /** SQL files to run in place of the plan's. */
  files?: string[] | undefined;
  /** The real databases are locked by the caller, and need no other guard. */
  isLockedOut?: boolean | undefined;
}

/** Returns the end of the command's output, unless that went to the terminal. */
export async function runMigrations(project: Project, plan: MigrationPlan, run: MigrationRun): Promise<string> {
  const { worktree, target, onStart, onTerminal = project.reporter.interactive } = run;
  const database = fileOf(target.files, MAIN);
  if (plan.command === null) {
    const guarded: RunHelper = (argv, cwd) =>
      project.confinedShell?.(argv, { cwd, env: {}, databases: target.files }) ??
      runGuarded(project, argv, { cwd, env: {}, onTerminal: false });
    await runSqlFiles(database, worktree, run.files ?? plan.files, run.isLockedOut ? undefined : guarded);
    return "";
  }
  fillDataFolders(project, target.files);
  const neverDownload = { npm_config_yes: "false", npm_config_offline: "true", npm_config_update_notifier: "false" };
  const env = { ...commandEnvironment(project, target, worktree), ...neverDownload };
  // It starts only once `onStart` has noted its process, so that no kill leaves it running unknown.
  const gate = join(worktree, `.statebox-start-${crypto.randomUUID()}`);
  const waiting = `until [ -e "$STATEBOX_GATE" ]; do kill -0 ${process.pid} || exit; sleep 0.02; done; unset STATEBOX_GATE; `;
  const shell: typeof runGuarded = database === project.database ? runShell : runGuarded;
  const confined = project.confinedShell?.(["/bin/sh", "-c", plan.command], {
    cwd: projectIn(project, worktree),
    env: { ...activationVariables(project, worktree), ...target.variables, ...neverDownload },
    databases: target.files,
  });
  const { code, output } = await (confined ??
    shell(project, (onStart ? waiting : "") + plan.command, {
      cwd: projectIn(project, worktree),
      env: onStart ? { ...env, STATEBOX_GATE: gate } : env,
      onStart(pid): void {
        if (!onStart) return;
        try {
          onStart(pid);
          writeFileSync(gate, "");
        } catch (error) {
          process.kill(pid, "SIGKILL");
          throw error;
        }
      },
      onRealOpened: run.onRealOpened,
      onTerminal,
    }));
  if (code === 0) return output;
  const isMissing = /npx canceled|ENOTCACHED|could not determine executable/.test(output);
  const install = "npx may not download: install the tool in your checkout, and keep node_modules in worktree.include.";
  const hint = isMissing ? install : onTerminal ? undefined : NO_TERMINAL_HINT;
  throw new TasukuError("migration_failed", `${plan.command} exited with status ${code}.\n${output}`.trim(), { hint });
}
