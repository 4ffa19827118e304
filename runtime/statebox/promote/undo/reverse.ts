// Carrying out an undo's reversals. Each database gets one transaction, under whose lock the losses are checked again.

import { chmodSync, copyFileSync } from "node:fs";
import { compareStates } from "../../../database/changed-tables.ts";
import type { Connection } from "../../../database/connection.ts";
import { databaseError, isUnsupported } from "../../../database/errors.ts";
import type { CommitMark } from "../../../database/live/commit-mark.ts";
import { type OpenWrite, prepareWrite } from "../../../database/live/write.ts";
import { attachImmutable } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { type Counters, readCounters, writeCounters } from "../../../database/restore/counters.ts";
import { objectKey, type Parts, restoreParts } from "../../../database/restore/parts.ts";
import { findBrokenTies, rebuildMirrors } from "../../../database/restore/ties.ts";
import { readObjects } from "../../../database/schema.ts";
import { fold } from "../../../database/sql.ts";
import { asConnection, asSqliteError } from "../../../database/unguarded.ts";
import { isSameFile } from "../../../files/link.ts";
import { realDatabase } from "../../databases.ts";
import type { Promotion, TableCounts } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { asRefusal, nameSnapshot, storeCopy, storeDatabase } from "../../sandboxes/snapshots.ts";
import { sumByTable } from "../counts.ts";
import { landingFiles } from "../files.ts";
import { journal } from "../journal.ts";
import { countsIn } from "../table-names.ts";
import { chooseParts, type Reversal, refuseLosses, type UndoOptions } from "./losses.ts";
import { partsOf } from "./reversal.ts";

const [SNAPSHOT, PRESENT] = ["snapshot", "present"];

interface OpenReversal extends AsyncDisposable {
  name: string;
  mark: CommitMark;
  kept: TableCounts[];
  commit(): Promise<void>;
}

/** Returns the later writes that were kept. */
export async function reverseDatabases(
  project: Project,
  promotion: Promotion,
  reversals: Reversal[],
  options: UndoOptions,
): Promise<TableCounts[]> {
  await using locks = new AsyncDisposableStack();
  const open: OpenReversal[] = [];
  for (const reversal of reversals) open.push(locks.use(await beginReversal(project, reversal, options)));
  const databases = promotion.databases.map((entry) => ({
    ...entry,
    undo_mark: open.find(({ name }) => name === entry.name)?.mark ?? entry.undo_mark,
  }));
  journal(project, promotion, { undo_step: "restore", databases });
  for (const reversal of open) await reversal.commit();
  return open.flatMap(({ name, kept }) => countsIn(name, kept));
}

/** Stores what the undo replaced, and moves the journal on. Returns the snapshot's name, if anything was restored. */
export async function storeSnapshotBeforeUndo(project: Project, promotion: Promotion): Promise<string | undefined> {
  const hasRestored = promotion.undo_step === "restore" && promotion.databases.some(({ undo_mark }) => undo_mark);
  const digests: Record<string, string> = {};
  for (const { name, undo_mark } of hasRestored ? promotion.databases : []) {
    digests[name] = undo_mark
      ? await storeCopy(project, landingFiles(project, "undo", name).before)
      : await storeDatabase(project, realDatabase(project, name).path);
  }
  let name: string | undefined;
  project.ledger.transaction(() => {
    if (hasRestored) name = nameSnapshot(project, `before-undo-${promotion.sandbox_id}`, digests).name;
    journal(project, promotion, { undo_step: "revert" });
  });
  return name;
}

/**
 * Three ways, tried in turn. Restoring the promote's parts in place is the quickest. If one of them needs the app's own
 * functions, we start from the snapshot's pages and bring the later changes over. If one of those does too, they are lost.
 */
const WAYS = ["restore_parts", "bring_later_parts", "snapshot_alone"] as const;

async function beginReversal(project: Project, planned: Reversal, options: UndoOptions): Promise<OpenReversal> {
  const { name, path } = planned;
  const { before, partial } = landingFiles(project, "undo", name);
  for (let attempt = 0; ; attempt++) {
    const way = WAYS[attempt] as (typeof WAYS)[number];
    try {
      await using cleanup = new AsyncDisposableStack();
      const lock = prepareWrite(
        path,
        { before, after: partial },
        { seed: { path: planned.present, isKept: true }, skipsAfter: way === "restore_parts" },
      );
      const write = cleanup.use(await lock(way === "restore_parts" ? "in_place" : "on_copy", project.signal));
      const kept = reverse(write, upToDate(planned, write.before), way, options);
      const mark = write.seal();
      const held = cleanup.move();
      return { name, mark, kept, commit: write.commit, [Symbol.asyncDispose]: () => held.disposeAsync() };
    } catch (thrown) {
      project.signal.throwIfAborted();
      const error = asSqliteError(thrown);
      if (!isUnsupported(error) || way === WAYS.at(-1)) throw asRefusal(databaseError(error, path));
    }
  }
}

/** `present` is the database as it is under the lock. */
function upToDate(reversal: Reversal, present: string): Reversal {
  if (isSameFile(reversal.present, present)) return { ...reversal, present };
  const { schema, tables } = compareStates(reversal.present, present);
  const later = { schema: [...reversal.later.schema, ...schema], tables: [...reversal.later.tables, ...tables] };
  return { ...reversal, present, later };
}

function reverse(
  write: OpenWrite,
  reversal: Reversal,
  way: (typeof WAYS)[number],
  options: UndoOptions,
): TableCounts[] {
  const { before, later } = reversal;
  const changedLater = partsOf(
    later.tables.map(({ name }) => name),
    later.schema,
  );
  if (way !== "restore_parts") {
    copyFileSync(before, write.after);
    chmodSync(write.after, 0o600);
  }
  if (way === "snapshot_alone") {
    const everything = {
      tables: new Set([...reversal.own.tables, ...changedLater.tables]),
      objects: new Set([...reversal.own.objects, ...changedLater.objects]),
    };
    refuseLosses(chooseParts({ ...reversal, own: everything }).losses, options);
    return [];
  }
  const db = asConnection(write.connection());
  attachImmutable(db, before, SNAPSHOT);
  attachImmutable(db, reversal.present, PRESENT);
  for (const tied: string[] = []; ; ) {
    const { parts, losses } = chooseParts(reversal, tied);
    refuseLosses(losses, options);
    const kept = {
      tables: new Set(changedLater.tables).difference(parts.tables),
      objects: new Set(changedLater.objects).difference(parts.objects),
    };
    db.run("SAVEPOINT reversing");
    const unfit = way === "restore_parts" ? restoreParts(db, SNAPSHOT, parts) : bringLaterParts(db, parts, kept);
    const broken = [...unfit, ...findBrokenTies(db, [SNAPSHOT, PRESENT], parts.tables, kept.tables)];
    if (broken.length === 0) {
      writeCounters(db, countersAfterUndo(reversal, kept));
      const mirrors = rebuildMirrors(db, parts.tables, changedLater.tables);
      return sumByTable(later.tables).filter(({ name }) => kept.tables.has(fold(name)) && !mirrors.has(fold(name)));
    }
    db.run("ROLLBACK TO reversing; PRAGMA writable_schema = RESET");
    tied.push(...broken);
  }
}

/** `main` is the snapshot. A table comes over with its present indexes and triggers, so the promote's are taken off again. */
function bringLaterParts(db: Connection, restored: Parts, kept: Parts): string[] {
  const orphaned = restoreParts(db, PRESENT, kept);
  const onKeptTables = [...readObjects(db), ...readObjects(db, SNAPSHOT)].filter(({ table }) =>
    kept.tables.has(fold(table)),
  );
  const objects = new Set(onKeptTables.map(objectKey)).intersection(restored.objects);
  return [...orphaned, ...restoreParts(db, SNAPSHOT, { tables: new Set(), objects })];
}

/** A counter goes back only if nobody else has moved it, or written to its table. */
function countersAfterUndo({ before, recorded, present }: Reversal, kept: Parts): Counters {
  const countersIn = (path: string): Counters => readImmutable(path, ({ db }) => readCounters(db));
  const [old, promoted] = [countersIn(before), countersIn(recorded)];
  const moved = [...countersIn(present)].filter(
    ([name, seq]) => seq !== promoted.get(name) || kept.tables.has(fold(name)),
  );
  return new Map([...old, ...moved]);
}
