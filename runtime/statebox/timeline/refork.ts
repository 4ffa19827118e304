// `sync --refork`: gives a sandbox the real databases as they are now, and runs its migrations on them.

import { errorCode, errorMessage, TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Migrated, migrateClaimed } from "../migrate/migrate.ts";
import { lock, type Project } from "../project.ts";
import { claimSandbox, refusePromoted, sandboxPaths } from "../sandboxes/lookup.ts";
import { digestsOf, takeSnapshot } from "../sandboxes/snapshots.ts";
import { type Synced, sync } from "../sandboxes/sync.ts";
import { asStep } from "./automatic.ts";
import { checkpoint } from "./checkpoint.ts";
import { untouched } from "./points.ts";
import { type Restored, restoreState } from "./rewind.ts";
import { openTimeline } from "./timeline.ts";

export interface Reforked extends Synced {
  /** The checkpoint of the state before. */
  saved: Checkpoint;
  applied: string[];
}

export async function syncAndRefork(project: Project, before: Sandbox): Promise<Reforked> {
  const { id } = before;
  refusePromoted(project, before);
  const { checkpoint: saved } = await checkpoint(project, before, { message: "Before sync --refork" });
  return await asStep(project, before, "sync --refork", async () => {
    const synced = await sync(project, id).catch((error: unknown) => {
      if (errorCode(error) !== "merge_conflict") throw error;
      const { worktree } = sandboxPaths(project, before);
      const hint = `The data was left alone. Settle them in ${worktree}, then run statebox sync ${id} --refork again.`;
      throw new TasukuError("merge_conflict", errorMessage(error), { hint, cause: error });
    });
    const { sandbox, applied } = await refork(project, id);
    return { ...synced, sandbox, saved, applied };
  });
}

/** The sandbox has just been synced, so its base has the migrations that the real databases have had. */
async function refork(project: Project, id: string): Promise<Migrated> {
  using claim = await claimSandbox(project, id);
  const replaceForks = async (): Promise<Restored> => {
    const digests = digestsOf(await takeSnapshot(project));
    // Until the ledger names the new baselines, a prune would take them for unused.
    using _ = await lock(project, "baselines");
    using timeline = await openTimeline(project, claim.sandbox);
    const databases = Object.entries(digests).map(([name, baseline_sha256]) => untouched({ name, baseline_sha256 }));
    const target = { databases, baseline_commit: timeline.sandbox.base_commit };
    return await restoreState(timeline, { data: target }, "sync, before the refork");
  };
  const { sandbox, saved } = await replaceForks();
  try {
    return await migrateClaimed(project, sandbox, {});
  } catch (error) {
    project.signal.throwIfAborted();
    const { code, message, hint = "" } = toTasukuError(error);
    const wayBack = `For the database from before: statebox rewind ${id} ${saved.number} --only data`;
    throw new TasukuError(code, `${id} has a new fork, but its migrations did not all run. ${message}`, {
      hint: `${hint}\n${wayBack}`.trim(),
      cause: error,
    });
  }
}
