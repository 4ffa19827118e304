// --data: merging the sandbox's rows, first into a copy and then into the real database.

import { objectsIn } from "../../../database/changed-tables.ts";
import { databaseError } from "../../../database/errors.ts";
import { forkDatabase } from "../../../database/fork.ts";
import { applyMerge, type MergePlan, planMerge } from "../../../database/merge/merge.ts";
import { type Conflict, type MergeResult, SETTLED_KINDS } from "../../../database/merge/types.ts";
import { readImmutable } from "../../../database/read.ts";
import { quote, selectNumber } from "../../../database/sql.ts";
import { asConnection, asSqliteError, openUnguarded } from "../../../database/unguarded.ts";
import { aboutDatabase } from "../../../protocol/databases.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { plural } from "../../../protocol/wording.ts";
import { MAIN } from "../../databases.ts";
import type { RowChoice, Sandbox } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { rehearsalFiles } from "../files.ts";
import { chosenTables, qualified } from "../table-names.ts";
import { preparedSources } from "./row-sources.ts";
import { baselineFile } from "./sandbox-progress.ts";

const MAX_CONFLICTS = 1000;

export interface Conflicts {
  /** `database` is unset for the main one. */
  conflicts: (Conflict & { database?: string })[];
  conflictCount: number;
}

export interface DatabaseMerge extends MergeResult {
  database: string;
}

class RowConflictError extends TasukuError {
  readonly found: Conflicts;

  constructor(message: string, hint: string, found: Conflicts) {
    super("row_conflict", message, { hint, kind: "refused" });
    this.found = found;
  }
}

/** The conflicts that an error is about, if it is about any. */
export function conflictsBehind(error: unknown): Conflicts | undefined {
  if (error instanceof RowConflictError) return error.found;
  return error instanceof TasukuError ? conflictsBehind(error.cause) : undefined;
}

export function refuseConflicts(id: string, results: DatabaseMerge[]): void {
  const conflictCount = results.reduce((sum, result) => sum + result.conflictCount, 0);
  if (conflictCount === 0) return;
  const conflicts = results
    .flatMap(({ database, conflicts }) =>
      conflicts.map((conflict) => (database === MAIN ? conflict : { ...conflict, database })),
    )
    .slice(0, MAX_CONFLICTS);
  const constraints = conflicts.filter(({ kind }) => !SETTLED_KINDS.includes(kind)).length;
  const ways = [
    constraints < conflicts.length && "To let one side win, pass --data --on-conflict ours (real) or theirs (sandbox).",
    constraints > 0 &&
      "A broken constraint or reference, or rows that can't be matched, need a change to the rows themselves.",
    "--tables limits the merge to the tables that it names.",
  ];
  const message = `The rows of ${id} have ${plural(conflictCount, "conflict")} with the real database. None was merged.`;
  throw new RowConflictError(message, ways.filter(Boolean).join("\n"), { conflicts, conflictCount });
}

/** Both are files that nothing writes to. `unmigrated` is `ours` before the migrations, if there were any. */
interface Ours {
  name: string;
  ours: string;
  unmigrated: string | undefined;
}

export function planRows(
  project: Project,
  sandbox: Sandbox,
  choice: RowChoice,
  { name, ours, unmigrated }: Ours,
): MergePlan {
  const sources = preparedSources(project, sandbox, name);
  const baseline = baselineFile(project, sandbox, name);
  // Migrations that came with a sync count too, although the real database has had them already.
  const isMigrated = unmigrated !== undefined || sources.basePath !== baseline;
  return planMerge({
    ...sources,
    oursPath: ours,
    unmigrated: isMigrated ? { basePath: baseline, oursPath: unmigrated ?? ours } : undefined,
    isBookkeeping: project.isBookkeeping,
    tables: chosenTables(project, choice, name) ?? undefined,
    onConflict: choice.on_conflict ?? undefined,
    maxConflicts: MAX_CONFLICTS,
  });
}

/** Applies a plan to a new copy of the file that it was made for. */
export async function mergeIntoCopy(plan: MergePlan, ours: string, copy: string): Promise<MergeResult> {
  await forkDatabase(ours, copy);
  try {
    using db = openUnguarded(copy);
    db.exec("PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
    const result = applyMerge(asConnection(db), plan, { mayDiffer: () => false });
    db.exec("COMMIT");
    return result;
  } catch (error) {
    throw databaseError(asSqliteError(error), copy);
  }
}

export interface RehearsedRows extends Disposable {
  plan: MergePlan;
  result: DatabaseMerge;
  warnings: Warning[];
}

/** Deletes by hand are what was asked for, and so no data loss. Only a table that they empty is pointed out. */
export async function rehearseRows(
  project: Project,
  sandbox: Sandbox,
  { name, source, path }: Rehearsal,
  choice: RowChoice,
): Promise<RehearsedRows> {
  using onFailure = new DisposableStack();
  const unmigrated = path === source ? undefined : source;
  const plan = onFailure.use(planRows(project, sandbox, choice, { name, ours: path, unmigrated }));
  const { merged } = rehearsalFiles(project, sandbox.id, name);
  const result = { ...(await mergeIntoCopy(plan, path, merged)), database: name };
  const isEmpty = (table: string): boolean =>
    readImmutable(merged, ({ db }) => selectNumber(db, `SELECT NOT EXISTS (SELECT 1 FROM ${quote(table)})`) === 1);
  const lacksModule = (table: string): boolean =>
    objectsIn(merged).some((object) => object.name === table && object.virtual?.kind === "foreign");
  const emptied = result.tables
    .filter((table) => table.deleted > 0 && !lacksModule(table.name) && isEmpty(table.name))
    .map(
      (table): Warning => ({
        code: "table_emptied",
        message: `The sandbox deleted every row of ${qualified(name, table.name)}, and the merge does too (${plural(table.deleted, "row")}).`,
      }),
    );
  const held = onFailure.move();
  return {
    plan,
    result,
    warnings: [...result.warnings.map((warning) => aboutDatabase(name, warning)), ...emptied],
    [Symbol.dispose]: () => held.dispose(),
  };
}
