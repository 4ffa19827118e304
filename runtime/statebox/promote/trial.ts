// The trial merge: a scratch tree that holds the result, prepared like a sandbox.

import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { forkDatabase } from "../../database/fork.ts";
import { readScripts } from "../../database/scripts/run.ts";
import { commitTree } from "../../git/commit.ts";
import { mergeIfDisjoint } from "../../git/disjoint.ts";
import { refusePlaintextCommits } from "../../git/encryption.ts";
import { listPaths, pinPaths, startMerge, unmergedPaths } from "../../git/merge.ts";
import { git, isAncestor, tryGit } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { checkOutFiles, despiteFilters } from "../../git/worktree.ts";
import { freePort } from "../../process/free-port.ts";
import type { FileChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import { type MigrationPlan, planMigrations } from "../adapters/plan.ts";
import type { DatabaseFiles } from "../databases.ts";
import { copiesIn, fileOf, MAIN } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { type Target, targetFor } from "../sandboxes/environment.ts";
import { promoteFolder } from "../sandboxes/remove.ts";
import { baseAfterUndo } from "../sandboxes/sync.ts";
import { unconfiguredDatabases } from "../sandboxes/unconfigured.ts";
import { findIncludes } from "../worktree/includes.ts";
import { combinePackages } from "../worktree/packages/combine.ts";
import { pointAt, prepareWorktree, protectedPaths, runSetup } from "../worktree/prepare.ts";
import { refuseReplacedLinks } from "../worktree/replaced-links.ts";
import { runGuarded } from "./checks/guard.ts";
import { type MigrationRun, runMigrations } from "./migrations.ts";
import type { Needs } from "./needs.ts";

export interface Merge {
  branch: string;
  onto: string;
  /** Null if there is nothing to merge. No ref leads to it until it lands. */
  commit: string | null;
}

/** Finishes a merge or revert that was begun in `scratch`. Returns its tree, or the paths in conflict. */
export async function settle(project: Project, scratch: Checkout, onto: string): Promise<string | string[]> {
  await pinPaths(scratch, onto, protectedPaths(project));
  const conflicts = await unmergedPaths(scratch);
  return conflicts.length > 0 ? conflicts : git(["write-tree"], inCheckout(scratch));
}

/** Leaves the result as the HEAD and index of `scratch`, which may still have no files. */
export async function mergeOnTrial(
  project: Project,
  sandbox: Sandbox,
  scratch: Checkout,
  { branch, onto, head, base }: Record<"branch" | "onto" | "head" | "base", string>,
): Promise<Merge> {
  const options = inCheckout(scratch);
  const { warn } = project.reporter;
  const since = await baseAfterUndo(project, sandbox.id, base);
  if (!since && (await isAncestor(head, onto, options))) {
    await git(["read-tree", onto], options);
    return { branch, onto, commit: null };
  }
  const [shared, another] = (await tryGit(["merge-base", "--all", onto, since ?? head], options)).stdout.split("\n");
  if (!shared || another || !(await mergeIfDisjoint(scratch, { base: shared, ours: onto, theirs: head }))) {
    await checkOutFiles(scratch, warn);
    await despiteFilters(scratch, warn, (usable) => startMerge(usable, head, since));
  }
  const tree = await settle(project, scratch, onto);
  if (typeof tree !== "string") {
    const hint = `Run statebox sync ${sandbox.id}, settle the conflict in the sandbox, and promote again.`;
    throw refusal("merge_conflict", `${sandbox.id} conflicts with ${branch} in:${listPaths(tree)}`, hint);
  }
  if (head === onto) return { branch, onto, commit: null };
  await refusePlaintextCommits(onto, head, options);
  const commit = await commitTree(tree, [onto, head], `Merge sandbox ${sandbox.id} into ${branch}`, options);
  await git(["update-ref", "--no-deref", "HEAD", commit], options);
  return { branch, onto, commit };
}

export interface Trial {
  plan: MigrationPlan;
  /** The scratch tree. */
  worktree: string;
  files: FileChange[];
  /** The databases that the migrations can write to. */
  reach: string[];
  /** New places for a copy of each database, which no command left by a killed promote knows. */
  newCopies(label: string): Promise<DatabaseFiles>;
  /** Warns of SQLite files that the runs so far wrote to, and that are none of the databases. */
  unconfigured(): Promise<Warning[]>;
  /** Runs the migrations from the scratch tree, with all in it leading to `databases`. */
  migrate(databases: DatabaseFiles, options?: Omit<MigrationRun, "worktree" | "target">): Promise<string>;
}

/** With the whole tree, this runs the setup command, and so the sandbox's code, against copies of `sources`. */
export async function prepareTrial(
  project: Project,
  sandbox: Sandbox,
  scratch: Checkout,
  { merge, sources, needs }: { merge: Merge; sources: DatabaseFiles; needs: Needs },
): Promise<Trial> {
  const { id } = sandbox;
  const { worktree } = scratch;
  const newCopies = async (label: string): Promise<DatabaseFiles> => {
    const copies = copiesIn(project, join(promoteFolder(project, id), `${label}-${crypto.randomUUID().slice(0, 8)}`));
    for (const copy of Object.values(copies)) mkdirSync(dirname(copy), { recursive: true });
    return copies;
  };
  const port = String(freePort());
  const targetOf = (databases: DatabaseFiles): Target => targetFor(project, databases, { id, port });
  const { files, command } = needs;
  const plan = {
    ...planMigrations(project, files, merge.branch, { worktree, database: fileOf(sources, MAIN) }),
    command,
  };

  let target = targetOf(await newCopies("setup"));
  const runsSetup = needs.isWholeTree && project.config.worktree.setup !== null;
  const needsIncludes = command !== null || runsSetup;
  const merged = { worktree, changed: files.map(({ path }) => path), isUsed: needsIncludes };
  plan.warnings.push(...(await combinePackages(project, sandbox, merged)));
  const { dotenvFiles } = await prepareWorktree(
    project,
    scratch,
    target,
    needsIncludes ? await findIncludes(project) : [],
  );
  if (runsSetup) {
    for (const [name, source] of Object.entries(sources)) await forkDatabase(source, fileOf(target.files, name));
    await runSetup(project, worktree, target, runGuarded);
  }
  const migrate: Trial["migrate"] = async (databases, options) => {
    const from = target.files;
    target = targetOf(databases);
    pointAt(project, worktree, dotenvFiles, { from, to: target });
    const output = await runMigrations(project, plan, { ...options, worktree, target });
    refuseReplacedLinks(project, worktree);
    return output;
  };
  const unconfigured = (): Promise<Warning[]> => unconfiguredDatabases(project, scratch, target.files);
  const reach = plan.command !== null || attachesAny(worktree, plan.files) ? Object.keys(sources) : [MAIN];
  return { plan, worktree, files, reach, newCopies, migrate, unconfigured };
}

/** SQL files run on the main database, and reach another only by ATTACH. */
function attachesAny(worktree: string, files: string[]): boolean {
  try {
    return readScripts(worktree, files).some(({ statements }) => statements.some(({ words }) => words[0] === "ATTACH"));
  } catch {
    // Running a file that can't be read says what is wrong with it.
    return false;
  }
}
