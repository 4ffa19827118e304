// Foreign keys are off during a merge, so that no cascade deletes rows of ours. This finds the references that the
// merge leaves without a row. One that was broken before is not the merge's fault.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import { findColumn, haveSameKey, pragmaRows, readTable, type Table } from "../schema.ts";
import { allOf, anyOf, fold } from "../sql.ts";
import { type ConflictList, identifyingColumns } from "./conflicts.ts";
import type { TableMerge } from "./plan.ts";
import { type Catalog, exists, findTable, hasUnkeyedRows, matchKey, onPlan, sameCell, sameCells } from "./sides.ts";

/** A foreign key of ours. */
export interface Reference {
  child: Table;
  from: string[];
  parentName: string;
  /** Undefined if there is no such table. */
  parent: Table | undefined;
  to: string[];
}

interface ReferenceRow {
  id: number;
  table: string;
  from: string;
  to: string | null;
}

/** Those from or to a table whose folded name is in `touched`. */
export function readReferences(db: Connection, catalog: Catalog, touched: Set<string>): Reference[] {
  const tables = [...(catalog.get("main")?.values() ?? [])].filter(({ virtual }) => !virtual);
  return tables.flatMap(({ name }) => {
    const rows = pragmaRows<ReferenceRow>(db, "main", "foreign_key_list", name);
    return [...Map.groupBy(rows, ({ id }) => id).values()].flatMap((parts): Reference[] => {
      const parentName = parts[0]?.table ?? "";
      const child = (touched.has(fold(name)) || touched.has(fold(parentName))) && findTable(db, catalog, "main", name);
      const object = catalog.get("main")?.get(fold(parentName));
      if (!child || object?.virtual?.kind === "foreign") return [];
      const parent = object && readTable(db, object);
      const to = parts.map((part, at) => part.to ?? parent?.key[at]?.name ?? "");
      // SQLite lets a schema refer to columns that do not exist, and such a reference can't be checked.
      if (parent && !to.every((column) => findColumn(parent, column))) return [];
      return [{ child, from: parts.map(({ from }) => from), parentName, parent, to }];
    });
  });
}

export const describeReference = ({ child, from }: Reference): string => `${child.name} (${from.join(", ")})`;

/** SQL for: the child's row refers to the parent's. The parent's affinity and collation decide. */
export function refersTo({ from, to }: Reference, child: string, parent: string): string {
  return allOf(to.map((name, at) => `${cellOf(parent, { name })} = +${cellOf(child, { name: from[at] ?? "" })}`));
}

/** SQL for: `other`, another side's version of `table`, has the row `c` with the same values in `names`. */
export function hasSameRow(table: Table, other: Table, names: string[]): string {
  if (!names.every((name) => findColumn(other, name))) return "0";
  const shared = table.columns.filter(({ name }) => findColumn(other, name));
  const sameRow = haveSameKey(table, other)
    ? matchKey(other, "x", (name) => cellOf("c", { name }))
    : sameCells(shared, "x", "c");
  const same = allOf([sameRow, ...names.map((name) => sameCell("x", "c", { name }))]);
  return `EXISTS (SELECT 1 FROM ${other.ref} AS x WHERE ${same})`;
}

/** SQL for: the plan's row `p` is an update of one of these columns. */
export function updatesAny({ columns }: TableMerge, names: string[]): string {
  const positions = names.map((name) => columns.findIndex((column) => fold(column.name) === fold(name)));
  // A generated column is not among those that are written, and may change with any of them.
  const writes = positions.map((at) => (at < 0 ? "1" : `substr(p.writes, ${at + 1}, 1) = '1'`));
  return `(p.op = 'update' AND ${anyOf(writes)})`;
}

/**
 * Notes the present orphans, and returns a function that reports the new ones. `byTriggers` has the folded names of
 * the tables that may be written outside their plans.
 */
export function watchForeignKeys(
  db: Connection,
  references: Reference[],
  merged: Map<string, TableMerge>,
  byTriggers: Set<string>,
): (conflicts: ConflictList) => void {
  const checks = references.flatMap((reference, number) => {
    const temp = `temp.merge_orphans_${number}`;
    const isUnplanned = [reference.child.name, reference.parentName].some((name) => byTriggers.has(fold(name)));
    const suspects = isUnplanned ? [allRows(reference)] : findSuspects(db, reference, merged, temp);
    return suspects.length > 0 ? [watch(db, reference, suspects, temp)] : [];
  });
  return (conflicts) => {
    for (const check of checks) check(conflicts);
  };
}

const allRows = ({ child }: Reference): string => `${child.ref} AS c WHERE 1`;

/** The child's rows `c` that the plans may leave without a parent, so that a large table need not be read in full. */
function findSuspects(db: Connection, reference: Reference, merged: Map<string, TableMerge>, temp: string): string[] {
  const { child, from, parent, to } = reference;
  const [children, parents] = [child.name, reference.parentName].map((name) => merged.get(fold(name)));
  const suspects: string[] = [];
  if (parents) {
    if (hasUnkeyedRows(parents) && exists(db, `temp.${parents.temp}_remove`)) return [allRows(reference)];
    const losing = `temp.${parents.temp}_plan AS p WHERE p.op = 'delete' OR ${updatesAny(parents, to)}`;
    if (parents.keyed && exists(db, losing)) {
      const column = findColumn(child, from[0] ?? "");
      const isToRowid = parent?.keyIsRowid && to.length === 1 && fold(to[0] ?? "") === fold(parent.key[0]?.name ?? "");
      if (!isToRowid || column?.affinity !== "INTEGER") return [allRows(reference)];
      db.run(`CREATE TABLE ${temp}_lost AS SELECT k0 FROM ${losing}`);
      suspects.push(`${child.ref} AS c WHERE ${cellOf("c", column)} IN ${temp}_lost`);
    }
  }
  if (!children) return suspects;
  if (hasUnkeyedRows(children) && exists(db, `temp.${children.temp}_add WHERE copies > 0`)) return [allRows(reference)];
  const plan = `temp.${children.temp}_plan AS p`;
  const gaining = `(p.op NOT IN ('update', 'delete') OR ${updatesAny(children, from)})`;
  if (children.keyed && exists(db, `${plan} WHERE ${gaining}`)) {
    suspects.push(`${plan} CROSS JOIN ${child.ref} AS c ON ${onPlan(children, child, "c")} WHERE ${gaining}`);
  }
  return suspects;
}

function watch(
  db: Connection,
  reference: Reference,
  suspects: string[],
  temp: string,
): (conflicts: ConflictList) => void {
  const { child, parent, parentName } = reference;
  const own = reference.from.map((name) => cellOf("c", { name }));
  const hasParent = parent ? `EXISTS (SELECT 1 FROM ${parent.ref} AS x WHERE ${refersTo(reference, "c", "x")})` : "0";
  const identity = identifyingColumns(child).map((column) => cellOf("c", column));
  const selection = [...identity, ...own].map((value, at) => `+${value} COLLATE BINARY AS v${at}`);
  const isOrphan = allOf([...own.map((value) => `${value} IS NOT NULL`), `NOT ${hasParent}`]);
  const orphans = suspects.map((rows) => `SELECT ${selection} FROM ${rows} AND ${isOrphan}`).join(" UNION ALL ");
  db.run(`CREATE TABLE ${temp} AS ${orphans}`);
  const message = `FOREIGN KEY constraint failed: ${describeReference(reference)} has no row in ${parentName}`;
  return (conflicts) => {
    const query = `${orphans} EXCEPT SELECT * FROM ${temp}`;
    conflicts.addSelected(child, "ours", query, "constraint", message);
  };
}
