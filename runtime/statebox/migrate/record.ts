// The record of which migrations a fork has had. It is kept in the ledger, so that the fork holds
// nothing of ours, but a ledger can't tell when the fork is replaced. So each entry has a stamp: a
// value that SQLite's schema counter in the fork's header jumped to when the migration ran. That
// counter only grows, and means nothing to an app. A fork whose counter is below a stamp has not
// had that migration, and one whose counter is still at the last stamp has not been restored since.

import { randomInt } from "node:crypto";
import type { Connection } from "../../database/connection.ts";
import { readDatabase } from "../../database/read.ts";
import { runTogether } from "../../database/scripts/run.ts";
import { selectNumber } from "../../database/sql.ts";
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { AppliedMigration } from "../ledger/records.ts";
import type { MigrationFile } from "./files.ts";

/** Far more than the schema changes of any migration, each of which adds one to the counter. */
const LEAST_JUMP = 50_000;

/** One database of one sandbox. */
export type ForkName = Pick<AppliedMigration, "sandbox_id" | "database">;

export const mainFork = (id: string): ForkName => ({ sandbox_id: id, database: "" });

export const forkNamed = (id: string, name: string): ForkName =>
  name === MAIN_DATABASE ? mainFork(id) : { sandbox_id: id, database: name };

export interface ForkRecord {
  /** What the fork has had, in the order in which it ran. */
  applied: AppliedMigration[];
  /** Recorded for an earlier file at the fork's path. */
  lost: AppliedMigration[];
  /** Begun outside a transaction, and cut off. */
  interrupted: AppliedMigration[];
  /** The schema was changed or the file restored since the last entry, which may have undone one. */
  isDisturbed: boolean;
}

const readCounter = (db: Connection): number => selectNumber(db, "PRAGMA schema_version");

export function readRecord(ledger: Ledger, name: ForkName, fork: string): ForkRecord {
  const entries = ledger.appliedMigrations.all(name);
  const counter = entries.length > 0 ? readDatabase(fork, ({ db }) => readCounter(db)) : 0;
  const applied = entries.filter(({ stamp }) => stamp <= counter);
  const others = entries.filter(({ stamp }) => stamp > counter);
  return {
    applied,
    lost: others.filter(({ state }) => state === "done"),
    interrupted: others.filter(({ state }) => state === "stepwise"),
    isDisturbed: !applied.some(({ stamp }) => stamp === counter),
  };
}

/** Drops the entries that the fork has not reached, since a new stamp would make them count. */
function nextStamp({ appliedMigrations }: Ledger, name: ForkName, fork: string): number {
  const counter = readDatabase(fork, ({ db }) => readCounter(db));
  for (const { file, stamp } of appliedMigrations.all(name)) {
    if (stamp > counter) appliedMigrations.remove({ ...name, file });
  }
  // The jump is random, so that another sandbox's fork is not taken for this one.
  return counter + LEAST_JUMP + randomInt(LEAST_JUMP);
}

function raiseCounter(db: Connection, stamp: number): void {
  if (readCounter(db) < stamp) db.run(`PRAGMA schema_version = ${stamp}`);
}

/** Records, in this order, files that have run already. The `outdated` entries go. */
export function recordApplied(
  ledger: Ledger,
  name: ForkName,
  fork: string,
  { had, outdated }: { had: MigrationFile[]; outdated: AppliedMigration[] },
): void {
  const { appliedMigrations } = ledger;
  const stamp = nextStamp(ledger, name, fork);
  if (had.length > 0) runTogether(fork, [], (db) => raiseCounter(db, stamp));
  ledger.transaction(() => {
    for (const { file } of outdated) appliedMigrations.remove({ ...name, file });
    for (const { path, digest } of had) {
      appliedMigrations.remove({ ...name, file: path });
      appliedMigrations.insert({ ...name, file: path, digest, stamp, state: "done" });
    }
  });
}

export interface OpenEntry {
  /** Makes the entry count, as part of the transaction that `db` is in. */
  stampWithin(db: Connection): void;
  /** Stamps the fork, unless that has been done. */
  finish(): void;
}

/** Call it before the file runs. Until the fork is stamped, the entry says only that the file was begun. */
export function beginEntry(
  ledger: Ledger,
  name: ForkName,
  fork: string,
  { path: file, digest }: MigrationFile,
  state: "atomic" | "stepwise",
): OpenEntry {
  const stamp = nextStamp(ledger, name, fork);
  ledger.appliedMigrations.insert({ ...name, file, digest, stamp, state });
  const stampWithin = (db: Connection): void => raiseCounter(db, stamp);
  return {
    stampWithin,
    finish(): void {
      if (state === "stepwise") runTogether(fork, [], stampWithin);
      ledger.appliedMigrations.update({ ...name, file }, { state: "done" });
    },
  };
}
