// `drizzle-kit push` exits 0 when it applied nothing: when it could not ask its question, or was answered no.
import { writeFileSync } from "node:fs";
import { openDatabase } from "../../database/open.ts";
import { quote } from "../../database/sql.ts";
import { type Fact, liveStructure, type Structure } from "../../database/structure.ts";
import type { Project } from "../project.ts";
import type { Trial } from "../promote/trial.ts";

/** A push to an empty database asks nothing, and so shows the schema that is wanted. Returns where `result` is not that. */
export async function findUnpushed(
  project: Project,
  trial: Trial,
  result: Structure,
  output: string,
): Promise<string[]> {
  const { command } = trial.plan;
  if (!command || !/\bdrizzle-kit\s+push\b/.test(command)) return [];
  const empty = trial.copyPath("empty");
  writeFileSync(empty, "");
  await trial.migrate(empty, { onTerminal: false });
  const wanted = liveStructure(empty, project.isBookkeeping);
  const isNamed = (kind: string): boolean => ["table", "column", "index"].includes(kind);
  const missing = [...wanted].filter(
    ([key, { kind, table }]) => isNamed(kind) && !result.has(key) && (!table || result.has(table)),
  );
  const extra = [...result].filter(
    ([key, { kind, table }]) => kind === "column" && !wanted.has(key) && wanted.has(table ?? ""),
  );
  const leftOver = [...result].filter(([key, { kind }]) => kind === "table" && !wanted.has(key));
  extra.push(...(await droppedOnceEmpty(project, trial, empty, leftOver)));
  const found = [
    ...missing.map(([, { label }]) => `${command} did not create ${label}`),
    ...extra.map(([, { label }]) => `${command} did not remove ${label}`),
  ];
  const complaint = project.reporter.interactive ? undefined : /^\w*Error\b.*/m.exec(output)?.[0];
  return complaint ? [...found, `${command} exited 0, but said: ${complaint}`] : found;
}

/** A table that is left over may be one that tablesFilter hides. Any other is dropped unasked once it has no rows. */
async function droppedOnceEmpty(
  project: Project,
  trial: Trial,
  pushed: string,
  tables: [string, Fact][],
): Promise<[string, Fact][]> {
  if (tables.length === 0) return [];
  {
    using db = openDatabase(pushed, "write");
    for (const [, { label }] of tables) db.run(`CREATE TABLE ${quote(label.slice("table ".length))} (id integer)`);
  }
  await trial.migrate(pushed, { onTerminal: false });
  const kept = liveStructure(pushed, project.isBookkeeping);
  return tables.filter(([key]) => !kept.has(key));
}
