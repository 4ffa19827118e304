// Locking the real database, and telling how far a migration that was cut off got in it.
import { existsSync } from "node:fs";
import { type DatabaseDiff, diffDatabases } from "../../../database/diff.ts";
import { databaseError } from "../../../database/errors.ts";
import { openDatabase } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { type Structure, storedStructure, structureDifferences } from "../../../database/structure.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import { isBookkeeping } from "../../adapters/adapters.ts";
import { hasOpenBookkeeping } from "../../adapters/verify.ts";
import type { Promotion } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { asRefusal, existingSnapshotPath, snapshotPath, takeSnapshot } from "../../sandboxes/snapshots.ts";
import { rehearsalPath } from "../checks/rehearse.ts";

export const LOCK_WAIT_MS = 5000;

/** Keeps other programs from the real database, or refuses after a bounded wait. Nothing else here may open it meanwhile. */
export function holdDatabase({ database }: Project): Disposable {
  if (!existsSync(database)) return { [Symbol.dispose](): void {} };
  let db: ReturnType<typeof openDatabase> | undefined;
  try {
    db = openDatabase(database, "write", LOCK_WAIT_MS);
    db.run("BEGIN EXCLUSIVE");
    return { [Symbol.dispose]: (): void => db?.close(true) };
  } catch (error) {
    db?.close(true);
    throw asRefusal(databaseError(error, database));
  }
}

export const compareFiles = (before: string, after: string): DatabaseDiff =>
  diffDatabases(before, after, { samples: 0 });

export const snapshotBefore = (project: Project, { before_sha256, snapshot_name }: Promotion): string =>
  existingSnapshotPath(project, before_sha256, `snapshot ${snapshot_name}`);

export type Progress = "untouched" | "migrated" | "unknown";

/** Rows in tables that the migrations leave alone may have changed since: they say nothing either way. */
export async function migrationProgress(
  project: Project,
  promotion: Promotion,
  expected: Structure | undefined,
): Promise<Progress> {
  const { rehearsed, sandbox_id } = promotion;
  const present = snapshotPath(project, (await takeSnapshot(project)).sha256);
  const isTouched = (name: string): boolean => rehearsed === null || Object.hasOwn(rehearsed, name);
  const since = compareFiles(snapshotBefore(project, promotion), present);
  const isAsBefore = since.schema.length === 0 && !since.tables.some(({ name }) => isTouched(name));
  // One transaction that changes the schema shows there whether it ended, whatever rows were written since.
  const tellsBySchema =
    promotion.migrations === "atomic" &&
    expected &&
    structureDifferences(storedStructure(snapshotBefore(project, promotion), project.isBookkeeping), expected).length >
      0;
  if (tellsBySchema && since.schema.length === 0) return "untouched";
  // Migrations that ended well are not run again on rows that have changed, whatever the rehearsal showed.
  if (isAsBefore && (promotion.step !== "verify" || since.tables.length === 0)) return "untouched";
  if (!expected || structureDifferences(expected, storedStructure(present, project.isBookkeeping)).length > 0)
    return "unknown";
  if (promotion.step === "verify" || tellsBySchema) return "migrated";
  // A tool's own notes hold times and random ids, so only their number can agree.
  const agrees = compareFiles(rehearsalPath(project, sandbox_id), present).tables.every(
    ({ name, rows_before, rows_after }) => (isBookkeeping(name) ? rows_before === rows_after : !isTouched(name)),
  );
  return agrees && !readImmutable(present, ({ db }) => hasOpenBookkeeping(db)) ? "migrated" : "unknown";
}

/** A path that is written into the app's own code leads to the real database from anywhere. */
export async function detectEscape(project: Project, before: string): Promise<void> {
  const { sha256 } = await takeSnapshot(project);
  if (sha256 === before) return;
  const names = compareFiles(snapshotPath(project, before), snapshotPath(project, sha256)).schema.map(
    ({ name }) => name,
  );
  if (names.length === 0) return;
  const message = `The real database's schema changed during the rehearsal (${names.join(", ")}). Nothing was merged.`;
  const hint = `If the migration command found it by a fixed path, make it read ${project.config.database.variables[0] ?? "SANDBOX_DB_PATH"}.\nTo put it back: statebox snapshot restore ${before.slice(0, 12)}`;
  throw new TasukuError("real_database_changed", message, { hint });
}
