// Checks the result of `drizzle-kit push`, which exits 0 even if it applied nothing: when it had no
// terminal to ask its question on, or was answered no. A push to an empty database asks nothing,
// so its result shows the schema that the app wants.
import { writeFileSync } from "node:fs";
import { openDatabase } from "../../database/open.ts";
import { quote } from "../../database/sql.ts";
import { type Fact, liveStructure, storedStructure } from "../../database/structure.ts";
import type { FinishedRun } from "./adapter.ts";

/** One line for each difference between the result and the wanted schema. */
export async function findUnpushed(run: FinishedRun): Promise<string[]> {
  const { command, isBookkeeping } = run;
  const empty = run.scratchPath("empty");
  writeFileSync(empty, "");
  await run.migrate(empty);
  const wanted = liveStructure(empty, isBookkeeping);
  const result = storedStructure(run.result, isBookkeeping);
  const isNamed = (kind: string): boolean => ["table", "column", "index"].includes(kind);
  const missing = [...wanted].filter(
    ([key, { kind, table }]) => isNamed(kind) && !result.has(key) && (!table || result.has(table)),
  );
  const extra = [...result].filter(
    ([key, { kind, table }]) => kind === "column" && !wanted.has(key) && wanted.has(table ?? ""),
  );
  const leftOver = [...result].filter(([key, { kind }]) => kind === "table" && !wanted.has(key));
  extra.push(...(await droppedWhenEmpty(run, empty, leftOver)));
  const found = [
    ...missing.map(([, { label }]) => `${command} did not create ${label}`),
    ...extra.map(([, { label }]) => `${command} did not remove ${label}`),
  ];
  const error = /^\w*Error\b.*/m.exec(run.output)?.[0];
  return error ? [...found, `${command} exited 0, but said: ${error}`] : found;
}

/**
 * A table that is left over is fine if `tablesFilter` hides it from Drizzle. To find out, add it to
 * `pushed` with no rows and push again: Drizzle drops an empty table that it sees without asking.
 */
async function droppedWhenEmpty(run: FinishedRun, pushed: string, tables: [string, Fact][]): Promise<[string, Fact][]> {
  if (tables.length === 0) return [];
  {
    using db = openDatabase(pushed, "write");
    for (const [, { label }] of tables) db.run(`CREATE TABLE ${quote(label.slice("table ".length))} (id integer)`);
  }
  await run.migrate(pushed);
  const kept = liveStructure(pushed, run.isBookkeeping);
  return tables.filter(([key]) => !kept.has(key));
}
