// How many of its SQL files a sandbox has run, as its database shows it: by the schema, and then by the rows.
import { attachImmutable } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { pragmaRows } from "../../../database/schema.ts";
import { quote, selectNumber } from "../../../database/sql.ts";
import { storedStructure, structureDifferences } from "../../../database/structure.ts";
import type { Project } from "../../project.ts";
import { compareFiles } from "../landing/real-database.ts";
import { replay, type Trial } from "../trial.ts";
import { OPERATIONS } from "./hand-edits.ts";

export interface Progress {
  /** The baseline after all the files. */
  base: string;
  /** The files that the sandbox has not run. */
  pending: string[];
  /** Files that count as run only because as many rows have changed. */
  doubted: string[];
  /** In how many facts the sandbox's schema differs from that of the files it has run. */
  distance: number;
}

export const schemaDistance = ({ isBookkeeping }: Project, one: string, other: string): number =>
  structureDifferences(storedStructure(one, isBookkeeping), storedStructure(other, isBookkeeping)).length;

export async function sandboxProgress(
  project: Project,
  trial: Trial,
  files: string[],
  { baseline, migrated, theirs }: { baseline: string; migrated: string | undefined; theirs: string },
): Promise<Progress> {
  const states: (string | undefined)[] = [baseline];
  states[files.length] = migrated;
  const after = async (count: number): Promise<string> =>
    (states[count] ??= await replay(trial, baseline, files.slice(0, count)));

  let [run, distance] = [files.length, Infinity];
  for (let count = files.length; count >= 0 && distance > 0; count--) {
    const own = schemaDistance(project, await after(count), theirs);
    if (own < distance) [run, distance] = [count, own];
  }
  const doubted: string[] = [];
  for (let count = run; count > 0; count--) {
    const [before, result] = [await after(count - 1), await after(count)];
    const trace = schemaDistance(project, before, result) > 0 ? "found" : traceOfRows(before, result, theirs);
    if (trace === "absent") run = count - 1;
    if (trace === "likely") doubted.push(files[count - 1] as string);
    if (trace === "found" || trace === "likely") break;
  }
  return { base: await after(files.length), pending: files.slice(run), doubted, distance };
}

/** Of a file that changes only rows. What it writes by chance or from the clock is never `found`, only `likely`. */
function traceOfRows(before: string, after: string, theirs: string): "no_effect" | "found" | "likely" | "absent" {
  const effects = compareFiles(before, after).tables;
  if (effects.length === 0) return "no_effect";
  const writing = effects.filter(({ inserted, updated }) => inserted + updated > 0);
  if (writing.some(({ name }) => holdsWrittenRow(name, before, after, theirs))) return "found";
  const changed = compareFiles(before, theirs).tables;
  const isCovered = effects.every((effect) => {
    const table = changed.find(({ name }) => name === effect.name);
    return OPERATIONS.every((operation) => (table?.[operation] ?? 0) >= effect[operation]);
  });
  if (!isCovered) return "absent";
  if (writing.length > 0) return "likely";
  // As many deletes prove nothing if the very rows that it deletes are all still there.
  const left = compareFiles(after, theirs).tables;
  const isUndone = effects.every(
    ({ name, deleted }) =>
      (left.find((table) => table.name === name)?.inserted ?? 0) >=
      deleted + (changed.find((table) => table.name === name)?.inserted ?? 0),
  );
  return isUndone ? "absent" : "found";
}

function holdsWrittenRow(table: string, before: string, after: string, theirs: string): boolean {
  return readImmutable(after, ({ db }) => {
    attachImmutable(db, before, "earlier");
    attachImmutable(db, theirs, "theirs");
    const namesIn = (schema: string): string[] =>
      pragmaRows<{ name: string }>(db, schema, "table_info", table).map(({ name }) => name);
    const theirNames = namesIn("theirs");
    const cells = namesIn("main").flatMap((name) => (theirNames.includes(name) ? `${quote(name)} COLLATE BINARY` : []));
    const rows = (schema: string): string => `SELECT ${cells} FROM ${schema}.${quote(table)}`;
    const written = `${rows("main")} EXCEPT ${rows("earlier")} INTERSECT ${rows("theirs")}`;
    return cells.length > 0 && selectNumber(db, `SELECT EXISTS (${written})`) > 0;
  });
}
