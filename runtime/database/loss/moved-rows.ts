// Whether rows that a table lost are still there, in other tables or under other keys. Rows are then known by their values.
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, pragmaRows, type Table } from "../schema.ts";
import { fold, selectNumber } from "../sql.ts";
import type { Pairing } from "./pairing.ts";
import { aggregate, BEFORE, untyped, type Versions } from "./versions.ts";

/** Some rows, each as the values of `columns`. They are `wanted`, or they add to or take from the supply. */
interface Part {
  table: Table;
  columns: Column[];
  role: "wanted" | "later" | "earlier";
  /** Follows the table, which is `b`, in the FROM clause. */
  only?: string;
}

/** How many of the wanted rows the later parts have not gained over the earlier ones. */
function countUnmatched({ db }: Versions, parts: Part[]): number {
  const selects = parts.map(({ table, columns, role, only = "" }) => {
    const cells = columns.map((column, index) => `${untyped(cellOf("b", column))} AS c${index}`);
    const supply = { wanted: 0, later: 1, earlier: -1 }[role];
    return `SELECT ${cells}, ${Number(role === "wanted")} AS wanted, ${supply} AS supply FROM ${table.ref} AS b ${only}`;
  });
  const groups = parts[0]?.columns.map((_, index) => `c${index}`);
  const shortfall = "max(0, sum(wanted) - max(0, sum(supply)))";
  const query = `SELECT ${shortfall} AS short FROM (${selects.join(" UNION ALL ")}) GROUP BY ${groups}`;
  return selectNumber(db, `SELECT total(short) FROM (${query})`);
}

export function columnsWithValues({ db }: Versions, table: Table): Column[] {
  const stored = table.columns.filter(({ generated }) => !generated);
  const counts = aggregate(db, `${table.ref} AS b NOT INDEXED`, stored, (column) => ({
    values: `count(${cellOf("b", column)})`,
  }));
  return stored.filter((_, index) => counts[index]?.values);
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
  const filled = columnsWithValues(versions, old);
  // A row that joins another table gets a new number there.
  const columns = old.keyIsRowid && filled.length > 1 ? filled.filter((column) => !isKey(old, column)) : filled;
  const holders = others.filter((table) => namesakes(table, columns));
  if (holders.length === 0 || columns.length === 0) return undefined;
  const part = (table: Table | undefined, role: Part["role"]): Part[] => {
    const own = namesakes(table, columns);
    return table && own ? [{ table, columns: own, role }] : [];
  };
  const link = pairing?.link;
  const only = link ? `LEFT JOIN ${pairing.now.ref} AS a ON ${link.on} WHERE ${link.newKey[0]} IS NULL` : "";
  const unmatched = countUnmatched(versions, [
    { table: old, columns, role: "wanted", only },
    ...(link ? [] : part(pairing?.now, "later")),
    ...holders.flatMap((table) => [...part(table, "later"), ...part(versions.old.get(fold(table.name)), "earlier")]),
  ]);
  return { unmatched, holders: holders.map(({ name }) => name) };
}

/** Whether every row is still in the table, if one leaves aside keys, and the references that change with them. */
export function hasOnlyNewKeys(versions: Versions, { old, now, kept }: Pairing): boolean {
  const references = pragmaRows<{ from: string }>(versions.db, BEFORE, "foreign_key_list", old.name);
  const isReference = ({ old: column, now: later }: Pairing["kept"][number]): boolean =>
    column.affinity !== later.affinity && references.some(({ from }) => fold(from) === fold(column.name));
  const filled = columnsWithValues(versions, old);
  const content = kept.filter((pair) => filled.includes(pair.old) && !isKey(old, pair.old) && !isReference(pair));
  if (content.length === 0) return kept.some(isReference);
  const parts: Part[] = [
    { table: old, columns: content.map((pair) => pair.old), role: "wanted" },
    { table: now, columns: content.map((pair) => pair.now), role: "later" },
  ];
  return countUnmatched(versions, parts) === 0;
}
