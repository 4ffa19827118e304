// `sync --refork`: gives a sandbox the real databases as they are now, and runs its migrations on them.
import { TasukuError, toTasukuError } from "../../protocol/errors.ts";
import { type Migrated, migrateClaimed } from "../migrate/migrate.ts";
import { lock, type Project } from "../project.ts";
import { claimSandbox } from "../sandboxes/lookup.ts";
import { digestsOf, takeSnapshot } from "../sandboxes/snapshots.ts";
import { untouched } from "./points.ts";
import { type Restored, restoreState } from "./rewind.ts";
import { openTimeline } from "./timeline.ts";

/** The sandbox has just been synced, so its base has the migrations that the real databases have had. */
export async function refork(project: Project, id: string): Promise<Migrated> {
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
