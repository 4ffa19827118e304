// Copies of a baseline after different lists of migrations. Each is made once, when first asked for.
import { statSync } from "node:fs";
import { readDatabase, readImmutable } from "../../database/read.ts";
import { readObjects } from "../../database/schema.ts";
import { errorCode } from "../../protocol/errors.ts";
import type { Outcome } from "./evidence/weigh.ts";
import { type MigrationFile, writesRows } from "./files.ts";

/** Migrates a copy of `source`, and gives it as a file that nothing writes to. */
export type Replay = (source: string, files: string[]) => Promise<string>;

/** Throws `migration_failed` if the files fail on the baseline. */
export type Replays = (files: MigrationFile[]) => Promise<Outcome>;

const RANDOM = /\brandom(blob)?\b/i;
const CLOCK = /\bcurrent_(date|time|timestamp)\b|\b(date|time|datetime|julianday|unixepoch|strftime|timediff)\W?\s*\(/i;
/** File times lag behind the clock by up to a tick. */
const FILE_CLOCK_LAG_MS = 20;

/** Whether two runs of these SQL files could give different values. `database` may be in use. */
export function mayVary(files: MigrationFile[], database: string): boolean {
  const own = files.flatMap(({ statements = [] }) => statements);
  const schema = files.some(writesRows) ? readDatabase(database, ({ db }) => readObjects(db)) : [];
  const filling = own.filter((sql) => files.some(writesRows) || /\bSELECT\b/i.test(sql));
  return [...filling, ...schema.map(({ sql }) => sql)].some((sql) => RANDOM.test(sql) || CLOCK.test(sql));
}

/** `known` is a result that is at hand already. */
export function replaysOf(baseline: string, replay: Replay, known?: { files: string[]; path: string }): Replays {
  const outcomes = new Map<string, Promise<Outcome>>();
  const make = async (files: MigrationFile[], paths: string[]): Promise<Outcome> => {
    if (paths.length === 0) return { path: baseline, secondRun: async () => undefined };
    const path = known && Bun.deepEquals(known.files, paths) ? known.path : await replay(baseline, paths);
    return outcomeOf(path, async () => {
      // Defaults and triggers run on a migration's behalf, so the schema's SQL counts too.
      const schema = readImmutable(baseline, ({ db }) => readObjects(db).map(({ sql }) => sql));
      const sql = [...files.flatMap(({ statements = [] }) => statements), ...schema].join("\n");
      if (CLOCK.test(sql)) await untilNextSecond(path);
      else if (!RANDOM.test(sql)) return undefined;
      return replay(baseline, paths);
    });
  };
  return (files) => {
    const paths = files.map(({ path }) => path);
    const outcome = outcomes.get(paths.join("\0")) ?? make(files, paths);
    outcomes.set(paths.join("\0"), outcome);
    return outcome;
  };
}

export function outcomeOf(path: string, runAgain: () => Promise<string | undefined>): Outcome {
  let second: Promise<string | undefined> | undefined;
  return { path, secondRun: () => (second ??= runAgain()) };
}

/** Waits until the clock shows a later second than when `path` was written. */
export async function untilNextSecond(path: string): Promise<void> {
  const written = statSync(path).mtimeMs + FILE_CLOCK_LAG_MS;
  const nextSecond = (Math.floor(written / 1000) + 1) * 1000;
  // On a network disk, the file's time may come from a clock that is far ahead.
  await Bun.sleep(Math.min(1000 + FILE_CLOCK_LAG_MS, Math.max(0, nextSecond - Date.now() + 1)));
}

/** Undefined if a migration fails. Any other error is thrown. */
export async function unlessFailing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (errorCode(error) === "migration_failed") return undefined;
    throw error;
  }
}

/** The files that run on the baseline, without those that fail there. */
export async function runnable(replays: Replays, files: MigrationFile[]): Promise<MigrationFile[]> {
  if (await unlessFailing(replays(files))) return files;
  const kept: MigrationFile[] = [];
  for (const file of files) if (await unlessFailing(replays([...kept, file]))) kept.push(file);
  return kept;
}
