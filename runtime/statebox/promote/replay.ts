// Running a trial's migrations on copies. A tool migrates all of a project's databases in one run, so copies always
// go as a set with one file for each database.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { exportDatabase } from "../../database/export.ts";
import { forkDatabase } from "../../database/fork.ts";
import { sidecarsOf } from "../../database/sidecars.ts";
import { type DatabaseFiles, fileOf } from "../databases.ts";
import type { Trial } from "./trial.ts";

export interface Replayed {
  /** Files that nothing writes to. A database that the migrations can't reach is its source. */
  results: DatabaseFiles;
  /** The end of what the command printed. */
  output: string;
}

/** Migrates copies of `sources`, with `files` in place of the plan's if given. */
export async function replay(
  trial: Trial,
  sources: DatabaseFiles,
  { files, destinations }: { files?: string[] | undefined; destinations?: DatabaseFiles } = {},
): Promise<Replayed> {
  const copies = await trial.newCopies("replay");
  const reached = trial.reach.filter((name) => Object.hasOwn(sources, name));
  for (const name of reached) await forkDatabase(fileOf(sources, name), fileOf(copies, name));
  const output = await trial.migrate(copies, { files });
  const results = { ...sources };
  for (const name of reached) {
    const copy = fileOf(copies, name);
    results[name] = destinations ? fileOf(destinations, name) : `${copy}.result`;
    const result = fileOf(results, name);
    mkdirSync(dirname(result), { recursive: true });
    // A command may have left a process that still has the file open. Our own connections are closed.
    const isClosed =
      trial.plan.command === null && ![copy, result].flatMap(sidecarsOf).some((path) => existsSync(path));
    if (isClosed) renameSync(copy, result);
    else exportDatabase(copy, result);
    rmSync(copy, { force: true });
  }
  return { results, output };
}

export type ReplayOne = (name: string, source: string, files?: string[]) => Promise<string>;

/**
 * For code that asks about one database at a time. `source` is that database's file in one of `sets`, or in an earlier
 * result. Each database's first request gets the first run on that set, its second the second, and so on.
 */
export function replayByDatabase(trial: Trial, sets: DatabaseFiles[]): ReplayOne {
  const known = [...sets];
  const runs = new Map<string, Promise<Replayed>[]>();
  const asked = new Map<string, number>();
  return async (name, source, files) => {
    const sources = known.find((set) => set[name] === source) ?? { ...sets[0], [name]: source };
    const job = JSON.stringify([sources, files]);
    const turn = asked.get(name + job) ?? 0;
    asked.set(name + job, turn + 1);
    const done = runs.get(job) ?? [];
    runs.set(job, done);
    done[turn] ??= replay(trial, sources, { files });
    const { results } = await done[turn];
    known.push(results);
    return fileOf(results, name);
  };
}
