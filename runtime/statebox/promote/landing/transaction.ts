// Landing SQL files and rows. Each real database gets one transaction, which holds the write lock from before its
// snapshot until its commit. The gates judge that very transaction, so no write of the app's can slip past them.

import { existsSync } from "node:fs";
import { compareStates, redefinedTables } from "../../../database/changed-tables.ts";
import { databaseError } from "../../../database/errors.ts";
import { peekHeader, type Seed } from "../../../database/live/page-copy.ts";
import { type OpenWrite, prepareWrite } from "../../../database/live/write.ts";
import { BEFORE } from "../../../database/loss/versions.ts";
import { applyMerge, type MergePlan } from "../../../database/merge/merge.ts";
import { attachImmutable, openDatabase } from "../../../database/open.ts";
import { readScripts } from "../../../database/scripts/run.ts";
import { fitsOneTransaction, runInTransaction, watchWrites } from "../../../database/scripts/transaction.ts";
import { asConnection, asSqliteError } from "../../../database/unguarded.ts";
import { toTasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import type { RealDatabase } from "../../databases.ts";
import type { Allowed, PendingWrite, Promotion } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { asRefusal } from "../../sandboxes/snapshots.ts";
import { enforce, type Finding, findingsIn, judge, type Scope } from "../checks/gates.ts";
import { failedMigrations } from "../checks/rehearse.ts";
import { filesOf, landingFiles } from "../files.ts";
import { journal } from "../journal.ts";
import type { DatabaseMerge } from "../rows/rows.ts";
import { refuseConflicts } from "../rows/rows.ts";
import type { Trial } from "../trial.ts";
import { amongNames, namesOf } from "./effects.ts";
import { clearLandingFiles, keepResult } from "./states.ts";

/** What one database is to get. */
export interface DatabaseWork extends RealDatabase {
  /** The sandbox's schema, for the gates. Undefined if they are skipped. */
  gates?: Pick<Scope, "sandbox"> | undefined;
  /** `source` is the state of the database from which the plan started. */
  rows?: { plan: MergePlan; source: string } | undefined;
  seed?: Seed | undefined;
}

export interface Work {
  id: string;
  /** Its SQL files run first. Undefined if there are none to run. */
  trial: Trial | undefined;
  databases: DatabaseWork[];
  allowed: Allowed;
}

interface Transaction extends RealDatabase {
  write: OpenWrite;
  pending: PendingWrite;
  rows: DatabaseMerge | undefined;
}

/** The work is done and judged, and the locks are held. Disposing of it rolls back whatever was not committed. */
export interface OpenTransactions extends AsyncDisposable {
  names: string[];
  rows: DatabaseMerge[];
  warnings: Warning[];
  commit(promotion: Promotion): Promise<void>;
}

export function isInvolved({ name, path, rows }: DatabaseWork, trial: Trial | undefined): boolean {
  return (trial?.reach.includes(name) ?? false) || (rows !== undefined && existsSync(path));
}

/** Changes nothing, so whatever it throws about a lock, a migration, a gate or a conflict is a refusal. */
export async function beginTransactions(project: Project, work: Work): Promise<OpenTransactions> {
  const { trial } = work;
  const scripts = trial ? readScripts(trial.worktree, trial.plan.files) : [];
  const isOnCopy = !fitsOneTransaction(scripts);
  const migrates = ({ name }: RealDatabase): boolean => trial?.reach.includes(name) ?? false;
  const involved = work.databases.filter((database) => isInvolved(database, trial));

  await using locks = new AsyncDisposableStack();
  const transactions: Transaction[] = [];
  const warnings: Warning[] = [];
  let current = project.database;
  try {
    const prepared = involved.map((database) => {
      clearLandingFiles(project, database.name);
      const { before, partial } = landingFiles(project, "promote", database.name);
      return {
        database,
        lock: prepareWrite(database.path, { before, after: partial }, { seed: database.seed }),
      };
    });
    const open: { name: string; database: DatabaseWork; write: OpenWrite }[] = [];
    for (const { database, lock } of prepared) {
      const method = isOnCopy && migrates(database) ? "on_copy" : "in_place";
      open.push({ name: database.name, database, write: locks.use(await lock(method, project.signal)) });
    }
    if (trial && isOnCopy) {
      const copies = filesOf(
        open.filter(({ database }) => migrates(database)),
        ({ write }) => write.after,
      );
      await trial.migrate({ ...(await trial.newCopies("unreached")), ...copies }, { isLockedOut: true });
    }
    const findings: Finding[] = [];
    const migratedTables = open.map(({ name, database, write }) => {
      current = database.path;
      if (!migrates(database)) return [];
      const tables = isOnCopy
        ? changedBetween(write.before, write.after)
        : [...runInTransaction(write.connection(), scripts)];
      findings.push(...findingsIn(name, judgeMigrations(project, database, write, tables)));
      return tables;
    });
    const opening = "The real database has changed since the rehearsal. On its present rows:";
    if (trial)
      warnings.push(...enforce(findings, work.allowed, { id: work.id, opening, closing: "Nothing was changed." }));
    for (const [index, { name, database, write }] of open.entries()) {
      current = database.path;
      const migrated = migratedTables[index] ?? [];
      const { rows, tables } = mergeRows(database, write, migrated);
      const pending = { mark: write.seal(), tables: [...migrated, ...tables], migrates: migrates(database) };
      transactions.push({ name, path: database.path, write, pending, rows });
    }
    refuseConflicts(
      work.id,
      transactions.flatMap(({ rows }) => rows ?? []),
    );
  } catch (thrown) {
    project.signal.throwIfAborted();
    const error = databaseError(asSqliteError(thrown), current);
    throw asRefusal(failedMigrations(work.id, toTasukuError(error), "on the real database, and were rolled back"));
  }
  const held = locks.move();
  return {
    names: namesOf(transactions),
    rows: transactions.flatMap(({ rows }) => rows ?? []),
    warnings,
    commit: async (promotion) => void warnings.push(...(await commitAll(project, promotion, transactions))),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}

function changedBetween(before: string, after: string): string[] {
  const { schema, tables } = compareStates(before, after);
  return [...namesOf(tables), ...redefinedTables(schema)];
}

function judgeMigrations(
  { isBookkeeping }: Project,
  { gates }: DatabaseWork,
  write: OpenWrite,
  migrated: string[],
): Finding[] {
  if (!gates) return [];
  const db = asConnection(write.connection());
  // Attached after the migrations. Otherwise SQLite would look up a table that they dropped in this copy.
  attachImmutable(db, write.before, BEFORE);
  return judge(db, { ...gates, isBookkeeping, mayHaveChanged: amongNames(migrated) });
}

function mergeRows(
  { name, rows }: DatabaseWork,
  write: OpenWrite,
  migrated: string[],
): { rows: DatabaseMerge | undefined; tables: string[] } {
  if (!rows) return { rows: undefined, tables: [] };
  const mayDiffer = amongNames([...migrated, ...changedBetween(rows.source, write.before)]);
  const unmigratedOursPath = migrated.length > 0 ? write.before : undefined;
  using writes = watchWrites(write.connection());
  const result = applyMerge(asConnection(write.connection()), rows.plan, { mayDiffer, unmigratedOursPath });
  return { rows: { ...result, database: name }, tables: [...writes.tables] };
}

async function commitAll(project: Project, promotion: Promotion, transactions: Transaction[]): Promise<Warning[]> {
  const databases = promotion.databases.map((entry) => {
    const own = transactions.find(({ name }) => name === entry.name);
    return own ? { ...entry, pending: own.pending, rows: own.rows?.handEdits ?? null } : entry;
  });
  journal(project, promotion, { step: "commit", databases });
  for (const { write } of transactions) await write.commit();
  const warnings = transactions.flatMap(({ name, path }) => leaveWalMode(path, keepResult(project, name)));
  journal(project, promotion, { step: "record" });
  return warnings;
}

/** A copy that replaces a database can bring it into WAL mode, but can't take it out. */
function leaveWalMode(path: string, result: string): Warning[] {
  if (peekHeader(result)?.wal || !peekHeader(path)?.wal) return [];
  try {
    using db = openDatabase(path, "write");
    db.run("PRAGMA journal_mode = DELETE");
    return [];
  } catch {
    const message = `A migration turns WAL mode off, but ${path} stays in it while another program has it open.`;
    return [{ code: "journal_mode_kept", message }];
  }
}
