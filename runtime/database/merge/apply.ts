// Carries a table's plan out, a row at a time, so that each broken constraint is laid at its own row.
// Every write says OR ABORT: a table's own ON CONFLICT REPLACE would silently delete a row of ours.

import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { Connection } from "../connection.ts";
import { isSqliteError } from "../errors.ts";
import { cellOf, keyLookup } from "../rows/pair.ts";
import { type Column, findColumn } from "../schema.ts";
import { quote, runOne, selectColumn, selectNumber } from "../sql.ts";
import type { ConflictList } from "./conflicts.ts";
import { joinOnPlan, planKey, type Sides } from "./sides.ts";
import type { MergedTable } from "./types.ts";

export interface Applying {
  sides: Sides;
  conflicts: ConflictList;
  counts: MergedTable;
}

const BATCH_ROWS = 1000;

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
        // A trigger's RAISE(ROLLBACK) has ended the transaction, and nothing may be written outside it.
        if (!db.inTransaction || !isSqliteError(error, "CONSTRAINT")) throw error;
        onBroken(id, error);
      }
    }
  }
  return done;
}

const names = (columns: Column[]): string[] => columns.map(({ name }) => quote(name));

/** The SQL for the rows that the plan's row `?1` is about. */
function planned(sides: Sides): { plan: string; ourRow: string; theirRow: string } {
  const plan = `temp.${sides.temp}_plan`;
  const ourRow = keyLookup(sides.ours, "o", (name) => `(SELECT ${planKey(sides, name)} FROM ${plan} WHERE rowid = ?1)`);
  return { plan, ourRow, theirRow: `${plan} AS p ${joinOnPlan(sides, sides.theirs, "t")} WHERE p.rowid = ?1` };
}

function reportPlanned({ sides, conflicts }: Applying): (id: number, error: unknown) => void {
  return (id, error) => conflicts.addPlanned(sides, id, "constraint", errorMessage(error));
}

export function deleteByKey(work: Applying): void {
  const { db, ours } = work.sides;
  const { plan, ourRow } = planned(work.sides);
  work.counts.deleted += forEachRow(
    db,
    plan,
    "op = 'delete'",
    `DELETE FROM ${ours.ref} AS o WHERE ${ourRow}`,
    reportPlanned(work),
  );
}

/** `quietly` runs a step without the triggers that would mistake a moved row for a deleted and a new one. */
export function updateByKey(work: Applying, quietly: (step: () => void) => void): void {
  const { db, ours, columns, temp } = work.sides;
  const { plan, ourRow, theirRow } = planned(work.sides);
  db.run(`CREATE INDEX ${plan}_index ON ${temp}_plan (op, writes)`);
  const nextWrites = (last: string): string | undefined =>
    selectColumn<string>(
      db,
      `SELECT writes FROM ${plan} WHERE op = 'update' AND writes > ? ORDER BY writes LIMIT 1`,
      last,
    )[0];
  for (let writes = nextWrites(""); writes !== undefined; writes = nextWrites(writes)) {
    const written = columns.filter((_, at) => writes?.[at] === "1");
    const values = `SELECT ${written.map((column) => cellOf("t", column))} FROM ${theirRow}`;
    const sql = `UPDATE OR ABORT ${ours.ref} AS o SET (${names(written)}) = (${values}) WHERE ${ourRow}`;
    work.counts.updated += forEachRow(db, plan, `op = 'update' AND writes = '${writes}'`, sql, (id, error) => {
      if (errorCode(error) === "SQLITE_CONSTRAINT_UNIQUE")
        runOne(db, `UPDATE ${plan} SET op = 'move' WHERE rowid = ?`, id);
      else reportPlanned(work)(id, error);
    });
  }
  if (selectNumber(db, `SELECT count(*) FROM ${plan} WHERE op = 'move'`) > 0) quietly(() => moveRows(work));
}

/** Rows that swap UNIQUE values can't be updated in any order. They are all taken out, then put back. */
function moveRows(work: Applying): void {
  const { sides } = work;
  const { db, ours, theirs, columns, temp } = sides;
  const { plan, ourRow } = planned(sides);
  const stored = ours.columns.filter(({ generated }) => !generated);
  const merged = stored.map((column) => {
    const at = columns.indexOf(column);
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
  const insert = `INSERT OR ABORT INTO ${ours.ref} (${[...names(stored), ...rowid]}) SELECT ${slots} FROM ${moved} WHERE id = ?1`;
  work.counts.updated += forEachRow(db, moved, "1", insert, reportPlanned(work));
}

export function insertByKey(work: Applying): void {
  const { db, ours, theirs, columns } = work.sides;
  const { plan, theirRow } = planned(work.sides);
  const [targets, values] = [names(columns), columns.map((column) => cellOf("t", column))];
  if (ours.rowid && theirs.rowid && !ours.keyIsRowid) {
    // An index that the application fills may refer to the rowid, so it is kept where it is free.
    targets.push(ours.rowid);
    values.push(
      `iif(EXISTS (SELECT 1 FROM ${ours.ref} AS o WHERE o.${ours.rowid} = t.${theirs.rowid}), NULL, t.${theirs.rowid})`,
    );
  }
  const into = `INSERT OR ABORT INTO ${ours.ref}`;
  work.counts.inserted += forEachRow(
    db,
    plan,
    "op = 'insert'",
    `${into} (${targets}) SELECT ${values} FROM ${theirRow}`,
    reportPlanned(work),
  );
  if (!ours.virtual) return;
  const content = columns.filter((column) => column !== findColumn(ours, ours.key[0]?.name ?? ""));
  const append = `${into} (${names(content)}) SELECT ${content.map((column) => cellOf("t", column))} FROM ${theirRow}`;
  work.counts.inserted += forEachRow(db, plan, "op = 'append'", append, reportPlanned(work));
}

export function deleteByValue({ sides, conflicts, counts }: Applying): void {
  const { db, ours, temp } = sides;
  const row = `${ours.ref} AS o WHERE o.${ours.rowid} = (SELECT id FROM temp.${temp}_remove WHERE rowid = ?1)`;
  counts.deleted += forEachRow(db, `temp.${temp}_remove`, "1", `DELETE FROM ${row}`, (id, error) => {
    const cells = sides.columns.map((column) => cellOf("o", column));
    conflicts.addUnkeyed(sides, "ours", cells, row.replace(/\?1\)$/, `${id})`), errorMessage(error));
  });
}

export function insertByValue({ sides, conflicts, counts }: Applying): void {
  const { db, ours, columns, temp } = sides;
  const [add, values] = [`temp.${temp}_add`, columns.map((_, at) => `v${at}`)];
  const sql = `WITH RECURSIVE copy (n) AS (SELECT copies FROM ${add} WHERE rowid = ?1 UNION ALL SELECT n - 1 FROM copy WHERE n > 1)
    INSERT OR ABORT INTO ${ours.ref} (${names(columns)}) SELECT ${values} FROM copy, ${add} AS p WHERE p.rowid = ?1`;
  counts.inserted += selectNumber(db, `SELECT sum(copies) FROM ${add} WHERE copies > 0`);
  forEachRow(db, add, "copies > 0", sql, (id, error) => {
    conflicts.addUnkeyed(sides, "theirs", values, `${add} WHERE rowid = ${id}`, errorMessage(error));
  });
}
