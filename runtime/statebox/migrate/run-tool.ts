// Runs a migration tool's command in a sandbox. The tool decides what is pending. Our record of the
// files is kept all the same, since most tools don't notice that a file was edited after it ran.
import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { diffDatabases } from "../../database/diff.ts";
import { exportDatabase } from "../../database/export.ts";
import { markInUse } from "../../files/lock.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { MigrationPlan } from "../adapters/plan.ts";
import { findUnfinishedWork, SKIPPED_HINT, verifyMigrations } from "../adapters/verify.ts";
import { copiesIn, MAIN } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { NO_TERMINAL_HINT, runMigrations } from "../promote/migrations.ts";
import { targetFor } from "../sandboxes/environment.ts";
import { forkFiles, sandboxDatabases, sandboxTarget } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { adoptStraysOrRefuse } from "../sandboxes/strays.ts";
import { restoreDatabaseLinks } from "../worktree/database-links.ts";
import { findProgress, refuseDoubts } from "./progress.ts";
import { readRecord, recordApplied } from "./record.ts";
import { isUneditedSince, recordedResult, recordResult } from "./result.ts";
import type { Applied, ForkToMigrate } from "./run-files.ts";
import { refuseNotRanInHistory } from "./tool-claims.ts";

export async function applyWithTool(
  project: Project,
  sandbox: Sandbox,
  plan: MigrationPlan,
  job: ForkToMigrate,
): Promise<Applied> {
  const { name, fork, worktree, files, claims, warn } = job;
  const record = readRecord(project.ledger, name, fork);
  const { had, pending, unrecorded, outdated, doubts, warnings } = await findProgress({ files, record, claims });
  warnings.forEach(warn);
  refuseDoubts(sandbox.id, doubts);
  const unknownToTool = unrecorded.find(({ path, digest }) =>
    outdated.every((entry) => entry.file !== path && entry.digest !== digest),
  );
  if (unknownToTool) {
    const message = `--ran ${unknownToTool.path} can't be honoured: ${plan.command} decides by itself what to run.`;
    const hint = "Mark the file as applied with the tool, and leave the flag out.";
    throw new TasukuError("migration_claim_invalid", message, { hint, kind: "usage" });
  }

  using _ = markInUse(sandboxPaths(project, sandbox).runningMark);
  restoreDatabaseLinks(project, worktree, sandbox.excluded, forkFiles(project, sandbox));
  project.reporter.note(`Migrating the database of ${sandbox.id}: ${plan.command}`);
  const applied = pending.map(({ path }) => path);
  const hasKnownValues =
    had.length === 0 ? isUnmigrated(project, job) : isUneditedSince(recordedResult(project.home, record, had), fork);
  const keepsResult = pending.length === 0 && recordedResult(project.home, record, files) !== undefined;
  const earlier = keepsResult && record.applied.findLast(({ result }) => result);
  await runAndVerify(project, sandbox, { ...plan, files: applied }, job);
  recordApplied(project.ledger, name, fork, { had: [...had, ...pending], outdated });
  // The entries were written anew, so they must name the copy again.
  if (earlier) project.ledger.appliedMigrations.update(name, { result: earlier.result ?? null });
  else if (hasKnownValues && pending.length > 0) recordResult(project, job);
  return { applied, recognised: unrecorded.map(({ path }) => path) };
}

/** Whether the fork shows no sign that the tool was run on it by hand. */
function isUnmigrated({ isBookkeeping }: Project, { baseline, fork }: ForkToMigrate): boolean {
  const { schema, tables } = diffDatabases(baseline, fork, { samples: 0 });
  return schema.length === 0 && !tables.some(({ name }) => isBookkeeping(name));
}

/** A tool can exit 0 with its work undone, and that must not be recorded as done. */
async function runAndVerify(
  project: Project,
  sandbox: Sandbox,
  plan: MigrationPlan,
  { fork, worktree, scratch, files, claims, warn }: ForkToMigrate,
): Promise<void> {
  const [before, after] = [join(scratch, "before"), join(scratch, "after")];
  const others = sandboxDatabases(project, sandbox)
    .filter((other) => other.name !== MAIN && existsSync(other.fork))
    .map((other) => ({ fork: other.fork, before: `${before}-${other.name}`, after: `${after}-${other.name}` }));
  const all = [{ fork, before, after }, ...others];
  for (const copies of all) exportDatabase(copies.fork, copies.before);
  refuseNotRanInHistory(project, { claims, files, worktree, forks: all.map((copies) => copies.before) });
  const output = await runMigrations(project, plan, { worktree, target: sandboxTarget(project, sandbox) });
  // The command may have made its database anew, and that file is the one to check and record.
  await adoptStraysOrRefuse(project, sandbox, "checked");
  for (const copies of all) exportDatabase(copies.fork, copies.after);
  const { skipped, warnings } = verifyMigrations(project, plan, { worktree, before, after, others });
  // A file that the tool had run already is no news here.
  warnings.filter(({ code }) => code !== "migration_already_run").forEach(warn);
  const unfinished = await findUnfinishedWork(project, plan, {
    output,
    result: after,
    scratchPath: (name) => join(scratch, `${name}-${crypto.randomUUID()}`),
    async migrate(path) {
      const copies = { ...copiesIn(project, join(scratch, crypto.randomUUID())), [MAIN]: path };
      for (const file of Object.values(copies)) mkdirSync(dirname(file), { recursive: true });
      const target = targetFor(project, copies, { id: sandbox.id, port: sandbox.env.PORT ?? "" });
      await runMigrations(project, plan, { worktree, target, onTerminal: false });
      if (statSync(path).size > 0) return;
      // The sandbox's dotenv files must go on leading to the fork, since a dev server may be reading them.
      const message = `${plan.command} exited 0, but it does not take its database from the environment, so statebox can't check that it applied everything. Check with statebox diff.`;
      warn({ code: "migration_unverified", message });
    },
  });
  if (skipped.length + unfinished.length === 0) return;
  const lines = [...skipped, ...unfinished].map((line) => `\n  - ${line}`).join("");
  const code = skipped.length > 0 ? "migration_not_run" : "migration_incomplete";
  throw new TasukuError(code, `${plan.command} exited 0, but left work undone:${lines}`, {
    hint: skipped.length > 0 ? SKIPPED_HINT : NO_TERMINAL_HINT,
  });
}
