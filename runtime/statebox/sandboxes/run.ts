// Runs the user's command in a sandbox, and warns if a real database changed meanwhile.

import { diffDatabases } from "../../database/diff.ts";
import { hasChangedSince, takeFingerprint } from "../../database/fingerprint.ts";
import { isFolder } from "../../git/worktree.ts";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { whilePaused } from "../confine/pause.ts";
import type { ConfinedCommand } from "../confine/run.ts";
import { uncancellable } from "../context.ts";
import { databaseLabel, type RealDatabase, realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { restoreDatabaseLinks } from "../worktree/database-links.ts";
import { commandEnvironment } from "./environment.ts";
import { sandboxTarget } from "./forks.ts";
import { sandboxPaths } from "./lookup.ts";
import { markRunning } from "./removal-guard.ts";
import { runCommand, type Start } from "./shell.ts";
import { digestsOf, snapshotDigest, snapshotPath } from "./snapshots.ts";
import { adoptStrays } from "./strays.ts";

export interface LaunchOptions {
  /** Added to the sandbox's environment. */
  env?: Record<string, string> | undefined;
  start?: Start | undefined;
  /** Stands for `start` if the command is confined. */
  piped?: ConfinedCommand["piped"];
}

/** Every command and every agent that works in a local sandbox is started here. */
export async function runInSandbox(
  project: Project,
  sandbox: Sandbox,
  argv: string[],
  options: LaunchOptions = {},
): Promise<number> {
  const adopt = (own: Project): Promise<void> => whilePaused(own, [sandbox], () => adoptStrays(own, sandbox));
  await adopt(project);
  const status = await runMarked(project, sandbox, argv, options);
  // The command's status must get out. If this fails, the next command tries again and says why.
  await adopt(uncancellable(project)).catch(() => {});
  return status;
}

async function runMarked(project: Project, sandbox: Sandbox, argv: string[], options: LaunchOptions): Promise<number> {
  using _ = await markRunning(project, sandbox);
  const { worktree } = sandboxPaths(project, sandbox);
  const cwd = projectIn(project, worktree);
  if (!isFolder(worktree) || !isFolder(cwd)) {
    throw new TasukuError("worktree_missing", `${cwd} is gone.`, {
      hint: `statebox discard ${sandbox.id} removes the rest.`,
    });
  }
  const target = sandboxTarget(project, sandbox);
  await whilePaused(project, [sandbox], async () =>
    restoreDatabaseLinks(project, worktree, sandbox.excluded, target.files),
  );
  if (project.access) {
    const { runConfined } = await import("../confine/run.ts");
    return await runConfined(project, sandbox, project.access, { argv, env: options.env, piped: options.piped });
  }
  const env = { ...commandEnvironment(project, target, worktree), ...options.env };
  return await runCommand(
    project,
    argv,
    { cwd, env, start: options.start },
    project.stdio ?? ["ignore", "ignore", "ignore"],
  );
}

/**
 * Returns a check for writes to the real databases from now on. `baselines` has the digests of their present content,
 * where that is known: one tells a write from a mere checkpoint, and names the tables.
 */
export async function watchRealDatabases(
  project: Project,
  baselines: Record<string, string | null>,
): Promise<() => Warning[]> {
  const databases = realDatabases(project);
  const fingerprints = await Promise.all(databases.map(({ path }) => takeFingerprint(path)));
  return () =>
    databases
      .filter(({ path }, index) => hasChangedSince(path, fingerprints[index] ?? null))
      .flatMap((database) => describeWrite(project, database, baselines) ?? []);
}

function describeWrite(
  project: Project,
  { name, path }: RealDatabase,
  baselines: Record<string, string | null>,
): Warning | undefined {
  const baseline = Object.hasOwn(baselines, name) ? baselines[name] : null;
  let detail = "";
  try {
    if (baseline) {
      const { schema, tables } = diffDatabases(snapshotPath(project, baseline), path, { samples: 0 });
      const names = new Set([...schema, ...tables].map((item) => item.name));
      if (names.size === 0) return undefined;
      const snapshot = project.ledger.snapshots.all().find((one) => Bun.deepEquals(digestsOf(one), baselines));
      const holder = snapshot ? `Snapshot ${snapshotDigest(snapshot).slice(0, 12)}` : snapshotPath(project, baseline);
      detail = ` (${[...names].join(", ")}). ${holder} holds it as it was`;
    }
  } catch (error) {
    detail = ` (${errorMessage(error)})`;
  }
  const cause =
    "Either another program wrote to it, or the command found it by a path that statebox does not redirect.";
  const message = `The real ${databaseLabel(name)} changed during the run${detail}. ${cause}`;
  return { code: "real_database_changed", message };
}
