// The foreign keys that a change broke. What was broken before is not its doing, even under a table's new name.
import { errorMessage } from "../../protocol/errors.ts";
import { plural } from "../../protocol/wording.ts";
import type { Connection } from "../connection.ts";
import { isUnsupported } from "../errors.ts";
import { findColumn, pragmaRows, type Table } from "../schema.ts";
import { fold, quote } from "../sql.ts";
import type { Rename } from "./types.ts";
import { BEFORE, type Versions, wasOnlyExtended } from "./versions.ts";

export interface BrokenKey {
  table: string;
  /** Undefined if the key can't be checked at all, as when its parent columns are no longer unique. */
  count: number | undefined;
  message: string;
}

interface Reference extends Record<"table" | "from", string> {
  to: string | null;
}

export function findBrokenKeys(versions: Versions, renames: Rename[]): BrokenKey[] {
  const { db } = versions;
  const oldNames = new Map(renames.flatMap(({ kind, from, to }) => (kind === "table" ? [[fold(to), fold(from)]] : [])));
  const oldName = (name: string): string => oldNames.get(fold(name)) ?? fold(name);
  return [...versions.now.values()].flatMap((table): BrokenKey[] => {
    const references = table.virtual ? [] : pragmaRows<Reference>(db, "main", "foreign_key_list", table.name);
    if (references.length === 0) return [];
    const old = versions.old.get(oldName(table.name));
    const problem = whyUncheckable(db, "main", table);
    const wasUncheckable = old !== undefined && whyUncheckable(db, BEFORE, old) !== undefined;
    if (problem) return wasUncheckable ? [] : [{ table: table.name, count: undefined, message: problem }];
    if (!references.some((reference) => mayHaveBroken(versions, table, reference))) return [];
    const later = findOrphans(db, "main", table);
    const earlier =
      later.size > 0 && old && !wasUncheckable ? findOrphans(db, BEFORE, old) : new Map<string, Orphans>();
    // A parent without rows has no values to show its rename by.
    const ofVanished = [...earlier].find(([parent]) => versions.old.has(parent) && !versions.now.has(parent))?.[1];
    return [...later.values()].flatMap(({ parent, rowids }) => {
      const known = earlier.get(oldName(parent)) ?? (versions.old.has(oldName(parent)) ? undefined : ofVanished);
      const count = countFresh(rowids, known?.rowids ?? [], table.keyIsRowid && old?.keyIsRowid === true);
      const message = `foreign key ${table.name} → ${parent} is broken in ${plural(count, "row")}`;
      return count > 0 ? [{ table: table.name, count, message }] : [];
    });
  });
}

/** Where rowids are stable, an orphan that was fixed does not make up for a new one. */
function countFresh(later: unknown[], earlier: unknown[], hasStableRowids: boolean): number {
  const fresh = hasStableRowids ? new Set(later).difference(new Set(earlier)).size : 0;
  return Math.max(fresh, later.length - earlier.length);
}

function mayHaveBroken(versions: Versions, child: Table, reference: Reference): boolean {
  const isAsItWas = (name: string): boolean => {
    const [old, now] = [versions.old.get(fold(name)), versions.now.get(fold(name))];
    return old && now ? !versions.isWritten(now) && wasOnlyExtended(old, now) : old === now;
  };
  const old = versions.old.get(fold(child.name));
  if (!old || !isAsItWas(child.name)) return true;
  // A column that was only added is NULL in every row, unless it has a default or is computed.
  const added = findColumn(old, reference.from) ? undefined : findColumn(child, reference.from);
  if (added) return added.defaultSql !== null || added.generated !== false;
  const isKnown = pragmaRows<Reference>(versions.db, BEFORE, "foreign_key_list", old.name).some(
    ({ table, from, to }) => table === reference.table && from === reference.from && to === reference.to,
  );
  return !isKnown || !isAsItWas(reference.table);
}

const checkOf = (schema: string, { name }: Table): string =>
  `PRAGMA ${quote(schema)}.foreign_key_check(${quote(name)})`;

/** SQLite finds a key without a unique parent as it compiles the check, before it reads any row. */
function whyUncheckable(db: Connection, schema: string, table: Table): string | undefined {
  try {
    using _ = db.prepare(checkOf(schema, table));
    return undefined;
  } catch (error) {
    if (!isUnsupported(error)) throw error;
    return errorMessage(error);
  }
}

interface Orphans {
  parent: string;
  rowids: unknown[];
}

/** By the parent's folded name. */
function findOrphans(db: Connection, schema: string, table: Table): Map<string, Orphans> {
  const orphans = new Map<string, Orphans>();
  using statement = db.prepare<{ parent: string; rowid: unknown }>(checkOf(schema, table));
  for (const { parent, rowid } of statement.iterate()) {
    if (!orphans.has(fold(parent))) orphans.set(fold(parent), { parent, rowids: [] });
    orphans.get(fold(parent))?.rowids.push(rowid);
  }
  return orphans;
}
