// Whether rows that a table lost are still there, in other tables or under other keys. Rows are then known by their values.
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, pragmaRows, type Table } from "../schema.ts";
import { fold, selectNumber } from "../sql.ts";
import type { Pairing } from "./pairing.ts";
import { aggregate, BEFORE, untyped, type Versions } from "./versions.ts";

/** Rows, as the values of `columns`: the `wanted` ones to look for, or those of a table `earlier` or `later`. */
interface Part {
  table: Table;
  columns: Column[];
  role: "wanted" | "later" | "earlier";
  /** A FROM clause for only some of the table's rows, and their alias in it. */
  only?: { from: string; alias: string } | undefined;
}

/** How many of the wanted rows the later parts have not gained over the earlier ones. */
function countUnmatched({ db }: Versions, parts: Part[]): number {
  const selects = parts.map(({ table, columns, role, only }) => {
    const { from, alias } = only ?? { from: `${table.ref} AS b`, alias: "b" };
    const cells = columns.map((column, index) => `${untyped(cellOf(alias, column))} AS c${index}`);
    const supply = { wanted: 0, later: 1, earlier: -1 }[role];
    return `SELECT ${cells}, ${Number(role === "wanted")} AS wanted, ${supply} AS supply FROM ${from}`;
  });
  const groups = parts[0]?.columns.map((_, index) => `c${index}`);
  const shortfall = "max(0, sum(wanted) - max(0, sum(supply)))";
  const query = `SELECT ${shortfall} AS short FROM (${selects.join(" UNION ALL ")}) GROUP BY ${groups}`;
  return selectNumber(db, `SELECT total(short) FROM (${query})`);
}

const FIRST_ROWS = 100;

function filledAmong({ db }: Versions, rows: string, columns: Column[]): Column[] {
  const stored = columns.filter(({ generated }) => !generated);
  const counts = aggregate(db, rows, stored, (column) => ({ values: `count(${cellOf("b", column)})` }));
  return stored.filter((_, index) => counts[index]?.values);
}

/** Some of `columnsWithValues`, and usually all, without reading the whole table. */
const filledInFirstRows = (versions: Versions, table: Table): Column[] =>
  filledAmong(versions, `(SELECT * FROM ${table.ref} NOT INDEXED LIMIT ${FIRST_ROWS}) AS b`, table.columns);

export function columnsWithValues(versions: Versions, table: Table): Column[] {
  const early = filledInFirstRows(versions, table);
  const others = table.columns.filter((column) => !early.includes(column));
  const filled = new Set([...early, ...filledAmong(versions, `${table.ref} AS b NOT INDEXED`, others)]);
  return table.columns.filter((column) => filled.has(column));
}

export const isKey = ({ key }: Table, column: Column): boolean => key.some(({ name }) => name === column.name);

/** The columns of `table` with the names of `columns`, if it has them all. */
function namesakes(table: Table | undefined, columns: Column[]): Column[] | undefined {
  const found = columns.map(({ name }) => table && findColumn(table, name));
  return found.every((column) => column !== undefined) ? found : undefined;
}

/** Of the rows that `old` lost, how many no other table gained. Without a pairing, it lost them all. */
export function findInOtherTables(
  versions: Versions,
  old: Table,
  pairing: Pairing | undefined,
): { unmatched: number; holders: string[] } | undefined {
  const others = [...versions.now.values()].filter((table) => table !== pairing?.now && versions.isWritten(table));
  if (others.length === 0) return undefined;
  const needed = filledInFirstRows(versions, old).filter((column) => !isKey(old, column));
  if (!others.some((table) => namesakes(table, needed))) return undefined;
  const filled = columnsWithValues(versions, old);
  // A row that joins another table gets a new number there.
  const columns = old.keyIsRowid && filled.length > 1 ? filled.filter((column) => !isKey(old, column)) : filled;
  const holders = others.filter((table) => namesakes(table, columns));
  if (holders.length === 0 || columns.length === 0) return undefined;
  const later = (table: Table | undefined): Part[] => {
    const own = namesakes(table, columns);
    return table && own ? [{ table, columns: own, role: "later" }] : [];
  };
  const earlier = (table: Table): Part[] => {
    const origin = versions.originOf(table);
    const own = columns.map(({ name }) => origin?.column(name));
    return origin && own.every((column) => column !== undefined)
      ? [{ table: origin.table, columns: own, role: "earlier" }]
      : [];
  };
  const link = pairing?.link;
  const rows = pairing?.suspects?.b ?? `${old.ref} AS b`;
  const gone = link && `${rows} LEFT JOIN ${pairing.now.ref} AS a ON ${link.on} WHERE ${link.newKey[0]} IS NULL`;
  const only = gone ? { from: gone, alias: "b" } : undefined;
  const unmatched = countUnmatched(versions, [
    { table: old, columns, role: "wanted", only },
    ...(link ? [] : later(pairing?.now)),
    ...holders.flatMap((table) => [...later(table), ...earlier(table)]),
  ]);
  const hasGrown = (table: Table): boolean => {
    const origin = versions.originOf(table);
    return !origin || versions.countRows(table) > versions.countRows(origin.table);
  };
  // A table that only may have been written is not where the rows went.
  const named = holders.some(hasGrown) ? holders.filter(hasGrown) : holders;
  return { unmatched, holders: named.map(({ name }) => name) };
}

/** Whether every row is still in the table, if one leaves aside keys, and the references that change with them. */
export function hasOnlyNewKeys(versions: Versions, { old, now, kept, suspects }: Pairing): boolean {
  const references = pragmaRows<{ from: string }>(versions.db, BEFORE, "foreign_key_list", old.name);
  const isReference = ({ old: column, now: later }: Pairing["kept"][number]): boolean =>
    column.affinity !== later.affinity && references.some(({ from }) => fold(from) === fold(column.name));
  const contentAmong = (filled: Column[]): Pairing["kept"] =>
    kept.filter((pair) => filled.includes(pair.old) && !isKey(old, pair.old) && !isReference(pair));
  const only = (alias: "a" | "b"): Part["only"] => suspects && { from: suspects[alias], alias };
  const areAllThere = (content: Pairing["kept"]): boolean =>
    countUnmatched(versions, [
      { table: old, columns: content.map((pair) => pair.old), role: "wanted", only: only("b") },
      { table: now, columns: content.map((pair) => pair.now), role: "later", only: only("a") },
    ]) === 0;
  // A row with no match on some columns has none on all of them, and this check avoids reading the whole table.
  const some = suspects ? contentAmong(filledInFirstRows(versions, old)) : [];
  if (some.length > 0 && !areAllThere(some)) return false;
  const content = contentAmong(columnsWithValues(versions, old));
  return content.length === 0 ? kept.some(isReference) : areAllThere(content);
}
