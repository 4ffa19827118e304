// How far a sandbox's database has got with the migrations, as a promote sees them: from the trial
// tree. The rules are in ../../migrate/progress.ts.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { exportDatabase } from "../../../database/export.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { fileOf, MAIN } from "../../databases.ts";
import type { Sandbox } from "../../ledger/records.ts";
import type { Claims } from "../../migrate/claims.ts";
import type { Outcome } from "../../migrate/evidence/weigh.ts";
import { type MigrationFile, migrationsSinceBaseline, readMigrationFiles } from "../../migrate/files.ts";
import { type Doubt, findProgress } from "../../migrate/progress.ts";
import { type ForkRecord, mainFork, readRecord } from "../../migrate/record.ts";
import { mayVary, outcomeOf, type Replay, replaysOf, runnable } from "../../migrate/replays.ts";
import { isUneditedSince, recordedResult } from "../../migrate/result.ts";
import { differs } from "../../migrate/search.ts";
import { refuseNotRanInHistory } from "../../migrate/tool-claims.ts";
import { catchUpWithTool } from "../../migrate/tool-progress.ts";
import type { Project } from "../../project.ts";
import { sandboxDatabases } from "../../sandboxes/forks.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import { existingSnapshotPath } from "../../sandboxes/snapshots.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { filesOf } from "../files.ts";
import { replayByDatabase } from "../replay.ts";
import { qualified } from "../table-names.ts";
import type { Trial } from "../trial.ts";

/** The sandbox's own migrations, after those that reached the trial tree in another way. */
export async function trialMigrations(project: Project, sandbox: Sandbox, trial: Trial): Promise<MigrationFile[]> {
  const byTool = trial.plan.command !== null;
  const upTo = (revision: string): Promise<string[]> =>
    migrationsSinceBaseline(project, sandbox, revision, { cwd: trial.worktree });
  const [inTree, inBase] = await Promise.all([upTo("HEAD"), upTo(sandbox.base_commit)]);
  // One of the sandbox's own may have landed already, as with the sandbox that it was forked from.
  const inSandbox = inTree.filter((path) => existsSync(join(sandboxPaths(project, sandbox).worktree, path)));
  // A tool runs all that is in the tree, also what the sandbox has never seen.
  const synced = byTool ? inTree : [...new Set([...inBase, ...inSandbox])];
  return readMigrationFiles(trial.worktree, { synced, own: trial.plan.files, byTool });
}

/** One database of a sandbox. No path here names a file that anything writes to. */
export interface SandboxDatabase {
  name: string;
  baseline: string;
  fork: string;
  record: ForkRecord;
  /** The fork right after these files, if `migrate` kept a copy. */
  resultAfter(files: MigrationFile[]): string | undefined;
  files: MigrationFile[];
  claims: Claims;
  byTool: boolean;
  replay(source: string, files?: string[]): Promise<string>;
  /** The baseline after the sandbox's own migrations, if that is at hand. */
  rehearsed: string | undefined;
  isBookkeeping(table: string): boolean;
}

export interface SandboxSources {
  trial: Trial;
  /** One for each database, or none. */
  rehearsals: Rehearsal[];
  claims?: Claims | undefined;
}

export function baselineFile(project: Project, sandbox: Sandbox, name: string): string {
  const digest = sandboxDatabases(project, sandbox).find((database) => database.name === name)?.baseline_sha256;
  return existingSnapshotPath(project, digest ?? "", `the baseline of ${qualified(name, sandbox.id)}`);
}

/** Copies each fork that is there to `copyFor(name)`. The main database is the first. */
export async function readSandboxDatabases(
  project: Project,
  sandbox: Sandbox,
  { trial, rehearsals, claims = {} }: SandboxSources,
  copyFor: (name: string) => string,
): Promise<SandboxDatabase[]> {
  const all = sandboxDatabases(project, sandbox);
  const present = all.filter(({ name, fork }) => name === MAIN || existsSync(fork));
  const baselines = filesOf(all, ({ name }) => baselineFile(project, sandbox, name));
  const forks = { ...baselines, ...filesOf(present, ({ name }) => copyFor(name)) };
  for (const { name, fork } of present) exportDatabase(fork, fileOf(forks, name));
  const rehearsedBaselines = all.every(({ name, baseline_sha256 }) =>
    rehearsals.some((rehearsal) => rehearsal.name === name && rehearsal.sha256 === baseline_sha256),
  );
  const rehearsed = rehearsedBaselines ? filesOf(rehearsals, ({ path }) => path) : undefined;
  const replayOne = replayByDatabase(trial, [baselines, forks, ...(rehearsed ? [rehearsed] : [])]);
  const files = await trialMigrations(project, sandbox, trial);
  const byTool = trial.plan.command !== null;
  if (byTool) refuseNotRanInHistory(project, { claims, files, worktree: trial.worktree, forks: Object.values(forks) });
  const record = readRecord(project.ledger, mainFork(sandbox.id), fileOf(forks, MAIN));
  return present.map(({ name }) => ({
    name,
    baseline: fileOf(baselines, name),
    fork: fileOf(forks, name),
    record,
    resultAfter: (had) => (name === MAIN ? recordedResult(project.home, record, had) : undefined),
    files,
    claims,
    byTool,
    replay: (source, chosen) => replayOne(name, source, chosen),
    rehearsed: rehearsed?.[name],
    isBookkeeping: project.isBookkeeping,
  }));
}

/** Whether SQL files have written to another database than the main one, by ATTACH. Nothing records if a fork has had that. */
export function isChangedByAttach({ trial, rehearsals }: SandboxSources, name: string): boolean {
  if (name === MAIN || trial.plan.command !== null || !trial.reach.includes(name)) return false;
  const rehearsal = rehearsals.find((other) => other.name === name);
  return !rehearsal || rehearsal.schema.length + rehearsal.tables.length > 0;
}

/** A baseline and a fork that have had the same migrations, so that they differ only by hand edits. */
export interface Sides {
  base: Outcome;
  theirs: string;
  /** `theirs` before any edit to the random values that the migrations wrote, if that is known. */
  recorded?: string | undefined;
  warnings: Warning[];
}

export interface Comparison {
  /** With any, the sides rest on a guess. */
  doubts: Doubt[];
  /** After the migrations that the fork has had. */
  asItIs(): Promise<Sides>;
  /** After all of them. Both throw `migration_failed` if one fails. */
  migrated(): Promise<Sides>;
}

const caughtUp = (what: string): Warning => ({
  code: "sandbox_not_migrated",
  message: `The sandbox's database has not had ${what}. Its rows are merged from a copy that has.`,
});

export function compareWithBaseline(database: SandboxDatabase): Promise<Comparison> {
  if (database.byTool) return compareByTool(database);
  return database.name === MAIN ? compareByFiles(database) : Promise.resolve(compareUnmigrated(database));
}

/** SQL files are the main database's migrations. */
function compareUnmigrated({ baseline, fork }: SandboxDatabase): Comparison {
  const sides = async (): Promise<Sides> => ({
    base: outcomeOf(baseline, async () => undefined),
    theirs: fork,
    warnings: [],
  });
  return { doubts: [], asItIs: sides, migrated: sides };
}

async function compareByTool(database: SandboxDatabase): Promise<Comparison> {
  const { base, theirs, doubts, warnings } = await catchUpWithTool(database);
  const notes = theirs === database.fork ? [] : [caughtUp("all of the migrations")];
  const recorded = theirs === database.fork ? database.resultAfter(database.files) : undefined;
  return {
    doubts,
    asItIs: async () => ({ base, theirs, recorded, warnings }),
    migrated: async () => ({ base, theirs, recorded, warnings: [...warnings, ...notes] }),
  };
}

async function compareByFiles(database: SandboxDatabase): Promise<Comparison> {
  const { baseline, fork, files, record, claims, rehearsed, isBookkeeping } = database;
  const run: Replay = database.replay;
  const own = files.filter(({ synced }) => !synced).map(({ path }) => path);
  const replays = replaysOf(baseline, run, rehearsed ? { files: own, path: rehearsed } : undefined);
  const evidence = { fork: () => fork, replays, replay: run, isBookkeeping };
  const { had, pending, doubts, warnings } = await findProgress({ files, record, claims, evidence });
  // The real database may have had a synced file before the baseline was taken. It then fails there, and is not needed.
  const needed = async (list: MigrationFile[]): Promise<MigrationFile[]> => {
    const working = await runnable(replays, list);
    return list.filter((file) => !file.synced || working.includes(file));
  };
  const recorded = database.resultAfter(had);
  const asItIs = async (): Promise<Sides> => ({
    base: await replays(await needed(had)),
    theirs: fork,
    recorded,
    warnings,
  });
  const migrated = async (): Promise<Sides> => {
    const all = await needed([...had, ...pending]);
    const missing = all.filter((file) => pending.includes(file)).map(({ path }) => path);
    const base = await replays(all);
    const theirs = missing.length > 0 ? await run(fork, missing) : fork;
    if (theirs === fork || !differs(fork, theirs)) return { base, theirs: fork, recorded, warnings };
    // Nobody has edited what the missing files have only just written.
    const isUnedited = !mayVary(had, fork) || isUneditedSince(recorded, fork);
    return {
      base,
      theirs,
      recorded: isUnedited ? theirs : undefined,
      warnings: [...warnings, caughtUp(missing.join(", "))],
    };
  };
  return { doubts, asItIs, migrated };
}
