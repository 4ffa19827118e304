// Carries out one table's plan. Rows are written in bulk. If that breaks a constraint, they are written again one at
// a time, to find the rows at fault.
// Every write says OR ABORT: a table's own ON CONFLICT REPLACE would silently delete a row of ours.

import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { Connection } from "../connection.ts";
import { isSqliteError } from "../errors.ts";
import { cellOf } from "../rows/pair.ts";
import { quote, runOne, selectColumn, selectNumber } from "../sql.ts";
import { valueNames } from "./changes.ts";
import type { ConflictList } from "./conflicts.ts";
import { joinOnPlan, matchKey, onPlan, planKey, type Sides, valueColumns } from "./sides.ts";
import type { MergedTable } from "./types.ts";

export interface Applying {
  sides: Sides;
  conflicts: ConflictList;
  counts: MergedTable;
}

const BATCH_ROWS = 1000;
/** Up to this many sets of updated columns, reading the plan once for each is quicker than indexing it. */
const FEW_PATTERNS = 3;

/**
 * A trigger's RAISE(ROLLBACK) does not count: it ends the transaction, so the merge can't go on.
 */
function isBrokenConstraint(db: Connection, error: unknown): boolean {
  return db.inTransaction && isSqliteError(error, "CONSTRAINT");
}

/** Runs `sql` with `?1` as the rowid of each row of the temporary table `from` that meets `condition`. */
function forEachRow(
  db: Connection,
  from: string,
  condition: string,
  sql: string,
  onBroken: (id: number, error: unknown) => void,
): number {
  using statement = db.prepare(sql);
  const next = `SELECT rowid FROM ${from} WHERE ${condition} AND rowid > ? ORDER BY rowid LIMIT ${BATCH_ROWS}`;
  let done = 0;
  for (let ids = selectColumn<number>(db, next, 0); ids.length > 0; ids = selectColumn(db, next, ids.at(-1) ?? 0)) {
    for (const id of ids) {
      try {
        statement.run(id);
        done++;
      } catch (error) {
        if (!isBrokenConstraint(db, error)) throw error;
        onBroken(id, error);
      }
    }
  }
  return done;
}

const names = (columns: { name: string }[]): string[] => columns.map(({ name }) => quote(name));

/** The SQL for the rows that the plan's row `?1` is about. */
function planned(sides: Sides): { plan: string; ourRow: string; theirRow: string } {
  const plan = `temp.${sides.temp}_plan`;
  const ourRow = matchKey(sides.ours, "o", (name) => `(SELECT ${planKey(sides, name)} FROM ${plan} WHERE rowid = ?1)`);
  return { plan, ourRow, theirRow: `${plan} AS p ${joinOnPlan(sides, sides.theirs, "t")} WHERE p.rowid = ?1` };
}

function reportPlanned({ sides, conflicts }: Applying): (id: number, error: unknown) => void {
  return (id, error) => conflicts.addPlanned(sides, id, "constraint", errorMessage(error));
}

/** False if nothing was written, so that the rows must be written one at a time. */
function writeInBulk({ db, ours }: Sides, sql: string): boolean {
  // If a statement on a virtual table fails, the rows that it already wrote may not be rolled back.
  if (ours.virtual) return false;
  try {
    db.run(sql);
    return true;
  } catch (error) {
    if (isBrokenConstraint(db, error)) return false;
    throw error;
  }
}

interface Write {
  /** Selects rows of the plan. */
  condition: string;
  /** Writes all of them. */
  bulk: string;
  /** Writes the one whose rowid is `?1`. */
  single: string;
}

/** Returns the number of rows written. */
function writePlanned(work: Applying, { condition, bulk, single }: Write, onBroken = reportPlanned(work)): number {
  const { db, temp } = work.sides;
  const plan = `temp.${temp}_plan`;
  const rows = selectNumber(db, `SELECT count(*) FROM ${plan} WHERE ${condition}`);
  if (rows === 0) return 0;
  return writeInBulk(work.sides, bulk) ? rows : forEachRow(db, plan, condition, single, onBroken);
}

export function deleteByKey(work: Applying): void {
  const { sides } = work;
  const { ours } = sides;
  const { plan, ourRow } = planned(sides);
  const condition = "op = 'delete'";
  const locator = (alias: string): string[] =>
    ours.rowid ? [`${alias}.${ours.rowid}`] : ours.key.map((part) => cellOf(alias, part));
  const doomed = `SELECT ${locator("x")} FROM ${plan} AS p
    CROSS JOIN ${ours.ref} AS x ON ${onPlan(sides, ours, "x")} WHERE p.${condition}`;
  const single = `DELETE FROM ${ours.ref} AS o WHERE ${ourRow}`;
  work.counts.deleted += writePlanned(work, {
    condition,
    single,
    bulk: `DELETE FROM ${ours.ref} AS o WHERE (${locator("o")}) IN (${doomed})`,
  });
}

/** `quietly` runs a step without the triggers that would mistake a moved row for a deleted and a new one. */
export function updateByKey(work: Applying, quietly: (step: () => void) => void): void {
  const { sides } = work;
  const { db, theirs, ours, columns, temp } = sides;
  const { plan, ourRow, theirRow } = planned(sides);
  // Only the changed columns are set, so that other indexes and UPDATE OF triggers are left alone.
  const patterns = selectColumn<string>(db, `SELECT DISTINCT writes FROM ${plan} WHERE op = 'update'`).sort();
  if (patterns.length > FEW_PATTERNS) db.run(`CREATE INDEX ${plan}_index ON ${temp}_plan (op, writes)`);
  let hasMoves = false;
  const onBroken = (id: number, error: unknown): void => {
    if (errorCode(error) === "SQLITE_CONSTRAINT_UNIQUE") {
      runOne(db, `UPDATE ${plan} SET op = 'move' WHERE rowid = ?`, id);
      hasMoves = true;
    } else reportPlanned(work)(id, error);
  };
  for (const writes of patterns) {
    const written = columns.filter((_, at) => writes[at] === "1");
    const values = written.map((column) => cellOf("t", column));
    const update = `UPDATE OR ABORT ${ours.ref} AS o SET (${names(written)}) =`;
    const bulk = `${update} (${values}) FROM ${plan} AS p CROSS JOIN ${theirs.ref} AS t ON ${onPlan(sides, theirs, "t")}
      WHERE p.op = 'update' AND p.writes = '${writes}' AND ${onPlan(sides, ours, "o")}`;
    const single = `${update} (SELECT ${values} FROM ${theirRow}) WHERE ${ourRow}`;
    work.counts.updated += writePlanned(
      work,
      { condition: `op = 'update' AND writes = '${writes}'`, bulk, single },
      onBroken,
    );
  }
  if (hasMoves) quietly(() => moveRows(work));
}

/** Rows that swap UNIQUE values can't be updated in any order. They are all taken out, then put back. */
function moveRows(work: Applying): void {
  const { sides } = work;
  const { db, ours, theirs, columns, temp } = sides;
  const { plan, ourRow } = planned(sides);
  const stored = ours.columns.filter(({ generated }) => !generated);
  const merged = stored.map((column) => {
    const at = columns.findIndex(({ name }) => name === column.name);
    return at < 0
      ? cellOf("o", column)
      : `iif(substr(p.writes, ${at + 1}, 1) = '1', ${cellOf("t", column)}, ${cellOf("o", column)})`;
  });
  const rowid = ours.rowid && !ours.keyIsRowid ? [ours.rowid] : [];
  const slots = [...merged, ...rowid].map((_, at) => `v${at}`);
  const moved = `temp.${temp}_moved`;
  db.run(
    `CREATE TABLE ${moved} (id INTEGER PRIMARY KEY, ${slots});
     INSERT INTO ${moved} SELECT p.rowid, ${[...merged, ...rowid.map((name) => `o.${name}`)]}
     FROM ${plan} AS p ${joinOnPlan(sides, theirs, "t")} ${joinOnPlan(sides, ours, "o")} WHERE p.op = 'move'`,
  );
  forEachRow(db, moved, "1", `DELETE FROM ${ours.ref} AS o WHERE ${ourRow}`, reportPlanned(work));
  const insert = `INSERT OR ABORT INTO ${ours.ref} (${[...names(stored), ...rowid]})
    SELECT ${slots} FROM ${moved} WHERE id = ?1`;
  work.counts.updated += forEachRow(db, moved, "1", insert, reportPlanned(work));
}

export function insertByKey(work: Applying): void {
  const { sides } = work;
  const { db, ours, theirs, columns } = sides;
  const { plan, theirRow } = planned(sides);
  const joinTheirs = joinOnPlan(sides, theirs, "t");
  const insert = (op: string, written: { name: string }[]): void => {
    const start = `INSERT OR ABORT INTO ${ours.ref} (${names(written)})
      SELECT ${written.map((column) => cellOf("t", column))}`;
    const bulk = `${start} FROM ${plan} AS p ${joinTheirs} WHERE p.op = '${op}'`;
    work.counts.inserted += writePlanned(work, {
      condition: `op = '${op}'`,
      bulk,
      single: `${start} FROM ${theirRow}`,
    });
  };
  if (!ours.rowid || ours.rowid !== theirs.rowid || ours.keyIsRowid) {
    insert("insert", columns);
    if (ours.virtual) insert("append", valueColumns(sides, columns));
    return;
  }
  // The app may keep its own index of rowids, so a new row keeps its rowid unless ours has taken
  // it.
  db.run(
    `UPDATE ${plan} AS p SET op = 'append' WHERE op = 'insert' AND EXISTS (
       SELECT 1 FROM ${theirs.ref} AS t CROSS JOIN ${ours.ref} AS o ON o.${ours.rowid} = t.${ours.rowid}
       WHERE ${onPlan(sides, theirs, "t")})`,
  );
  insert("insert", [...columns, { name: ours.rowid }]);
  insert("append", columns);
}

export function deleteByValue({ sides, conflicts, counts }: Applying): void {
  const { db, ours, columns, temp } = sides;
  const remove = `temp.${temp}_remove`;
  const rows = (condition: string): string =>
    `${ours.ref} AS o WHERE o.${ours.rowid} IN (SELECT id FROM ${remove} WHERE ${condition})`;
  counts.deleted += selectNumber(db, `SELECT count(*) FROM ${remove}`);
  if (writeInBulk(sides, `DELETE FROM ${rows("1")}`)) return;
  const cells = columns.map((column) => cellOf("o", column));
  forEachRow(db, remove, "1", `DELETE FROM ${rows("rowid = ?1")}`, (id, error) => {
    conflicts.addUnkeyed(sides, "ours", cells, rows(`rowid = ${id}`), errorMessage(error));
  });
}

export function insertByValue({ sides, conflicts, counts }: Applying): void {
  const { db, ours, columns, temp } = sides;
  const [add, values] = [`temp.${temp}_add`, valueNames(sides)];
  const insert = `INSERT OR ABORT INTO ${ours.ref} (${names(columns)}) SELECT ${values}`;
  const allCopies = `WITH RECURSIVE copy (n) AS (SELECT copies FROM ${add} WHERE rowid = ?1
      UNION ALL SELECT n - 1 FROM copy WHERE n > 1)
    ${insert} FROM copy, ${add} AS p WHERE p.rowid = ?1`;
  counts.inserted += selectNumber(db, `SELECT sum(copies) FROM ${add} WHERE copies > 0`);
  const singles = `${insert} FROM ${add} WHERE copies = 1 ORDER BY rowid`;
  const rest = writeInBulk(sides, singles) ? "copies > 1" : "copies > 0";
  forEachRow(db, add, rest, allCopies, (id, error) => {
    conflicts.addUnkeyed(sides, "theirs", values, `${add} WHERE rowid = ${id}`, errorMessage(error));
  });
}
