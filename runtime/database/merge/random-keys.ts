// Where the migrations made random ids, the merge keeps one side's and drops the other's. Some row may still
// hold a dropped id, as when a migration gave each user the id of a new default team. A foreign key is made to follow
// the row. Any other column that still holds such an id is a conflict.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import { findColumn } from "../schema.ts";
import { anyOf, fold, quote, runOne } from "../sql.ts";
import type { ConflictList } from "./conflicts.ts";
import { type Reference, updatesAny } from "./foreign-keys.ts";
import { isRandomCell } from "./migrated.ts";
import type { TableMerge } from "./plan.ts";
import { replacedKeys } from "./random-rows.ts";
import { type Catalog, exists, findTable, joinOnPlan } from "./sides.ts";

/** The temporary table `list (old, new)` has the values that a column loses. `new` is NULL if it is not known. */
export interface DroppedValues {
  table: string;
  column: string;
  list: string;
}

/** Must run before the plans are carried out. */
export function listDroppedValues(table: TableMerge): DroppedValues[] {
  const { db, base, second, theirs, ours, columns, changes, temp } = table;
  const joins = (
    [
      [base, "b"],
      [second, "s"],
      [theirs, "t"],
      [ours, "o"],
    ] as const
  ).map(([side, alias]) => joinOnPlan(table, side, alias));
  const queries = columns
    .filter((_, at) => changes.random[at])
    .map((column) => {
      const [own, their, isWritten] = [cellOf("o", column), cellOf("t", column), updatesAny(table, [column.name])];
      const query = `SELECT iif(${isWritten}, ${own}, ${their}) AS old, iif(${isWritten}, ${their}, ${own})
        FROM temp.${temp}_plan AS p ${joins.join(" ")}
        WHERE ${isRandomCell(table, column)} AND ${own} <> ${their} AND p.conflict IS NOT 'displaced'`;
      return { column: column.name, query };
    });
  const keys = replacedKeys(table, changes);
  if (keys) queries.push({ column: ours.key[0]?.name ?? "", query: keys });
  return queries.map(({ column, query }, number) => {
    const list = `temp.${temp}_dropped_${number}`;
    db.run(`CREATE TABLE ${list} (old PRIMARY KEY, new) WITHOUT ROWID; INSERT OR IGNORE INTO ${list} ${query}`);
    return { table: table.name, column, list };
  });
}

/** The foreign keys of one column that refer to a column with dropped values, each with those values. */
export function findFollowers(references: Reference[], dropped: DroppedValues[]): [Reference, DroppedValues][] {
  return references.flatMap((reference) => {
    const isTarget = ({ table, column }: DroppedValues): boolean =>
      fold(table) === fold(reference.parentName) && fold(reference.to.join()) === fold(column);
    return dropped.filter(isTarget).map((values): [Reference, DroppedValues] => [reference, values]);
  });
}

export function followDroppedValues(
  db: Connection,
  { child, from, parent }: Reference,
  { column, list }: DroppedValues,
): void {
  const own = cellOf("c", { name: from[0] ?? "" });
  const stillThere = `EXISTS (SELECT 1 FROM ${parent?.ref} AS x WHERE x.${quote(column)} = +${own})`;
  // A row that this would make a duplicate is left as it is, and the check of foreign keys reports it.
  runOne(
    db,
    `UPDATE OR IGNORE ${child.ref} AS c SET ${quote(from[0] ?? "")} = d.new FROM ${list} AS d
     WHERE d.old = +${own} AND d.new IS NOT NULL AND NOT ${stillThere}`,
  );
}

/** A short value or a time may be in another column by coincidence. */
const IS_DISTINCTIVE = `CASE typeof(old) WHEN 'integer' THEN old NOT BETWEEN -1e16 AND 1e16
  WHEN 'blob' THEN length(old) >= 4
  WHEN 'text' THEN length(old) >= 8 AND julianday(old) IS NULL END`;

/** `tables` are those that can hold a dropped value: the migrations wrote random values to them, or the merge rows. */
export function reportDroppedValues(
  db: Connection,
  catalog: Catalog,
  { table, column, list }: DroppedValues,
  tables: Set<string>,
  conflicts: ConflictList,
): void {
  const source = findTable(db, catalog, "main", table);
  if (!source || !findColumn(source, column)) return;
  const gone = `${list}_gone`;
  db.run(
    `CREATE TABLE ${gone} (old PRIMARY KEY) WITHOUT ROWID;
     INSERT INTO ${gone} SELECT old FROM ${list} WHERE ${IS_DISTINCTIVE}
     EXCEPT SELECT +${quote(column)} FROM ${source.ref}`,
  );
  if (!exists(db, gone)) return;
  const message = `This row holds one side's random value of ${table}.${column}, and the other side's is kept`;
  for (const name of tables) {
    const holder = findTable(db, catalog, "main", name);
    if (!holder || holder.virtual) continue;
    const from = `${holder.ref} AS c WHERE ${anyOf(holder.columns.map((own) => `+${cellOf("c", own)} IN ${gone}`))}`;
    conflicts.addAll({ table: holder, side: "ours", alias: "c", from }, "reference", message);
  }
}
