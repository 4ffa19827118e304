// Runs checks in a scratch tree, each on new copies of the databases. So a check may write, format and
// delete as it likes: it changes neither the sandbox, nor the tree from which a promote migrates, nor
// the data that the next check sees. New files stay, so that one check can build what the next tests, but
// the project's own files are put back: no check may pass on a fix that will never land.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { checkOutFiles } from "../../git/worktree.ts";
import { freePort } from "../../process/free-port.ts";
import { redactUrls } from "../../secrets/redact.ts";
import { copiesIn, type DatabaseFiles, realFiles } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockSandbox, type Project, projectIn } from "../project.ts";
import { runGuarded } from "../promote/checks/guard.ts";
import { commandEnvironment, type Target, targetFor } from "../sandboxes/environment.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { makeScratch } from "../timeline/storage.ts";
import { linkDatabases } from "../worktree/database-links.ts";
import { findIncludes } from "../worktree/includes.ts";
import { prepareWorktree, runSetup } from "../worktree/prepare.ts";
import { scratchWorktree } from "../worktree/worktrees.ts";
import { CHECKING } from "./nested.ts";
import type { CheckResult } from "./result.ts";
import { runOne } from "./run-one.ts";
import type { Stamp } from "./stamp.ts";
import { type Check, checkFiles, resultOf, storeRun } from "./store.ts";
import { guardTrackedFiles } from "./tracked-files.ts";

/** What the checks run on. */
export interface Subject {
  stamp: Stamp;
  commit: string;
  /** Copies ignored files into the tree. The checkout then supplies those that are still missing. */
  copyIncludes(worktree: string, target: Target): Promise<void>;
  /** Writes the databases and their folders. Nothing is at those paths. */
  copyData(copies: DatabaseFiles): Promise<void>;
}

export interface CheckHooks {
  /** Called as each check ends. */
  onCheck?: ((result: CheckResult) => void) | undefined;
}

/** Stores each result. A check that fails stops no other. */
export async function runChecks(
  project: Project,
  sandbox: Sandbox,
  subject: Subject,
  { checks, onCheck }: CheckHooks & { checks: Check[] },
): Promise<CheckResult[]> {
  const { id } = sandbox;
  using _lock = await lockSandbox(project, id, "checking");
  using _deferred = project.processSignals?.defer();
  using scratch = await makeScratch(project);
  const data = join(scratch.path, "copies");
  const target = targetFor(project, copiesIn(project, data), { id, port: String(freePort()) });
  const renewData = async (): Promise<void> => {
    await removeTree(data);
    await subject.copyData(target.files);
  };
  const forks = Object.values(forkFiles(project, sandbox));

  await using tree = await scratchWorktree(project, id, "check", subject.commit);
  const { worktree } = tree;
  await checkOutFiles(tree, project.reporter.warn);
  await subject.copyIncludes(worktree, target);
  await prepareWorktree(project, tree, target, await findIncludes(project));
  if (project.config.worktree.setup !== null) {
    await renewData();
    const databases = [...Object.values(realFiles(project)), ...forks];
    await runSetup(project, worktree, target, (...[context, command, options]) =>
      runGuarded(context, command, { ...options, databases }),
    );
  }

  const results: CheckResult[] = [];
  const putBack = checks.length > 1 ? await guardTrackedFiles(project, tree, subject.commit) : undefined;
  for (const check of checks) {
    const earlier = results.at(-1);
    if (earlier) await putBack?.(earlier.name);
    await renewData();
    // An earlier command may have put a database of its own in a link's place.
    linkDatabases(project, worktree, target.files);
    const files = checkFiles(project, sandbox, check.name);
    // If this run is interrupted, the last one's verdict must not be left beside its output.
    rmSync(files.result, { force: true });
    project.reporter.note(`Running the check ${check.name} of ${id}: ${redactUrls(check.command)}`);
    const env = { ...commandEnvironment(project, target, worktree), [CHECKING]: project.home };
    const place = { cwd: projectIn(project, worktree), env };
    const outcome = await runOne(project, check.command, { ...place, forks, outputPath: files.output });
    const run = { on: subject.stamp.merge ? ("merge" as const) : ("sandbox" as const), ...outcome };
    storeRun(project, sandbox, check, subject.stamp, run);
    const result = resultOf(check, run);
    results.push(result);
    onCheck?.(result);
  }
  project.signal.throwIfAborted();
  return results;
}
