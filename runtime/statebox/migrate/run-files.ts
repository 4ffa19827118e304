// Runs the SQL files that one fork has not had. Each file is a transaction of its own, which also
// stamps the fork, so a file has run exactly if the record says so, whenever a kill comes.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { exportDatabase } from "../../database/export.ts";
import { forkDatabase } from "../../database/fork.ts";
import { readScripts, runTogether } from "../../database/scripts/run.ts";
import { fitsOneTransaction } from "../../database/scripts/transaction.ts";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { MAIN } from "../databases.ts";
import type { Project } from "../project.ts";
import { runMigrations } from "../promote/migrations.ts";
import type { Claims } from "./claims.ts";
import type { MigrationFile } from "./files.ts";
import { type Evidence, findProgress, refuseDoubts } from "./progress.ts";
import { beginEntry, type ForkName, readRecord, recordApplied } from "./record.ts";
import { mayVary, type Replay, replaysOf } from "./replays.ts";
import { isUneditedSince, recordedResult, recordResult } from "./result.ts";

export interface ForkToMigrate {
  name: ForkName;
  /** A dev server may have it open. */
  fork: string;
  baseline: string;
  /** The top of the tree that holds the files. */
  worktree: string;
  /** An empty folder for copies. */
  scratch: string;
  files: MigrationFile[];
  claims: Claims;
  warn(warning: Warning): void;
}

export interface Applied {
  /** The files that were run now. */
  applied: string[];
  /** Those that had been run by hand, and were recorded now. */
  recognised: string[];
}

export async function applySqlFiles(project: Project, job: ForkToMigrate): Promise<Applied> {
  const { ledger } = project;
  const { name, fork, files, claims } = job;
  const record = readRecord(ledger, name, fork);
  const progress = await findProgress({ files, record, claims, evidence: evidenceFrom(project, job) });
  progress.warnings.forEach(job.warn);
  refuseDoubts(name.sandbox_id, progress.doubts);
  const { had, pending, unrecorded, outdated } = progress;
  const isOutOfDate = unrecorded.length + outdated.length + record.lost.length > 0;
  if (isOutOfDate) recordApplied(ledger, name, fork, progress);

  const hasKnownValues =
    pending.length > 0 && (!mayVary(had, fork) || isUneditedSince(recordedResult(project.home, record, had), fork));
  const applied: string[] = [];
  for (const file of pending) {
    project.signal.throwIfAborted();
    try {
      await applyFile(project, job, file);
    } catch (error) {
      if (errorCode(error) !== "migration_failed") throw error;
      const before = applied.length > 0 ? `\nThese ran before it, and are recorded: ${applied.join(", ")}.` : "";
      const hint = `Fix it and run statebox migrate ${name.sandbox_id} again. If it has run already, pass --ran ${shellQuote(file.path)}.`;
      throw new TasukuError("migration_failed", errorMessage(error) + before, { hint, cause: error });
    }
    applied.push(file.path);
  }
  if (hasKnownValues && mayVary(files, fork)) recordResult(project, job);
  return { applied, recognised: unrecorded.map(({ path }) => path) };
}

function evidenceFrom(project: Project, { fork, baseline, worktree, scratch }: ForkToMigrate): Evidence {
  const replay: Replay = async (source, files) => {
    const copy = join(scratch, crypto.randomUUID());
    await forkDatabase(source, copy);
    await runFilesOn(project, copy, worktree, files);
    exportDatabase(copy, `${copy}.result`);
    rmSync(copy);
    return `${copy}.result`;
  };
  const copyFork = (): string => {
    const copy = join(scratch, "fork");
    exportDatabase(fork, copy);
    return copy;
  };
  return { fork: copyFork, replay, replays: replaysOf(baseline, replay), isBookkeeping: project.isBookkeeping };
}

async function applyFile(
  project: Project,
  { name, fork, worktree }: ForkToMigrate,
  file: MigrationFile,
): Promise<void> {
  const scripts = readScripts(worktree, [file.path]);
  const isAtomic = fitsOneTransaction(scripts);
  const entry = beginEntry(project.ledger, name, fork, file, isAtomic ? "atomic" : "stepwise");
  if (isAtomic) runTogether(fork, scripts, entry.stampWithin);
  else await runFilesOn(project, fork, worktree, [file.path]);
  entry.finish();
}

/** A script can name the real database, as in ATTACH, so it is guarded as in a rehearsal. */
async function runFilesOn(project: Project, database: string, worktree: string, files: string[]): Promise<void> {
  const plan = { command: null, files, warnings: [] };
  await runMigrations(project, plan, { worktree, target: { files: { [MAIN]: database }, variables: {} } });
}
