// Who changed what while a promote was under way. An undo takes back the promote's changes and keeps everyone else's,
// so each change between the states before and after is put down to one or the other, or else counted as in doubt.

import { compareSchemas, compareStates, objectsIn, redefinedTables } from "../../../database/changed-tables.ts";
import { countHandEdits } from "../../../database/merge/hand-edits.ts";
import { readImmutable } from "../../../database/read.ts";
import { objectKey } from "../../../database/restore/parts.ts";
import { readObjects, readTable } from "../../../database/schema.ts";
import { fold } from "../../../database/sql.ts";
import type { SchemaChange } from "../../../protocol/diff.ts";
import type { DatabaseJournal, RowCounts, TableCounts } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { OPERATIONS } from "../counts.ts";

export interface Effects {
  changed: string[];
  written_by_others: TableCounts[];
  schema_by_others?: SchemaChange[] | undefined;
}

/** What the promote is known to do when nobody else writes. */
export interface Expectation {
  /** The tables that it may write to. Null if that is not known. */
  tables: string[] | null;
  /** A copy on which it did that. */
  result?: string | undefined;
  /** Does it on another copy. What differs between the two results is random or a timestamp. */
  runAgain?: (() => Promise<string | undefined>) | undefined;
}

export function amongNames(names: Iterable<string>): (table: string) => boolean {
  const folded = new Set([...names].map(fold));
  return (table) => folded.has(fold(table));
}

export const namesOf = (tables: { name: string }[]): string[] => tables.map(({ name }) => name);

export function joinEffects(...parts: Effects[]): Effects {
  return {
    changed: [...new Set(parts.flatMap(({ changed }) => changed))],
    written_by_others: parts.flatMap(({ written_by_others }) => written_by_others),
    schema_by_others: parts.flatMap(({ schema_by_others = [] }) => schema_by_others),
  };
}

/** For a time in which we held the write lock. */
export function ownEffects(from: string, to: string): Effects {
  const { schema, tables } = compareStates(from, to);
  return { changed: [...new Set([...namesOf(tables), ...redefinedTables(schema)])], written_by_others: [] };
}

/** For a time in which both the promote and the app could write. */
export async function sharedEffects(
  project: Project,
  from: string,
  to: string,
  expected: Expectation,
): Promise<Effects> {
  const { schema, tables } = compareStates(from, to);
  const redefined = redefinedTables(schema);
  const isExpected = amongNames([...(expected.tables ?? namesOf(tables)), ...redefined]);
  const mayBeOurs = ({ name }: TableCounts): boolean => isExpected(name) || project.isBookkeeping(name);
  const ours = tables.filter(mayBeOurs);
  const stillExists = amongNames(namesOf(objectsIn(to)));
  const inDoubt = ours.filter(({ name }) => !project.isBookkeeping(name) && stillExists(name));
  return {
    changed: [...new Set([...namesOf(ours), ...redefined])],
    written_by_others: [
      ...tables.filter((table) => !mayBeOurs(table)),
      ...(await unexplained(project, inDoubt, { from, to }, expected)),
    ],
    schema_by_others: expected.result ? unexpectedObjects(schema, compareSchemas(from, expected.result)) : [],
  };
}

/** Indexes, triggers and views that appeared, though the promote alone does not make them. */
function unexpectedObjects(found: SchemaChange[], expected: SchemaChange[]): SchemaChange[] {
  const keys = new Set(expected.map(objectKey));
  return found.filter(
    (change) => change.type !== "table" && change.change === "created" && !keys.has(objectKey(change)),
  );
}

/** Each ordinary table's columns, as one text. */
function columnsByTable(path: string): Map<string, string> {
  return readImmutable(path, ({ db }) => {
    const tables = readObjects(db).filter(({ type, virtual }) => type === "table" && !virtual);
    return new Map(
      tables.map((table) => [table.name, JSON.stringify(readTable(db, table).columns.map(({ name }) => name))]),
    );
  });
}

/** The tables that a rebuild makes on its way: they are in neither state, and have the columns of one that is. */
function rebuildTables(from: string, to: string, result: string): string[] {
  const known = [...columnsByTable(from), ...columnsByTable(result)];
  return [...columnsByTable(to)]
    .filter(
      ([name, columns]) => known.every(([other]) => other !== name) && known.some(([, theirs]) => theirs === columns),
    )
    .map(([name]) => name);
}

/** How those of `tables` differ from what the promote alone leaves in them. */
async function unexplained(
  { isBookkeeping }: Project,
  tables: TableCounts[],
  { from, to }: { from: string; to: string },
  { result, runAgain }: Expectation,
): Promise<TableCounts[]> {
  if (!result || tables.length === 0) return tables;
  const isRebuilding = amongNames(rebuildTables(from, to, result));
  const isInDoubt = amongNames(namesOf(tables).filter((name) => !isRebuilding(name)));
  const differing = compareStates(result, to).tables.filter(({ name }) => isInDoubt(name));
  const secondBasePath = differing.length > 0 ? await runAgain?.() : undefined;
  if (!secondBasePath) return differing;
  const sides = { basePath: result, secondBasePath, unmigratedBasePath: from, theirsPath: to };
  return countHandEdits({ ...sides, isBookkeeping }).filter(({ name }) => isInDoubt(name));
}

/** A journal of version 1 has only the rehearsal's counts. Other writes show as more changes than those. */
export async function effectsByCounts(
  project: Project,
  from: string,
  to: string,
  rehearsed: DatabaseJournal["rehearsed"],
): Promise<Effects> {
  const effects = await sharedEffects(project, from, to, { tables: rehearsed && Object.keys(rehearsed) });
  const surplus = effects.written_by_others.flatMap((table) => {
    const expected: RowCounts | undefined =
      rehearsed && Object.hasOwn(rehearsed, table.name) ? rehearsed[table.name] : undefined;
    if (!expected) return table;
    const rest = { ...table };
    for (const operation of OPERATIONS) rest[operation] = Math.max(0, table[operation] - expected[operation]);
    return OPERATIONS.some((operation) => rest[operation] > 0) ? rest : [];
  });
  return { changed: effects.changed, written_by_others: surplus };
}
