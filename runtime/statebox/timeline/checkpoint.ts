// Adds a checkpoint. Its databases and files are stored first, and one write to the ledger then makes
// it exist, so a kill or a full disk leaves either a whole checkpoint or none.

import type { DatabaseChanges } from "../../changes/database-changes.ts";
import { listFileChanges } from "../../git/changes.ts";
import { refusePlaintextTree } from "../../git/encryption.ts";
import { inCheckout } from "../../git/tree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { whilePaused } from "../confine/pause.ts";
import type { DatabaseFiles } from "../databases.ts";
import type { Checkpoint, SavedDatabase, SavedState } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { baselineCommit } from "../migrate/files.ts";
import { forkNamed } from "../migrate/record.ts";
import { lock, now, type Project, refusal } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { adoptStrays, strayDatabases } from "../sandboxes/strays.ts";
import { type SavedFiles, saveFiles } from "./files.ts";
import { refuseLinkedFolder } from "./fork-files.ts";
import { checkCheckpointName, listCheckpoints, savedDatabase } from "./points.ts";
import { describeStep } from "./steps.ts";
import { pinStates } from "./storage.ts";
import { hasSameBytes, storeFork } from "./store-fork.ts";
import { openTimeline, type Timeline } from "./timeline.ts";

export interface CheckpointOptions {
  name?: string | undefined;
  message?: string | undefined;
  /** How long to wait for a writer that has a database locked. */
  busyTimeoutMs?: number | undefined;
  /** The files, if they have been saved already. */
  files?: SavedFiles | undefined;
  /** Exact copies to read in place of forks that the caller has locked. */
  copies?: DatabaseFiles | undefined;
}

export interface Checkpointed {
  checkpoint: Checkpoint;
  /** False if nothing had changed. `checkpoint` is then the last one. */
  added: boolean;
  /** What was left out, or not compared. */
  warnings: Warning[];
}

export async function checkpoint(
  project: Project,
  sandbox: Sandbox,
  options: CheckpointOptions,
): Promise<Checkpointed> {
  return await whilePaused(project, [sandbox], async () => {
    using timeline = await openTimeline(project, sandbox);
    return await addCheckpoint(timeline, options);
  });
}

export async function addCheckpoint(timeline: Timeline, options: CheckpointOptions): Promise<Checkpointed> {
  const { project, sandbox, checkout } = timeline;
  const { name, message } = options;
  if (name !== undefined) checkCheckpointName(name);
  await adoptStrays(project, sandbox);
  const earlier = await listCheckpoints(project, sandbox);
  const last = earlier.at(-1) as Checkpoint;
  const baseline_commit = await baselineCommit(project, sandbox);

  // Until the ledger lists the new chunks, a discard of another sandbox would take them for unused.
  using _ = await lock(project, "chunks");
  // Files come first, so that git is already searching while the databases block this thread.
  const saving = [options.files ?? saveFiles(timeline), saveDatabases(timeline, last, options)] as const;
  await Promise.allSettled(saving);
  const [files, { databases, comparisons }] = await Promise.all(saving);
  const { index: _index, reader, warnings: leftOut, ...savedFiles } = files;
  const { head_commit, tree } = files;
  const state: SavedState = { ...savedFiles, baseline_commit, databases };
  const warnings = [...leftOut, ...strayWarnings(timeline)];

  const added = !isSameState(timeline, state, last);
  const namesake = name === undefined ? undefined : earlier.find(({ names }) => names.includes(name));
  if (namesake && (added || namesake !== last)) {
    const taken = `Checkpoint ${namesake.number} of ${sandbox.id} is called ${name} already.`;
    throw refusal("checkpoint_exists", taken, "Choose another name.");
  }
  const newNames = name === undefined || namesake ? [] : [name];
  if (!added) {
    // Its message says what made it, so it is never replaced. The fingerprints spare the next call the reading.
    const labels = name === undefined ? {} : { message: last.message ?? message ?? null };
    const relabelled = { ...last, ...labels, names: [...last.names, ...newNames], databases };
    if (!Bun.deepEquals(relabelled, last)) writeRecords(project, [relabelled]);
    return { checkpoint: relabelled, added, warnings };
  }

  // A ref will keep this tree, and `git push --mirror` would publish it.
  await refusePlaintextTree(head_commit, tree, reader);
  const [changedFiles] = await Promise.all([
    tree === last.tree ? [] : listFileChanges(last.tree, tree, inCheckout(checkout)),
    pinStates(project, sandbox.id, [last, state]),
  ]);
  const changes = describeStep(changedFiles, comparisons, warnings);
  const labels = { number: last.number + 1, names: newNames, message: message ?? null, created_at: now() };
  const record = { sandbox_id: sandbox.id, ...labels, ...state, changes };
  writeRecords(project, [last, record]);
  return { checkpoint: record, added, warnings: changes.warnings };
}

/** Point 0 may not be in the ledger yet. */
function writeRecords({ ledger }: Project, records: Checkpoint[]): void {
  ledger.transaction(() => {
    for (const record of records) {
      const key = { sandbox_id: record.sandbox_id, number: record.number };
      if (ledger.checkpoints.all(key).length > 0) ledger.checkpoints.update(key, record);
      else ledger.checkpoints.insert(record);
    }
  });
}

async function saveDatabases(
  { project, sandbox, store, scratch }: Timeline,
  last: Checkpoint,
  { copies = {}, busyTimeoutMs }: CheckpointOptions,
): Promise<{ databases: SavedDatabase[]; comparisons: Map<string, DatabaseChanges> }> {
  const comparisons = new Map<string, DatabaseChanges>();
  const databases: SavedDatabase[] = [];
  for (const database of sandboxDatabases(project, sandbox)) {
    const { name, fork, baseline_sha256 } = database;
    refuseLinkedFolder(project, sandbox, fork);
    const earlier = savedDatabase(last, database);
    const path = Object.hasOwn(copies, name) ? (copies[name] as string) : fork;
    const job = { store, path, baseline_sha256, earlier, scratch, busyTimeoutMs };
    const { content, changes } = await storeFork({ ...job, isBookkeeping: project.isBookkeeping });
    if (changes) comparisons.set(name, changes);
    // Read after the fork, because an entry is written before the fork is stamped.
    const migrations = project.ledger.appliedMigrations
      .all(forkNamed(sandbox.id, name))
      .map(({ sandbox_id: _id, database: _database, ...entry }) => entry);
    databases.push({ ...content, name, baseline_sha256, migrations });
  }
  return { databases, comparisons };
}

function isSameState({ project, sandbox }: Timeline, one: SavedState, other: SavedState): boolean {
  const filesOf = (state: SavedState): unknown => [
    state.head_commit,
    state.tree,
    state.conflicts,
    state.rescued,
    state.base_commit,
    state.base_before_sync,
  ];
  const isSameDatabase = (ours: SavedDatabase, theirs: SavedDatabase): boolean =>
    hasSameBytes(ours, theirs) && Bun.deepEquals(ours.migrations, theirs.migrations);
  return (
    Bun.deepEquals(filesOf(one), filesOf(other)) &&
    sandboxDatabases(project, sandbox).every((fork) =>
      isSameDatabase(savedDatabase(one, fork), savedDatabase(other, fork)),
    )
  );
}

function strayWarnings({ project, sandbox }: Timeline): Warning[] {
  return strayDatabases(project, sandbox).map(({ path }) => ({
    code: "database_link_replaced",
    message: `${path} is a file of its own, not a link to the sandbox's database. No checkpoint holds it.`,
  }));
}
