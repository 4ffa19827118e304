// Runs the user's command in a sandbox, and warns if the real database changed meanwhile.
import { diffDatabases } from "../../database/diff.ts";
import { hasChangedSince, takeFingerprint } from "../../database/fingerprint.ts";
import { isFolder } from "../../git/worktree.ts";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { restoreDatabaseLinks } from "../worktree/database-links.ts";
import { commandEnvironment } from "./environment.ts";
import { sandboxTarget } from "./forks.ts";
import { sandboxPaths } from "./lookup.ts";
import { markRunning } from "./removal-guard.ts";
import { runCommand } from "./shell.ts";
import { snapshotPath } from "./snapshots.ts";

export async function runInSandbox(project: Project, sandbox: Sandbox, argv: string[]): Promise<number> {
  using _ = await markRunning(project, sandbox);
  const { worktree } = sandboxPaths(project, sandbox);
  const cwd = projectIn(project, worktree);
  if (!isFolder(worktree) || !isFolder(cwd)) {
    throw new TasukuError("worktree_missing", `${cwd} is gone.`, {
      hint: `statebox discard ${sandbox.id} removes the rest.`,
    });
  }
  const target = sandboxTarget(project, sandbox);
  restoreDatabaseLinks(project, worktree, sandbox.excluded, target.files);
  const env = commandEnvironment(project, target, worktree);
  return await runCommand(project, argv, { cwd, env }, project.stdio ?? ["ignore", "ignore", "ignore"]);
}

/**
 * Returns a check for writes to the real database from now on. `baseline` is the digest of its present content, if
 * that is known: it tells a write from a mere checkpoint, and names the tables.
 */
export async function watchRealDatabase(project: Project, baseline: string | null): Promise<() => Warning | undefined> {
  const fingerprint = await takeFingerprint(project.database);
  return () => {
    if (!hasChangedSince(project.database, fingerprint)) return undefined;
    let detail = "";
    try {
      if (baseline) {
        const { schema, tables } = diffDatabases(snapshotPath(project, baseline), project.database, { samples: 0 });
        const names = new Set([...schema, ...tables].map(({ name }) => name));
        if (names.size === 0) return undefined;
        detail = ` (${[...names].join(", ")}). Snapshot ${baseline.slice(0, 12)} holds it as it was`;
      }
    } catch (error) {
      detail = ` (${errorMessage(error)})`;
    }
    const cause =
      "Either another program wrote to it, or the command found it by a path that statebox does not redirect.";
    return { code: "real_database_changed", message: `The real database changed during the run${detail}. ${cause}` };
  };
}
