// How far a sandbox's database has got with the migrations, as a promote sees them: from the trial
// tree. The rules are in ../../migrate/progress.ts.
import type { Warning } from "../../../protocol/schema.ts";
import type { Sandbox } from "../../ledger/records.ts";
import type { Claims } from "../../migrate/claims.ts";
import type { Outcome } from "../../migrate/evidence/weigh.ts";
import { type MigrationFile, migrationsSinceBaseline, readMigrationFiles } from "../../migrate/files.ts";
import { type Doubt, findProgress } from "../../migrate/progress.ts";
import { type ForkRecord, mainFork, readRecord } from "../../migrate/record.ts";
import { type Replay, replaysOf, runnable } from "../../migrate/replays.ts";
import { differs } from "../../migrate/search.ts";
import { catchUpWithTool } from "../../migrate/tool-progress.ts";
import type { Project } from "../../project.ts";
import { baselineOf } from "../../sandboxes/snapshots.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { replay, type Trial } from "../trial.ts";

/** The sandbox's own migrations, after those that reached the trial tree in another way. */
export async function trialMigrations(project: Project, sandbox: Sandbox, trial: Trial): Promise<MigrationFile[]> {
  const byTool = trial.plan.command !== null;
  // A tool runs all that is in the tree, also what the sandbox has never seen.
  const revision = byTool ? "HEAD" : sandbox.base_commit;
  const synced = await migrationsSinceBaseline(project, sandbox, revision, { cwd: trial.worktree });
  return readMigrationFiles(trial.worktree, { synced, own: trial.plan.files, byTool });
}

/** One database of a sandbox. No path here names a file that anything writes to. */
export interface SandboxDatabase {
  baseline: string;
  fork: string;
  record: ForkRecord;
  files: MigrationFile[];
  claims: Claims;
  byTool: boolean;
  replay(source: string, files?: string[]): Promise<string>;
  /** The baseline after the sandbox's own migrations, if that is at hand. */
  rehearsed: string | undefined;
  isBookkeeping(table: string): boolean;
}

export function mainDatabase(
  project: Project,
  sandbox: Sandbox,
  { trial, rehearsal }: { trial: Trial; rehearsal: Rehearsal | undefined },
  { fork, files, claims }: Pick<SandboxDatabase, "fork" | "files" | "claims">,
): SandboxDatabase {
  return {
    baseline: baselineOf(project, sandbox),
    fork,
    record: readRecord(project.ledger, mainFork(sandbox.id), fork),
    files,
    claims,
    byTool: trial.plan.command !== null,
    replay: (source, chosen) => replay(trial, source, chosen),
    rehearsed: rehearsal?.sha256 === sandbox.baseline_sha256 ? rehearsal.path : undefined,
    isBookkeeping: project.isBookkeeping,
  };
}

/** A baseline and a fork that have had the same migrations, so that they differ only by hand edits. */
export interface Sides {
  base: Outcome;
  theirs: string;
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
  return database.byTool ? compareByTool(database) : compareByFiles(database);
}

async function compareByTool(database: SandboxDatabase): Promise<Comparison> {
  const { base, theirs, doubts, warnings } = await catchUpWithTool(database);
  const notes = theirs === database.fork ? [] : [caughtUp("all of the migrations")];
  return {
    doubts,
    asItIs: async () => ({ base, theirs, warnings }),
    migrated: async () => ({ base, theirs, warnings: [...warnings, ...notes] }),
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
  const asItIs = async (): Promise<Sides> => ({ base: await replays(await needed(had)), theirs: fork, warnings });
  const migrated = async (): Promise<Sides> => {
    const all = await needed([...had, ...pending]);
    const missing = all.filter((file) => pending.includes(file)).map(({ path }) => path);
    const base = await replays(all);
    const theirs = missing.length > 0 ? await run(fork, missing) : fork;
    if (theirs === fork || !differs(fork, theirs)) return { base, theirs: fork, warnings };
    return { base, theirs, warnings: [...warnings, caughtUp(missing.join(", "))] };
  };
  return { doubts, asItIs, migrated };
}
