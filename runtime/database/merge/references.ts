// A foreign key can hold after a merge and still be wrong: the key that it names may belong to one row in the sandbox
// and to another in the real database. This finds the references that would come to mean another row.
import type { Connection } from "../connection.ts";
import { cellOf } from "../rows/pair.ts";
import { findColumn } from "../schema.ts";
import { allOf, fold, quote } from "../sql.ts";
import type { ConflictList } from "./conflicts.ts";
import { describeReference, hasSameRow, type Reference, refersTo, updatesAny } from "./foreign-keys.ts";
import { isDisplaced, isSeeded, joinMigration } from "./migrated.ts";
import type { TableMerge } from "./plan.ts";
import { isListed } from "./random-rows.ts";
import { findReusedIds } from "./reused-ids.ts";
import {
  type Catalog,
  exists,
  findTable,
  hasUnkeyedRows,
  joinOnPlan,
  onPlan,
  planKeys,
  present,
  readSides,
  type Sides,
  sameCell,
  sameCells,
  selectKey,
} from "./sides.ts";
import type { Trigger } from "./triggers.ts";

export interface ReferenceContext {
  db: Connection;
  catalog: Catalog;
  triggers: Trigger[];
  /** By folded name. */
  merged: Map<string, TableMerge>;
  /** The folded names of the tables into which the migrations inserted rows. */
  seeded: Set<string>;
  /** Likewise those that the sandbox changed, merged or not. */
  changed: Set<string>;
  onConflict: "ours" | "theirs" | undefined;
}

interface Link extends ReferenceContext {
  reference: Reference;
  parent: Sides;
  /** Whether the reference is to the primary key, and not to other UNIQUE columns. */
  isToKey: boolean;
}

const REASONS = {
  displaced: "the migrations gave the row another id in the real database",
  collision: "both sides inserted a row under that key, and the other side's is kept",
  reused: "one side seems to have deleted that row and given its id to a new one",
  moved: "one side gave that value to another row",
};
type Reason = keyof typeof REASONS;

function messageFor({ reference }: Link, reason: Reason): string {
  const problem = `${describeReference(reference)} would come to mean another row of ${reference.parentName}`;
  return `${problem}: ${REASONS[reason]}`;
}

/** Reports theirs' references at once, and returns a function that reports ours' after the rows are written. */
export function watchMeanings(context: ReferenceContext, references: Reference[], conflicts: ConflictList): () => void {
  const { db, catalog } = context;
  const later = references.flatMap((reference, number) => {
    const [theirs, ours] = (["theirs", "main"] as const).map((schema) =>
      findTable(db, catalog, schema, reference.parentName),
    );
    if (!theirs || !ours || ours.virtual) return [];
    const parent = readSides(db, catalog, theirs, ours, `merge_parent_${number}`);
    const to = reference.to.map(fold);
    const isShared = to.every((name) => [parent.base, theirs].every((table) => findColumn(table, name)));
    if (!parent.keyed || !isShared) return [];
    const isToKey = to.length === ours.key.length && ours.key.every(({ name }) => to.includes(fold(name)));
    const link = { ...context, reference, parent, isToKey };
    reportTheirReferences(link, conflicts);
    return watchOurReferences(link, conflicts);
  });
  return () => {
    for (const check of later) check();
  };
}

/**
 * Queries for the rows `c` of theirs that have a new reference. `is_written` is false if ours has that very row too.
 * A row that lost a conflict is left out.
 */
function newReferences({ reference }: Link, child: TableMerge): string[] {
  const { base, theirs, columns, temp } = child;
  const from = reference.from.map((name) => ({ name }));
  if (!from.every(({ name }) => findColumn(theirs, name) && findColumn(base, name))) return [];
  const queries: string[] = [];
  if (child.keyed) {
    const isWritten = `(p.op IS 'insert' OR ${updatesAny(child, reference.from)} IS 1)`;
    const isOld = allOf([present(base, "b"), ...from.map((column) => sameCell("t", "b", column))]);
    queries.push(
      `SELECT ${[...new Set([...theirs.key, ...from].map(({ name }) => fold(name)))].map((name) => `t.${quote(name)}`)},
         ${isWritten} AS "is written"
       FROM temp.${temp}_plan AS p CROSS JOIN ${theirs.ref} AS t ON ${onPlan(child, theirs, "t")}
       ${joinOnPlan(child, base, "b")}
       WHERE iif(p.conflict IS NULL, NOT ${isOld}, ${isWritten})`,
    );
  }
  const hasValues = from.every(({ name }) => columns.some((column) => fold(column.name) === fold(name)));
  if (hasUnkeyedRows(child) && hasValues) {
    const named = columns.map(({ name }, at) => `v${at} AS ${quote(name)}`);
    queries.push(`SELECT ${named}, copies > 0 AS "is written" FROM temp.${temp}_add WHERE copies > 0`);
  }
  return queries;
}

function reportTheirReferences(link: Link, conflicts: ConflictList): void {
  const { reference, parent, merged } = link;
  const child = merged.get(fold(reference.child.name));
  if (!child) return;
  for (const [reason, isOtherRow] of oursHasOtherRow(link)) {
    const joins = [
      joinOnPlan(parent, parent.base, "b"),
      joinOnPlan(parent, parent.theirs, "t"),
      joinOnPlan(parent, parent.ours, "o"),
      joinMigration(parent),
    ];
    const parentRow = `SELECT ${selectKey(parent, "t")} FROM ${parent.theirs.ref} AS t
      WHERE ${refersTo(reference, "c", "t")}`;
    for (const rows of newReferences(link, child)) {
      const from = `(${rows}) AS c
        WHERE EXISTS (SELECT 1 FROM (${parentRow}) AS p ${joins.join(" ")} WHERE ${isOtherRow})`;
      const shown = child.keyed ? child.ours : { ...child.ours, key: [], columns: child.columns };
      conflicts.addAll({ table: shown, side: "theirs", alias: "c", from }, "reference", messageFor(link, reason));
    }
  }
}

/** The ways in which ours may have another row where theirs has the parent `p`, each with SQL that tests for it. */
function oursHasOtherRow(link: Link): [Reason, string][] {
  const { db, reference, parent, merged, seeded, onConflict } = link;
  const { ours } = parent;
  if (!link.isToKey) {
    const heldByAnother = `EXISTS (SELECT 1 FROM ${ours.ref} AS x
      WHERE ${refersTo(reference, "c", "x")} AND NOT ${onPlan(parent, ours, "x")})`;
    return [["moved", allOf([refersTo(reference, "c", "b"), `NOT ${isSeeded(parent)}`, heldByAnother])]];
  }
  const ways: [Reason, string][] = [];
  // If ours has no row under the key, the foreign key check reports that instead.
  if (seeded.has(fold(parent.name))) ways.push(["displaced", `${present(ours, "o")} AND ${isDisplaced(parent)}`]);
  const plan = merged.get(fold(parent.name));
  // The parent is left out of the merge. If the base and theirs are alike in it, there is nothing to look for.
  if (!plan && link.changed.has(fold(parent.name))) {
    const bothInserted = `NOT ${present(parent.base, "b")} AND ${present(ours, "o")}`;
    ways.push(["collision", `${bothInserted} AND NOT ${sameCells(parent.columns, "t", "o")}`]);
  }
  const collided = plan && `temp.${plan.temp}_plan WHERE conflict IN ('key_collision', 'displaced')`;
  if (collided && onConflict === "ours" && exists(db, collided)) {
    const keys = planKeys(parent);
    ways.push([
      "collision",
      `c."is written" AND (${keys.map((key) => `p.${key}`)}) IN (SELECT ${keys} FROM ${collided})`,
    ]);
  }
  const reused = findReusedIds(link, "ours");
  if (reused) ways.push(["reused", `p.k0 IN ${reused}`]);
  return ways;
}

/** Queries for the keys under which ours is about to get another row, or whose row is about to take over a value. */
function keysTakenByTheirs(link: Link, plan: TableMerge): [Reason, string][] {
  const { reference, parent, onConflict } = link;
  const { theirs, ours } = parent;
  const keys = `SELECT ${planKeys(parent)} FROM temp.${plan.temp}_plan AS p`;
  if (!link.isToKey) {
    const sameValue = allOf(reference.to.map((name) => `${cellOf("o", { name })} = ${cellOf("t", { name })}`));
    const isCopy = isListed(plan, plan.changes, "replaced", "o");
    const moved = `${keys} CROSS JOIN ${theirs.ref} AS t ON ${onPlan(parent, theirs, "t")}
      WHERE (p.op = 'insert' OR ${updatesAny(plan, reference.to)}) AND EXISTS (
        SELECT 1 FROM ${ours.ref} AS o WHERE ${sameValue} AND NOT ${onPlan(parent, ours, "o")} AND NOT ${isCopy})`;
    return [["moved", moved]];
  }
  const ways: [Reason, string][] = [];
  if (onConflict === "theirs") ways.push(["collision", `${keys} WHERE conflict = 'key_collision'`]);
  const reused = findReusedIds(link, "theirs");
  if (reused) ways.push(["reused", `${keys} WHERE op = 'update' AND k0 IN ${reused}`]);
  return ways;
}

function watchOurReferences(link: Link, conflicts: ConflictList): (() => void)[] {
  const { db, catalog, reference, parent } = link;
  const plan = link.merged.get(fold(parent.name));
  if (!plan) return [];
  const { child } = reference;
  const theirChild = findTable(db, catalog, "theirs", child.name);
  const sharedWithTheirs = theirChild ? hasSameRow(child, theirChild, reference.from) : "0";
  return keysTakenByTheirs(link, plan).flatMap(([reason, query]) => {
    const taken = `temp.${parent.temp}_${reason}`;
    db.run(`CREATE TABLE ${taken} AS ${query}`);
    if (!exists(db, taken)) return [];
    const from = `${child.ref} AS c
      WHERE EXISTS (SELECT 1 FROM ${parent.ours.ref} AS o WHERE ${refersTo(reference, "c", "o")}
      AND (${parent.ours.key.map((part) => cellOf("o", part))}) IN ${taken}) AND NOT ${sharedWithTheirs}`;
    return [
      (): void =>
        conflicts.addAll({ table: child, side: "ours", alias: "c", from }, "reference", messageFor(link, reason)),
    ];
  });
}
