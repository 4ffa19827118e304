// `statebox check`: the checks on a copy of a sandbox as it is now, uncommitted work included.
import { mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { databaseFileProblem } from "../../changes/database-changes.ts";
import { exportDatabase } from "../../database/export.ts";
import { forkDatabase } from "../../database/fork.ts";
import { commitWork } from "../../git/commit.ts";
import { resolveCommit } from "../../git/run.ts";
import { inCheckout } from "../../git/tree.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { type DatabaseFiles, databaseLabel, fileOf, MAIN } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { fillDataFolders } from "../sandboxes/data-folders.ts";
import type { Target } from "../sandboxes/environment.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { claimSandbox, refuseDiscarded, sandboxPaths } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { presentDatabases, presentTree } from "../sandboxes/present.ts";
import { markRunning } from "../sandboxes/removal-guard.ts";
import { makeScratch } from "../timeline/storage.ts";
import { refuseUnfinishedRewind } from "../timeline/unfinished.ts";
import { rewriteDotenvFiles, setDotenvVariables } from "../worktree/dotenv-copies.ts";
import { copyIncludes } from "../worktree/includes.ts";
import type { CheckResult } from "./result.ts";
import { type CheckHooks, runChecks, type Subject } from "./run.ts";
import { includesOf, stampUntracked } from "./stamp.ts";
import { type Check, configuredChecks } from "./store.ts";

/** Those that `names` asks for, or all, in the order of statebox.yml. */
export function chooseChecks(project: Project, names: string[] | undefined): Check[] {
  const all = configuredChecks(project);
  if (all.length === 0) {
    const hint = `Add them to ${join(project.root, CONFIG_FILE)}, as in: checks: {test: npm test}`;
    throw new TasukuError("check_not_found", "The project has no checks.", { hint, kind: "usage" });
  }
  const unknown = names?.find((name) => !Object.hasOwn(project.config.checks, name));
  if (unknown !== undefined) {
    const hint = `${CONFIG_FILE} has: ${all.map(({ name }) => name).join(", ")}.`;
    throw new TasukuError("check_not_found", `There is no check ${unknown}.`, { hint, kind: "usage" });
  }
  return all.filter(({ name }) => names?.includes(name) ?? true);
}

/** The caller asks the user first if the sandbox came from a remote run. */
export async function checkSandbox(
  project: Project,
  id: string,
  options: CheckHooks & { checks: Check[] },
): Promise<CheckResult[]> {
  using scratch = await makeScratch(project);
  using claimed = new DisposableStack();
  const { sandbox } = claimed.use(await claimSandbox(project, id));
  refuseDiscarded(sandbox);
  refuseUnfinishedRewind(project, sandbox);
  const subject = await freeze(project, sandbox, scratch.path);
  // Tests can take long, and an agent that ends meanwhile needs the lock to save its work. The mark
  // keeps a discard out.
  using _ = await markRunning(project, sandbox);
  claimed.dispose();
  return await runChecks(project, sandbox, subject, options);
}

/** Takes the state once, so that all checks see the same although the agent goes on working. */
async function freeze(project: Project, sandbox: Sandbox, scratch: string): Promise<Subject> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) throw new TasukuError("worktree_missing", `The worktree of ${sandbox.id} is gone.`);
  const untracked = await stampUntracked(project, sandbox);
  const { tree, base, warnings } = await presentTree(project, sandbox, checkout, { scratch, keepObjects: true });
  warnings.forEach(project.reporter.warn);
  const head = (await resolveCommit("HEAD", inCheckout(checkout))) ?? null;
  const work = { tree, base, head, message: `Check sandbox ${sandbox.id}` };
  const commit = (await commitWork(work, inCheckout(checkout))) ?? base;

  const frozen = Object.entries(presentDatabases(project, sandbox)).map(([name, file]) => {
    const problem = databaseFileProblem(file);
    if (problem) {
      const message = `The ${databaseLabel(name)} of ${sandbox.id} can't be copied: ${file} is gone, or not a file.`;
      throw new TasukuError(problem.code, message);
    }
    const path = join(scratch, "databases", name);
    mkdirSync(dirname(path), { recursive: true });
    exportDatabase(file, path);
    return { name, path };
  });
  return {
    stamp: { tree, untracked, merge: null },
    commit,
    copyIncludes: (worktree, target) => copyOwnIncludes(project, sandbox, worktree, target),
    async copyData(copies) {
      for (const { name, path } of frozen) await forkDatabase(path, fileOf(copies, name));
      fillDataFolders(withDatabasesAt(project, forkFiles(project, sandbox)), copies);
    },
  };
}

/** The sandbox's packages and dotenv files, which its agent may have changed. */
async function copyOwnIncludes(project: Project, sandbox: Sandbox, worktree: string, target: Target): Promise<void> {
  const origin = sandboxPaths(project, sandbox).worktree;
  const includes = await includesOf(project, sandbox);
  const { dotenvFiles } = copyIncludes(project, worktree, includes, { origin });
  rewriteDotenvFiles(project, dotenvFiles, {
    from: forkFiles(project, sandbox),
    to: target.files,
    checkouts: [origin, worktree],
  });
  setDotenvVariables(project, worktree, dotenvFiles, target, Object.keys(project.config.variables));
}

/** The project as if `files` were its real databases, so that data folders are copied from beside them. */
function withDatabasesAt(project: Project, files: DatabaseFiles): Project {
  const others = Object.entries(project.config.databases).map(([name, database]) => [
    name,
    { ...database, path: relative(project.root, fileOf(files, name)) },
  ]);
  const config = { ...project.config, databases: Object.fromEntries(others) };
  return { ...project, config, database: fileOf(files, MAIN) };
}
