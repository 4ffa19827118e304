// A three-way merge of a sandbox's rows into the real database. The rules are in docs/merging-rows.md.
//
// It has two halves, so that the app is locked out only briefly. `planMerge` does the comparing on files that nothing
// writes to, and keeps its results in a scratch database. `applyMerge` runs under the write lock: it plans again only
// the tables that have changed since, and writes the rows.
import { constants, Database } from "bun:sqlite";
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Connection } from "../connection.ts";
import { closeParked } from "../descriptors.ts";
import { databaseError } from "../errors.ts";
import { attachImmutable, fileUri } from "../open.ts";
import { schemaTrustPragma } from "../schema-trust.ts";
import { runOne } from "../sql.ts";
import { attachFiles, sourceFinder } from "./files.ts";
import {
  type Differences,
  findDifferences,
  SAVED,
  type Saved,
  type Settings,
  type SurveyContext,
  surveyTables,
} from "./survey.ts";
import type { ApplyOptions, MergeOptions, MergeResult } from "./types.ts";
import { writeRows } from "./write.ts";

/** Good for any number of `applyMerge` calls, each on a connection of its own. `oursPath` is not read again. */
export interface MergePlan extends Disposable {
  settings: Settings;
  differences: Differences;
  saved: Saved;
  /** The scratch database. */
  path: string;
}

function attachPlan(
  db: Connection,
  plan: Pick<MergePlan, "settings" | "differences" | "saved">,
  options: ApplyOptions,
  cleanup: DisposableStack,
): SurveyContext {
  const { settings, differences, saved } = plan;
  const { basePath: base, secondBasePath, theirsPath: theirs, unmigrated } = settings;
  const catalog = attachFiles(db, {
    base,
    theirs,
    second_base: secondBasePath,
    recorded: secondBasePath && settings.recordedPath,
    old_base: unmigrated?.basePath,
    old_ours: unmigrated && (options.unmigratedOursPath ?? unmigrated.oursPath),
  });
  const sourcesOf = sourceFinder(db, { base, theirs }, cleanup);
  return { db, catalog, settings, differences, saved, saves: false, mayDiffer: options.mayDiffer, sourcesOf };
}

/** Does the work that needs no lock on the real database. The scratch database is in a folder beside `theirsPath`. */
export function planMerge(options: MergeOptions): MergePlan {
  const saved = { tables: new Map(), units: new Map() };
  const plan = { settings: options, differences: findDifferences(options), saved };
  const folder = mkdtempSync(`${options.theirsPath}.plan-`);
  const path = join(folder, "plan.sqlite");
  const remove = (): void => {
    rmSync(folder, { recursive: true, force: true });
    closeParked();
  };
  try {
    using cleanup = new DisposableStack();
    // The URI keeps ours read-only. These flags are for the scratch database that is attached
    // below.
    const flags = constants.SQLITE_OPEN_READWRITE | constants.SQLITE_OPEN_CREATE | constants.SQLITE_OPEN_URI;
    const db = cleanup.adopt(new Database(fileUri(options.oursPath, true), flags), (opened) => opened.close(true));
    db.run(schemaTrustPragma("read"));
    runOne(db, `ATTACH ? AS ${SAVED}`, fileUri(path, false));
    db.run(`PRAGMA ${SAVED}.journal_mode = OFF; PRAGMA ${SAVED}.synchronous = OFF`);
    surveyTables({ ...attachPlan(db, plan, { mayDiffer: () => true }, cleanup), saves: true });
  } catch (error) {
    remove();
    throw databaseError(error, options.oursPath);
  }
  return { ...plan, path, [Symbol.dispose]: remove };
}

/**
 * Writes the rows to `main`, or nothing if there is a conflict. `db` is in a write transaction with foreign keys
 * off, which the caller commits or rolls back. Up to seven files stay attached until `db` is closed.
 */
export function applyMerge(db: Connection, plan: MergePlan, options: ApplyOptions): MergeResult {
  using cleanup = new DisposableStack();
  if (plan.saved.tables.size > 0) attachImmutable(db, plan.path, SAVED);
  const context = attachPlan(db, plan, options, cleanup);
  return writeRows(context, surveyTables(context));
}
