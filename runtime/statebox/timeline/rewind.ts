// Puts a sandbox back to a saved state. All that can fail without harm comes first: the present is
// checkpointed, the databases are written out and verified, and the forks are locked.
import { lstatSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { readDatabase } from "../../database/read.ts";
import { beginRestore, type OpenRestore } from "../../database/restore/whole.ts";
import { selectNumber } from "../../database/sql.ts";
import { aboutDatabase } from "../../protocol/databases.ts";
import { TasukuError, toTasukuError, usageError } from "../../protocol/errors.ts";
import type { DatabaseFiles } from "../databases.ts";
import type { Checkpoint, SavedDatabase, SavedState } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { forkFiles, type SandboxDatabase, sandboxDatabases } from "../sandboxes/forks.ts";
import { claimSandbox, isRunning, refusePromoted, updateSandbox } from "../sandboxes/lookup.ts";
import { asRefusal } from "../sandboxes/snapshots.ts";
import { adoptStraysOrRefuse } from "../sandboxes/strays.ts";
import { restoreDatabaseLinks } from "../worktree/database-links.ts";
import { addCheckpoint } from "./checkpoint.ts";
import { type FilesPlan, planFiles } from "./files.ts";
import { moveIntoPlace, restoreMigrationRecord, warnOfDataFolders, withBaselines, writeSaved } from "./fork-files.ts";
import { baseFields, findPoint, NOW, savedDatabase } from "./points.ts";
import { hasSameBytes } from "./store-fork.ts";
import { openTimeline, type Timeline } from "./timeline.ts";
import { noteRewind, type Part } from "./unfinished.ts";

type SavedData = Pick<SavedState, "databases" | "baseline_commit">;

interface Target {
  files?: SavedState;
  data?: SavedData;
}

export interface Restored {
  sandbox: Sandbox;
  /** The checkpoint of the state that was replaced. */
  saved: Checkpoint;
}

export async function rewind(
  project: Project,
  id: string,
  typed: string,
  only: Part | undefined,
): Promise<Restored & { target: Checkpoint }> {
  using claim = await claimSandbox(project, id);
  const target = await findPoint(project, claim.sandbox, typed);
  if (target === NOW) {
    const hint = `Name a checkpoint: statebox log ${id} lists them.`;
    throw usageError(`${id} is at ${NOW} already.`, hint);
  }
  using timeline = await openTimeline(project, claim.sandbox);
  const parts = only ? { [only]: target } : { files: target, data: target };
  return { ...(await restoreState(timeline, parts, `Before the rewind to ${typed}`)), target };
}

/** The caller holds the sandbox's lock. `message` is for the checkpoint of the present. */
export async function restoreState(timeline: Timeline, target: Target, message: string): Promise<Restored> {
  const { project, sandbox } = timeline;
  const { data } = target;
  refusePromoted(project, sandbox);
  refuseRemoteRun(project, sandbox);
  if (data) await adoptStraysOrRefuse(project, sandbox, "restored");
  await using locks = new AsyncDisposableStack();
  const { saved, filesPlan, restores } = await prepare(timeline, target, message, locks).catch((error: unknown) =>
    Promise.reject(asRefusal(error)),
  );
  project.signal.throwIfAborted();

  using _ = project.processSignals?.defer();
  const finish = noteRewind(project, sandbox, { parts: Object.keys(target) as Part[], saved: saved.number });
  try {
    // Files come first, because no lock keeps an editor from changing them after they were saved.
    await filesPlan?.apply();
    const counters = new Map<DatabaseRestore, number>();
    for (const restore of restores) counters.set(restore, await replaceFork(project, restore));
    restoreDatabaseLinks(project, timeline.checkout.worktree, sandbox.excluded, forkFiles(project, sandbox));
    const change: Partial<Sandbox> = {
      ...(target.files && baseFields(target.files)),
      ...(data && { ...withBaselines(sandbox, data.databases), baseline_commit: data.baseline_commit }),
    };
    project.ledger.transaction(() => {
      for (const [{ wanted }, counter] of counters) restoreMigrationRecord(project, sandbox.id, wanted, counter);
      updateSandbox(project, sandbox, change);
    });
    finish();
    if (data) warnOfDataFolders(project, sandbox, "They stay as they are.");
    return { sandbox: { ...sandbox, ...change }, saved };
  } catch (error) {
    const { code, message: reason } = toTasukuError(error);
    const hint = `Fix that, and rewind again. For the state from before: statebox rewind ${sandbox.id} ${saved.number}`;
    throw new TasukuError(code, `${sandbox.id} may be only partly restored. ${reason}`, { hint, cause: error });
  }
}

interface Prepared {
  saved: Checkpoint;
  filesPlan: FilesPlan | undefined;
  restores: DatabaseRestore[];
}

/** Changes no file and no fork. Adds the forks' write locks to `locks`. */
async function prepare(
  timeline: Timeline,
  { files, data }: Target,
  message: string,
  locks: AsyncDisposableStack,
): Promise<Prepared> {
  const { project, sandbox } = timeline;
  const savePresent = async (copies: DatabaseFiles): Promise<Omit<Prepared, "restores">> => {
    const filesPlan = files && (await planFiles(timeline, files));
    for (const warning of filesPlan?.present.warnings ?? []) project.reporter.warn(warning);
    const { checkpoint } = await addCheckpoint(timeline, { message, files: filesPlan?.present, copies });
    return { saved: checkpoint, filesPlan };
  };
  const first = await savePresent({});
  if (!data) return { ...first, restores: [] };

  const restores = sandboxDatabases(project, sandbox).map((fork) => writeOut(timeline, fork, first.saved, data));
  const copies: DatabaseFiles = {};
  for (const restore of restores.filter(({ method }) => method === "sqlite")) {
    restore.lock = locks.use(await beginRestore(wantedFile(restore), restore.fork, restore.folder));
    copies[restore.wanted.name] = restore.lock.present;
  }
  // That took a while. What was written meanwhile must be saved too, or the rewind could not be rewound.
  return { ...(await savePresent(copies)), restores };
}

/** The run's result is about to be put on top of the sandbox's start. */
function refuseRemoteRun(project: Project, sandbox: Sandbox): void {
  const isRemote = sandbox.origin === "remote" || (sandbox.profile !== null && project.onlySandbox === undefined);
  const isAwaited = isRemote && sandbox.command !== null && sandbox.finished_at === null;
  if (!isAwaited || !isRunning(project, sandbox)) return;
  throw refusal("sandbox_running", `${sandbox.id} is waiting for the result of a remote run.`, "Let it end first.");
}

interface DatabaseRestore {
  fork: string;
  wanted: SavedDatabase;
  /**
   * `sqlite` is one transaction, which a program that has the fork open sees like any other. `file` is for
   * a database that SQLite can't read, now or at the target. `none`: it has the right bytes already.
   */
  method: "none" | "sqlite" | "file";
  /** Holds the wanted database as the file `wanted`. */
  folder: string;
  lock?: OpenRestore;
}

const wantedFile = ({ folder }: DatabaseRestore): string => join(folder, "wanted");

function writeOut(timeline: Timeline, database: SandboxDatabase, now: SavedData, target: SavedData): DatabaseRestore {
  const { fork } = database;
  const [present, wanted] = [savedDatabase(now, database), savedDatabase(target, database)];
  const folder = mkdtempSync(join(timeline.scratch, "restore-"));
  if (!present.problem && hasSameBytes(present, wanted)) return { fork, wanted, method: "none", folder };
  // Never write through a hard link: its other name could be a real database.
  const isUsable = !present.problem && !wanted.problem && lstatSync(fork).nlink === 1;
  const restore: DatabaseRestore = { fork, wanted, method: isUsable ? "sqlite" : "file", folder };
  writeSaved(timeline.store, wanted, wantedFile(restore));
  return restore;
}

/** Returns the fork's schema counter. */
async function replaceFork({ reporter }: Project, restore: DatabaseRestore): Promise<number> {
  const { fork, wanted, method, lock } = restore;
  if (lock) {
    await lock.commit();
    return readDatabase(fork, ({ db }) => selectNumber(db, "PRAGMA schema_version"));
  }
  if (method === "file") {
    moveIntoPlace(wantedFile(restore), fork);
    const message = wanted.problem
      ? "The database was missing or damaged at that point, and now is again."
      : "The database was missing or damaged, so it is now a new file. Restart any program that had the old one open.";
    reporter.warn(aboutDatabase(wanted.name, { code: "database_file_replaced", message }));
  }
  return wanted.schema_counter;
}
