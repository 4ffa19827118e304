// A migration ran three times, on base, theirs and ours. What it wrote at random, or from the clock, differs on
// each side without anyone having edited it. Theirs' version is kept, since the sandbox's rows may refer to it.
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, type Table } from "../schema.ts";
import { allOf, quote, runOne, selectNumber } from "../sql.ts";
import { joinOnPlan, present, type Sides, sameCell, sameKeyAs, wholeKey } from "./sides.ts";

export interface MigrationTrace {
  /** Joins the rows from before the migrations to the plan. */
  joins: string;
  /** SQL for: base and ours have this cell from the migration, and not from an edit. */
  wrote(column: Column): string;
  /** SQL for: the migration gave its row a key that ours had already given to another. */
  tookUsedKey: string;
}

/** Needs the table `<temp>_changed`. */
export function traceMigration(sides: Sides): MigrationTrace {
  if (!sides.unmigrated) return { joins: "", wrote: () => "0", tookUsedKey: "0" };
  const { base, ours } = sides.unmigrated;
  const [inBase, inOurs] = [base ? present(sides, "ob") : "0", ours ? present(sides, "oo") : "0"];
  const written = (column: Column): string => {
    const [baseHad, oursHad] = [base, ours].map((table) => table && findColumn(table, column.name));
    const rewritten =
      baseHad && oursHad ? `${sameCell("ob", "oo", column)} AND NOT ${sameCell("ob", "b", column)}` : "0";
    const backfilled = baseHad || oursHad ? rewritten : `${cellOf("b", column)} IS NOT NULL`;
    return `(${inBase} = ${inOurs} AND (NOT ${inBase} OR (${backfilled})))`;
  };
  const random = sides.columns.filter((column) => isRandom(sides, column, written(column)));
  const joins = [base && joinOnPlan(sides, base, "ob"), ours && joinOnPlan(sides, ours, "oo")].join(" ");
  const wrote = (column: Column): string => (random.includes(column) ? written(column) : "0");
  return { joins, wrote, tookUsedKey: `(${inOurs} AND NOT ${inBase})` };
}

/**
 * Whether the migration gave another result on each side, in every row that ours had left as it was. A column that
 * it only renamed or derived fails this, so an edit that it carried along is never taken for chance.
 */
function isRandom(sides: Sides, column: Column, written: string): boolean {
  const { db, base, theirs, ours, unmigrated, temp } = sides;
  const join = (how: string, table: Table | undefined, alias: string): string =>
    table ? `${how} JOIN ${table.ref} AS ${alias} ON ${sameKeyAs(table, alias, "b")}` : "";
  const others = [
    join("CROSS", theirs, "t"),
    join("CROSS", ours, "o"),
    join("LEFT", unmigrated?.base, "ob"),
    join("LEFT", unmigrated?.ours, "oo"),
  ];
  const oldColumns = unmigrated?.base?.columns.filter(
    ({ name }) => unmigrated.ours && findColumn(unmigrated.ours, name),
  );
  const unedited = allOf((oldColumns ?? []).map((old) => sameCell("ob", "oo", old)));
  const exists = (from: string, condition: string): boolean =>
    selectNumber(
      db,
      `SELECT EXISTS (SELECT 1 FROM ${from} ${others.join(" ")} WHERE ${written} AND ${unedited} AND ${condition})`,
    ) > 0;
  const agrees = `(${sameCell("t", "b", column)} OR ${sameCell("o", "b", column)})`;
  return (
    exists(`temp.${temp}_changed AS p ${joinOnPlan(sides, base, "b")}`, `NOT ${agrees}`) &&
    !exists(`${base.ref} AS b`, agrees)
  );
}

/**
 * Where the migration inserted rows under random keys, theirs' copies arrive as inserts. This plans the deletion of
 * ours' copies: those that agree with a copy in the base on each column that is not random. False if they can't be told.
 */
export function planRandomRows(sides: Sides): boolean {
  const { db, base, theirs, ours, unmigrated, columns, temp } = sides;
  if (!unmigrated) return true;
  const collect = (name: string, table: Table, others: (Table | undefined)[]): number => {
    const absent = others.flatMap((other) =>
      other ? `NOT EXISTS (SELECT 1 FROM ${other.ref} AS y WHERE ${sameKeyAs(other, "y", "x")})` : [],
    );
    const cells = columns.map((column) => `+${cellOf("x", column)} COLLATE BINARY AS ${quote(column.name)}`);
    db.run(
      `CREATE TABLE ${name} AS SELECT ${cells} FROM ${table.ref} AS x WHERE ${allOf([wholeKey(sides, "x"), ...absent])}`,
    );
    return selectNumber(db, `SELECT count(*) FROM ${name}`);
  };
  const [inBase, inOurs] = [`temp.${temp}_base_copies`, `temp.${temp}_our_copies`];
  const expected = collect(inBase, base, [unmigrated.base, theirs, ours]);
  if (expected === 0 || collect(inOurs, ours, [unmigrated.ours, base, theirs]) === 0) return true;
  // Keys that survive on another side were not random: the missing rows were then simply deleted.
  const inserted = collect(`temp.${temp}_inserted`, base, [unmigrated.base]);
  if (inserted > expected || collect(`temp.${temp}_their_copies`, theirs, [unmigrated.base, base]) === 0) return false;
  const common = (names: string): string => `SELECT ${names} FROM ${inOurs} INTERSECT SELECT ${names} FROM ${inBase}`;
  const stable = columns.filter(({ name }) => selectNumber(db, `SELECT count(*) FROM (${common(quote(name))})`) > 0);
  db.run(
    `CREATE INDEX ${inBase}_index ON ${temp}_base_copies (${(stable.length ? stable : columns).map(({ name }) => quote(name))})`,
  );
  const agree = allOf(stable.map((column) => `${cellOf("b", column)} IS ${cellOf("o", column)}`));
  const copies = `FROM ${inOurs} AS o WHERE EXISTS (SELECT 1 FROM ${inBase} AS b WHERE ${agree})`;
  const found = selectNumber(db, `SELECT count(*) ${copies}`);
  if (found === 0 || found > expected) return false;
  runOne(
    db,
    `INSERT INTO temp.${temp}_plan SELECT ${ours.key.map((part) => cellOf("o", part))}, 'delete', NULL, '', '' ${copies}`,
  );
  return true;
}
