// Whether the values that a column lost are now somewhere else. Equal values alone prove little, as any two flags
// show, so each value must still belong to its row. And only a place that the change wrote to counts.
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, pragmaRows, type Table } from "../schema.ts";
import { allOf, fold } from "../sql.ts";
import { joined, type Link, type Pairing } from "./pairing.ts";
import { survivesInPieces } from "./pieces.ts";
import { aggregate, alike, constantDefault, exists, untyped, type Versions } from "./versions.ts";

export interface Search {
  versions: Versions;
  pairing: Pairing;
  column: Column;
}

/** The columns of the same table that are new or were written. */
function writtenColumns({ pairing: { old, now, link, written }, column }: Search): Column[] {
  const isWritten = (other: Column): boolean =>
    !findColumn(old, other.name) || (link !== undefined && written.some((pair) => pair.now === other));
  const position = old.columns.indexOf(column);
  // A renamed column keeps its place, so that one is tried first.
  return [...new Set([...now.columns.slice(position, position + 1), ...now.columns])].filter(
    (other) => isWritten(other) && fold(other.name) !== fold(column.name),
  );
}

/** SQL for the paired rows that lost their value. */
function lostRows({ pairing, column }: Search, link: Link): string {
  const [value, kept] = [cellOf("b", column), findColumn(pairing.now, column.name)];
  const isLost = kept ? `NOT ${alike(value, cellOf("a", kept))}` : "1";
  return `${joined(pairing, link)} WHERE ${value} IS NOT NULL AND ${isLost}`;
}

/** The column of the same table that holds them. Each of `taken` already stands for another. */
export function findInSameTable(search: Search, taken: Set<Column>): Column | undefined {
  const { versions, pairing, column } = search;
  const { link } = pairing;
  const candidates = writtenColumns(search).filter((other) => !taken.has(other));
  if (!link) return candidates.find((other) => holdsAsMany(search, pairing.now, other));
  const value = cellOf("b", column);
  return candidates.find((other) => {
    const there = cellOf("a", other);
    if (exists(versions.db, `SELECT 1 FROM ${lostRows(search, link)} AND NOT ${alike(value, there)}`)) return false;
    // A new column with a default may match by coincidence. It then also has that value where the old one had none.
    const anyValue = `(SELECT ${value} FROM ${lostRows(search, link)} LIMIT 1)`;
    const rows = `SELECT 1 FROM ${joined(pairing, link)}`;
    const isConstant = !exists(versions.db, `${rows} WHERE NOT ${alike(there, anyValue)}`);
    return !isConstant || !exists(versions.db, `${rows} WHERE NOT ${alike(value, there)}`);
  });
}

/** Whether they were split over columns of their row, joined with others, or moved to another table. */
export function isKeptElsewhere(search: Search): boolean {
  const { versions, pairing, column } = search;
  const { link } = pairing;
  if (link && survivesInPieces(versions.db, lostRows(search, link), column, filledColumns(search))) return true;
  const others = [...versions.now.values()].filter((table) => table !== pairing.now && versions.isWritten(table));
  return others.some((table) =>
    columnsThatGained(search, table).some((other) =>
      link && pairing.old.key.length > 0 ? isLinked(search, link, table, other) : holdsAsMany(search, table, other),
    ),
  );
}

/** Without those that hold nothing but their default, whose words were not taken from anywhere. */
function filledColumns(search: Search): Column[] {
  const { versions, pairing } = search;
  return writtenColumns(search).filter((column) => {
    const constant = constantDefault(column);
    if (constant === undefined) return true;
    return exists(
      versions.db,
      `SELECT 1 FROM ${pairing.now.ref} AS a WHERE NOT ${alike(cellOf("a", column), constant)}`,
    );
  });
}

/** The columns of `table` in which one of the lost values appears more often than it did. */
function columnsThatGained(search: Search, table: Table): Column[] {
  const { versions, pairing, column } = search;
  const value = cellOf("b", column);
  const rows = pairing.link ? lostRows(search, pairing.link) : `${pairing.old.ref} AS b WHERE ${value} IS NOT NULL`;
  const sample = `(SELECT ${untyped(value)} AS sample FROM ${rows} LIMIT 1) AS s`;
  const countIn = (version: Table | undefined): Map<Column | undefined, number> => {
    const columns = version?.columns.filter(({ generated }) => !generated) ?? [];
    const counts = aggregate(
      versions.db,
      `${sample} CROSS JOIN ${version?.ref} AS t NOT INDEXED`,
      columns,
      (other) => ({
        rows: `total(${untyped(cellOf("t", other))} = s.sample)`,
      }),
    );
    return new Map(columns.map((other, index) => [other, counts[index]?.rows ?? 0]));
  };
  const origin = versions.originOf(table);
  const [earlier, later] = [countIn(origin?.table), countIn(table)];
  return table.columns.filter((other) => (later.get(other) ?? 0) > (earlier.get(origin?.column(other.name)) ?? 0));
}

/** Whether `table` has each value beside its row's key, or in a row that its row refers to. */
function isLinked(search: Search, link: Link, table: Table, holder: Column): boolean {
  const { versions, pairing, column } = search;
  const lost = `SELECT ${[...link.newKey, cellOf("b", column)].map(untyped)} FROM ${lostRows(search, link)}`;
  const holdsAll = (key: string[], from: string): boolean =>
    !exists(versions.db, `${lost} EXCEPT SELECT ${[...key, cellOf("t", holder)].map(untyped)} FROM ${from}`);
  return (
    keysLeadingBack(search, table, holder).some((key) => holdsAll(key, `${table.ref} AS t`)) ||
    referencesTo(search, table).some((on) =>
      holdsAll(link.newKey, `${pairing.now.ref} AS a JOIN ${table.ref} AS t ON ${on}`),
    )
  );
}

/** The columns of `table` that may hold the key of the row that a value came from. */
function keysLeadingBack({ pairing: { old } }: Search, table: Table, holder: Column): string[][] {
  if (old.key.length === 1)
    return table.columns.filter((other) => other !== holder).map((other) => [cellOf("t", other)]);
  return old.key.every(({ name }) => findColumn(table, name)) ? [old.key.map((part) => cellOf("t", part))] : [];
}

/** The conditions by which a row may refer to `table`: a foreign key, or a written column that holds its key. */
function referencesTo(search: Search, table: Table): string[] {
  type Reference = { id: number; seq: number; table: string; from: string; to: string | null };
  const declared = pragmaRows<Reference>(search.versions.db, "main", "foreign_key_list", search.pairing.now.name);
  const toTable = declared.filter((reference) => fold(reference.table) === fold(table.name));
  const equal = (from: string, to = ""): string => `${cellOf("t", { name: to })} = ${cellOf("a", { name: from })}`;
  const foreignKeys = [...Map.groupBy(toTable, ({ id }) => id).values()].map((parts) =>
    allOf(parts.map(({ from, to, seq }) => equal(from, to ?? table.key[seq]?.name))),
  );
  const undeclared = table.key.length === 1 ? writtenColumns(search) : [];
  return [...foreignKeys, ...undeclared.map(({ name }) => equal(name, table.key[0]?.name))];
}

/** Where rows can't be paired, all that can be asked is that each value is there as often as it was. */
export function holdsAsMany({ versions, pairing, column }: Search, table: Table, holder: Column): boolean {
  const weighted = (from: Table, source: Column, weight: number): string =>
    `SELECT ${untyped(cellOf("t", source))} AS value, ${weight} AS weight FROM ${from.ref} AS t NOT INDEXED`;
  const both = `${weighted(pairing.old, column, -1)} UNION ALL ${weighted(table, holder, 1)}`;
  // A column of ids holds most small numbers by coincidence, so it must hold nothing else.
  const isIds = table.keyIsRowid && table.key[0]?.name === holder.name && fold(holder.name) !== fold(column.name);
  const isOff = isIds ? "sum(weight) != 0" : "sum(weight) < 0";
  return !exists(versions.db, `SELECT 1 FROM (${both}) WHERE value IS NOT NULL GROUP BY value HAVING ${isOff}`);
}
