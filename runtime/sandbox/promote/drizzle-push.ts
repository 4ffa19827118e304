// `drizzle-kit push` exits 0 when it applied nothing: when it could not ask its question, or was answered no.
import { writeFileSync } from "node:fs";
import type { Project } from "../local/project.ts";
import { liveStructure, type Structure } from "./structure.ts";
import type { Trial } from "./trial.ts";

/** A push to an empty database asks nothing, and so shows the schema that is wanted. Returns where `result` is not that. */
export async function findUnpushed(
  project: Project,
  trial: Trial,
  result: Structure,
  output: string,
): Promise<string[]> {
  const { command } = trial.plan;
  if (!command || !/\bdrizzle-kit\s+push\b/.test(command)) return [];
  const empty = trial.copyPath(`empty-${crypto.randomUUID()}`);
  writeFileSync(empty, "");
  await trial.migrate(empty, { onTerminal: false });
  const wanted = liveStructure(empty);
  const isNamed = (kind: string): boolean => ["table", "column", "index"].includes(kind);
  const missing = [...wanted].filter(
    ([key, { kind, table }]) => isNamed(kind) && !result.has(key) && (!table || result.has(table)),
  );
  const extra = [...result].filter(
    ([key, { kind, table }]) => kind === "column" && !wanted.has(key) && wanted.has(table ?? ""),
  );
  const found = [
    ...missing.map(([, { label }]) => `${command} did not create ${label}`),
    ...extra.map(([, { label }]) => `${command} did not remove ${label}`),
  ];
  // A table that is left over may be one that tablesFilter hides, so for a dropped table only its words can tell.
  const complaint = project.narrator.interactive ? undefined : /^\w*Error\b.*/m.exec(output)?.[0];
  return complaint ? [...found, `${command} exited 0, but said: ${complaint}`] : found;
}
