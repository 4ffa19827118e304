// Pairs each row of a table with what became of it, and finds in one pass which rows are gone and which columns differ.
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, type Table } from "../schema.ts";
import { allOf, anyOf, fold, quote, selectNumber } from "../sql.ts";
import {
  aggregate,
  alike,
  countWhere,
  type MeasuredEdits,
  type Suspects,
  type Versions,
  wasOnlyExtended,
} from "./versions.ts";

/** A column of the old table, and the one with its name in the new. */
export interface Kept {
  old: Column;
  now: Column;
}

export interface Link {
  /** The condition that joins `b` to `a`. */
  on: string;
  /** The key on each side, as SQL. */
  oldKey: string[];
  newKey: string[];
  /** Key columns that have another name now. */
  renamed: Kept[];
}

export interface Pairing {
  old: Table;
  now: Table;
  kept: Kept[];
  /** Undefined if rows can't be paired. Columns are then compared by their totals. */
  link: Link | undefined;
  /** Old rows whose key is gone. */
  missing: number;
  /** The kept columns that differ in some paired row, and those among them where a value was changed or cleared. */
  written: Kept[];
  changed: Kept[];
  /** Set if only these rows can differ. */
  suspects?: Suspects | undefined;
  measured?: MeasuredEdits | undefined;
}

const BUILT_IN_COLLATIONS = ["binary", "nocase", "rtrim"];

/** The paired rows, for a FROM clause. */
export const joined = ({ old, now }: Pairing, { on }: Link): string =>
  `${old.ref} AS b NOT INDEXED CROSS JOIN ${now.ref} AS a ON ${on}`;

/** The same, without rows that are known to be unchanged. */
export const joinedSuspects = (pairing: Pairing, link: Link): string =>
  pairing.suspects ? `${pairing.suspects.b} CROSS JOIN ${pairing.now.ref} AS a ON ${link.on}` : joined(pairing, link);

export const withoutLink = (pairing: Pairing): Pairing => ({
  ...pairing,
  link: undefined,
  written: pairing.kept,
  changed: pairing.kept,
});

export function pairRows(versions: Versions, old: Table, now: Table): Pairing {
  return pairAmong(versions, old, now, versions.rowsThatMayDiffer(old, now));
}

function pairAmong(versions: Versions, old: Table, now: Table, suspects: Suspects | undefined): Pairing {
  const kept = old.columns.flatMap((column) => {
    const namesake = findColumn(now, column.name);
    return namesake && !(column.generated && namesake.generated) ? [{ old: column, now: namesake }] : [];
  });
  const link = linkByKey(old, now) ?? linkByRowid(old, now);
  const unpaired = withoutLink({ old, now, kept, link, missing: 0, written: [], changed: [] });
  if (!link) return unpaired;
  const measured = versions.measuredEdits(old, now);
  if (measured) {
    const written = kept.filter((pair) => measured.columns.has(pair.now.name));
    const changed = written.filter((pair) => measured.columns.get(pair.now.name) !== 0);
    return { old, now, kept, link, missing: measured.missing, written, changed, suspects, measured };
  }

  const isFound = `${link.newKey[0]} IS NOT NULL`;
  const hasKey = allOf(link.oldKey.map((part) => `${part} IS NOT NULL`));
  const rowsBefore = suspects?.b ?? `${old.ref} AS b NOT INDEXED`;
  const from = `${rowsBefore} LEFT JOIN ${now.ref} AS a ON ${link.on}
    WHERE NOT (${isFound}) OR ${anyOf(kept.map(differs))}`;
  const [rows, ...columns] = aggregate(versions.db, from, [undefined, ...kept], (pair) => {
    const isAffected = pair ? `${differs(pair)} AND ${isFound}` : `NOT (${isFound})`;
    const hadValue = pair ? `${cellOf("b", pair.old)} IS NOT NULL` : hasKey;
    return { all: countWhere(isAffected), withValue: countWhere(`${isAffected} AND ${hadValue}`) };
  });
  const { all: unmatched = 0, withValue: missing = 0 } = rows ?? {};
  // A key of another name that lacks some of the old values is another key.
  if (link.renamed.length > 0 && missing > Math.max(0, versions.countRows(old) - versions.countRows(now)))
    return unpaired;
  if (unmatched > missing) {
    // Rows with NULL for a key can't be followed, only counted.
    if (suspects) return pairAmong(versions, old, now, undefined);
    const isUnkeyed = anyOf(link.newKey.map((part) => `${part} IS NULL`));
    const stillUnkeyed = selectNumber(versions.db, `SELECT count(*) FROM ${now.ref} AS a WHERE ${isUnkeyed}`);
    return { ...unpaired, missing: Math.max(missing, unmatched - stillUnkeyed) };
  }
  const written = kept.filter((_, index) => columns[index]?.all);
  const changed = kept.filter((_, index) => columns[index]?.withValue);
  return { old, now, kept, link, missing, written, changed, suspects };
}

/**
 * Where the type is unchanged, a plain comparison keeps the statement for a wide table quick to compile. It may find a
 * difference that `alike` would not, but a column that differs is measured again with `alike`.
 */
function differs({ old, now }: Kept): string {
  const [was, is] = [cellOf("b", old), cellOf("a", now)];
  return old.affinity === now.affinity ? `+${was} IS NOT +${is} COLLATE BINARY` : `NOT ${alike(was, is)}`;
}

/** By the old key's columns, whether or not they are still the key, or by new ones that stand in their place. */
function linkByKey(old: Table, now: Table): Link | undefined {
  const parts = old.key.flatMap(({ name }, index) => {
    const standIn = now.key.length === old.key.length ? now.key[index]?.name : undefined;
    const isFresh = standIn !== undefined && !findColumn(old, standIn);
    const column = findColumn(now, name) ?? (isFresh ? findColumn(now, standIn) : undefined);
    return column ? [{ old: findColumn(old, name) as Column, now: column }] : [];
  });
  if (parts.length === 0 || parts.length < old.key.length) return undefined;
  const terms = parts.map((part) => {
    // The unary plus makes SQLite convert the old value to the new column's type. With the key's own collation, the
    // join can use its index.
    const own = now.key.find(({ name }) => name === part.now.name)?.collation ?? "";
    const collation = BUILT_IN_COLLATIONS.includes(fold(own)) ? own : "binary";
    return `${cellOf("a", part.now)} = +${cellOf("b", part.old)} COLLATE ${quote(collation)}`;
  });
  return {
    on: allOf(terms),
    oldKey: parts.map((part) => cellOf("b", part.old)),
    newKey: parts.map((part) => cellOf("a", part.now)),
    renamed: parts.filter((part) => fold(part.old.name) !== fold(part.now.name)),
  };
}

/** Without a key, only as long as the table was not rebuilt, which numbers its rows anew. */
function linkByRowid(old: Table, now: Table): Link | undefined {
  if (old.key.length > 0 || now.key.length > 0 || !old.rowid || !now.rowid || !wasOnlyExtended(old, now))
    return undefined;
  const [oldKey, newKey] = [`b.${old.rowid}`, `a.${now.rowid}`];
  return { on: `${newKey} = ${oldKey}`, oldKey: [oldKey], newKey: [newKey], renamed: [] };
}
