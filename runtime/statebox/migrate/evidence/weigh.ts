// Decides whether a fork has had some migrations, by looking in it for each change that they make
// to the baseline: in the schema, and in the rows.
import type { Connection } from "../../../database/connection.ts";
import { diffDatabases } from "../../../database/diff.ts";
import { attachImmutable } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { readObjects, readTable, type Table, tablesByName } from "../../../database/schema.ts";
import { fold } from "../../../database/sql.ts";
import { type IsBookkeeping, storedStructure } from "../../../database/structure.ts";
import { tallyRows } from "./rows.ts";
import { sumTallies, type Tally, type Verdict, verdictOf } from "./tally.ts";
import { findVaryingColumns, type VaryingColumns } from "./varying.ts";

/** The baseline after some migrations. */
export interface Outcome {
  path: string;
  /** The same migrations run again. Undefined if they can give only one result. */
  secondRun(): Promise<string | undefined>;
}

/** Every path names a file that nothing writes to. */
export interface Question {
  before: Outcome;
  after: Outcome;
  fork: string;
  /** For migrations that write no rows. The rows of a renamed table would otherwise pass for seeded ones. */
  schemaOnly: boolean;
  isBookkeeping: IsBookkeeping;
}

export async function weighEvidence(question: Question): Promise<Verdict> {
  const { before, after, schemaOnly, isBookkeeping } = question;
  const schema = tallySchema(question);
  const changed = schemaOnly ? [] : diffDatabases(before.path, after.path, { samples: 0 }).tables;
  const written = changed.map(({ name }) => name).filter((name) => !isBookkeeping(name));
  if (written.length === 0) return schema ? verdictOf(schema) : "no_effect";

  const weigh = (random: VaryingColumns, randomBefore: VaryingColumns): Verdict =>
    verdictOf(sumTallies([schema ?? {}, ...tallyTables(question, written, random, randomBefore)]));
  const first = weigh(new Map(), new Map());
  // Random values can only make a migration look as if it had not run, and they don't reach the schema.
  if (first === "ran" || (first === "not_ran" && schema?.missing)) return first;
  const random = findVaryingColumns(after.path, await after.secondRun());
  const randomBefore = findVaryingColumns(before.path, await before.secondRun());
  return random.size + randomBefore.size === 0 ? first : weigh(random, randomBefore);
}

/** Undefined if the migrations leave the schema as it is. */
function tallySchema({ before, after, fork, isBookkeeping }: Question): Tally | undefined {
  const read = (path: string): Map<string, string> =>
    new Map([...storedStructure(path, isBookkeeping)].map(([key, { definition }]) => [key, definition]));
  const [old, migrated, found] = [read(before.path), read(after.path), read(fork)];
  const changed = [...new Set([...old.keys(), ...migrated.keys()])].filter((key) => old.get(key) !== migrated.get(key));
  if (changed.length === 0) return undefined;
  return sumTallies(
    changed.map((key) => ({
      made: Number(found.get(key) === migrated.get(key)),
      missing: Number(found.get(key) === old.get(key)),
    })),
  );
}

function tallyTables(
  { before, after, fork }: Question,
  names: string[],
  random: VaryingColumns,
  randomBefore: VaryingColumns,
): Tally[] {
  return readImmutable(after.path, ({ db }) => {
    const inAfter = tableFinder(db, "main");
    const [inBefore, inFork] = [attach(db, before.path, "earlier"), attach(db, fork, "fork")];
    return names.map(fold).flatMap((name) => {
      const [migrated, found] = [inAfter(name), inFork(name)];
      // A table that is dropped, or is not in the fork, is evidence in the schema already.
      if (!migrated || !found) return [];
      const varying = { random: random.get(name) ?? new Set(), randomBefore: randomBefore.get(name) ?? new Set() };
      return tallyRows({ db, before: inBefore(name), after: migrated, fork: found, ...varying });
    });
  });
}

type FindTable = (foldedName: string) => Table | undefined;

function attach(db: Connection, path: string, schema: string): FindTable {
  attachImmutable(db, path, schema);
  return tableFinder(db, schema);
}

function tableFinder(db: Connection, schema: string): FindTable {
  const objects = readObjects(db, schema);
  const tables = tablesByName(objects);
  const triggers = objects.filter(({ type }) => type === "trigger").map(({ sql }) => fold(sql));
  return (name) => {
    const object = tables.get(name);
    // A search index that follows another table only repeats that table's changes, hand edits included.
    const isIndex =
      object?.virtual && (object.virtual.content !== undefined || triggers.some((sql) => sql.includes(name)));
    return object && !isIndex ? readTable(db, object, schema) : undefined;
  };
}
