// Foreign keys are off during a merge, so that no cascade takes rows of ours along. This finds what that leaves
// broken. A reference that was broken before is not the merge's doing.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import { findColumn, pragmaRows, type Table } from "../schema.ts";
import { allOf, fold, selectColumn, selectNumber } from "../sql.ts";
import type { ConflictList } from "./conflicts.ts";
import { type Catalog, findTable } from "./sides.ts";

interface ReferenceRow {
  id: number;
  table: string;
  from: string;
  to: string | null;
}

/** Notes the present orphans around the `touched` tables, and returns a function that reports the new ones. */
export function watchForeignKeys(
  db: Connection,
  catalog: Catalog,
  touched: Set<string>,
): (conflicts: ConflictList, limit: number) => void {
  const checks: ((conflicts: ConflictList, limit: number) => void)[] = [];
  for (const [name, object] of catalog.get("main") ?? []) {
    if (object.virtual) continue;
    const references = Map.groupBy(
      pragmaRows<ReferenceRow>(db, "main", "foreign_key_list", object.name),
      ({ id }) => id,
    );
    for (const parts of references.values()) {
      const parentName = parts[0]?.table ?? "";
      const child = (touched.has(name) || touched.has(fold(parentName))) && findTable(db, catalog, "main", name);
      if (!child) continue;
      const parent = findTable(db, catalog, "main", parentName);
      // SQLite lets a schema refer to columns that do not exist, and such a reference can't be checked.
      if (parent && !parts.every(({ to }, at) => (to === null ? parent.key[at] : findColumn(parent, to)))) continue;
      checks.push(watch(db, child, parent, parts, `temp.merge_orphans_${checks.length}`));
    }
  }
  return (conflicts, limit) => {
    for (const check of checks) check(conflicts, limit);
  };
}

function watch(
  db: Connection,
  child: Table,
  parent: Table | undefined,
  parts: ReferenceRow[],
  temp: string,
): (conflicts: ConflictList, limit: number) => void {
  const own = parts.map(({ from }) => cellOf("c", { name: from }));
  // As in SQLite's own check, the parent's affinity and collation decide.
  const targets = parts.map(({ to }, at) => cellOf("p", { name: to ?? parent?.key[at]?.name ?? "" }));
  const hasParent = parent
    ? `EXISTS (SELECT 1 FROM ${parent.ref} AS p WHERE ${allOf(targets.map((target, at) => `${target} = +${own[at]}`))})`
    : "0";
  const keyed = child.key.length > 0;
  const identity = (keyed ? child.key : child.columns).map((column) => cellOf("c", column));
  const orphans = `SELECT ${[...identity, ...own].map((value, at) => `+${value} COLLATE BINARY AS v${at}`)}
    FROM ${child.ref} AS c WHERE ${allOf(own.map((value) => `${value} IS NOT NULL`))} AND NOT ${hasParent}`;
  db.run(`CREATE TABLE ${temp} AS ${orphans}`);

  const message = `FOREIGN KEY constraint failed: ${child.name} (${parts.map(({ from }) => from).join(", ")}) has no row in ${parts[0]?.table}`;
  const values = identity.map((_, at) => `v${at}`);
  return (conflicts, limit) => {
    db.run(`CREATE TABLE ${temp}_new AS ${orphans} EXCEPT SELECT * FROM ${temp}`);
    const ids = selectColumn<number>(db, `SELECT rowid FROM ${temp}_new LIMIT ${limit}`);
    for (const id of ids) {
      const from = `${temp}_new WHERE rowid = ${id}`;
      if (keyed) conflicts.addKeyed(child, "constraint", values, from, message);
      else conflicts.addUnkeyed({ ours: child, columns: child.columns }, "ours", values, from, message);
    }
    conflicts.skip(selectNumber(db, `SELECT count(*) FROM ${temp}_new`) - ids.length);
  };
}
