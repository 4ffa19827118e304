// Finds what is broken in a project, such as an interrupted command or a deleted worktree, and says how
// to fix each. It repairs nothing itself.

import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { checkDatabase } from "../../database/check.ts";
import { isLocked } from "../../files/lock.ts";
import { git } from "../../git/run.ts";
import { isFolder } from "../../git/worktree.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import { databaseKey } from "../config/database-names.ts";
import { databaseLabel, type RealDatabase, realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockPath, type Project, sandboxWorktrees } from "../project.ts";
import { describeUnfinished, unfinishedPromotions } from "../promote/journal.ts";
import { unfinishedRewind } from "../timeline/unfinished.ts";
import { trashFailure, trashFolder } from "../worktree/trash.ts";
import { scratchPath } from "../worktree/worktrees.ts";
import { sandboxDatabases } from "./forks.ts";
import { isBusy, isRunning, sandboxPaths } from "./lookup.ts";
import { intactCheckout } from "./on-disk.ts";
import { digestsOf, isStored, snapshotPath } from "./snapshots.ts";
import { describeStray, strayDatabases } from "./strays.ts";

export interface Problem {
  code: Code;
  /** The sandbox that it concerns. */
  id: string | null;
  message: string;
  fix: string;
}

export async function findProblems(project: Project): Promise<Problem[]> {
  const format = "--format=%(refname:lstrip=2)";
  const branches = new Set((await git(["for-each-ref", format, "refs/heads/"], { cwd: project.top })).split("\n"));
  const promotions = isLocked(lockPath(project, "promote")) ? [] : unfinishedPromotions(project);
  const isGone = (sha256: string): boolean => !isStored(project, sha256);
  const lost = project.ledger.snapshots
    .all()
    .filter((snapshot) => snapshot.name && Object.values(digestsOf(snapshot)).some(isGone));
  return [
    ...realDatabases(project).flatMap(databaseProblems),
    ...promotions.map((promotion) => ({ id: promotion.sandbox_id, ...describeUnfinished(project, promotion) })),
    ...project.ledger.sandboxes.all().flatMap((sandbox) => sandboxProblems(project, sandbox, branches)),
    ...unlistedWorktrees(project),
    ...trashProblems(project),
    ...lost.map(({ name }) => ({
      code: "baseline_missing" as const,
      id: null,
      message: `The file of snapshot ${name} is gone.`,
      fix: `statebox snapshot delete ${name}`,
    })),
  ];
}

function trashProblems(project: Project): Problem[] {
  const failure = trashFailure(project);
  if (!failure) return [];
  const message = `The files of a discarded sandbox could not be deleted: ${failure}`;
  return [{ code: "discard_interrupted", id: null, message, fix: `Delete ${trashFolder(project)} yourself.` }];
}

/** Worktrees that the ledger does not list, as after `git clean -x` has deleted .statebox. */
function unlistedWorktrees(project: Project): Problem[] {
  const worktrees = sandboxWorktrees(project);
  // Read second, since a create lists its sandbox before it makes the worktree.
  const listed = new Set(project.ledger.sandboxes.all().map(({ id }) => id));
  return worktrees
    .filter(({ root, id, worktree }) => root === project.root && !listed.has(id) && isFolder(worktree))
    .map(({ id, worktree }) => ({
      code: "worktree_unlisted",
      id,
      message: `${worktree} is a sandbox's worktree, but the ledger does not list it.`,
      fix: `Take what you need from it, remove it with git worktree remove --force, then: git branch -D statebox/${id}`,
    }));
}

function databaseProblems({ name, path }: RealDatabase): Problem[] {
  try {
    if (existsSync(path)) checkDatabase(path);
    return [];
  } catch (thrown) {
    const { code, message } = toTasukuError(thrown);
    return [{ code, id: null, message, fix: `Check ${databaseKey(name)}.path in statebox.yml.` }];
  }
}

function sandboxProblems(project: Project, sandbox: Sandbox, branches: Set<string>): Problem[] {
  if (isBusy(project, sandbox)) return [];
  const { id, state, base_branch } = sandbox;
  const { worktree, branch, folder, artifacts } = sandboxPaths(project, sandbox);
  const discard = `statebox discard ${id}`;
  const when = (condition: unknown, code: Code, message: string, fix = discard): Problem[] =>
    condition ? [{ code, id, message, fix }] : [];
  if (state === "creating")
    return when(true, "create_interrupted", `The create of ${id} was interrupted.`, `Create it again, or: ${discard}`);
  if (state === "discarded") {
    const isLeft = lstatSync(folder, { throwIfNoEntry: false }) || (sandbox.purged_at && existsSync(artifacts));
    return when(isLeft, "discard_interrupted", `The discard of ${id} was interrupted.`);
  }
  const wasInterrupted = state === "active" && sandbox.command && !isRunning(project, sandbox);
  const gitDir = intactCheckout(project, sandbox)?.gitDir;
  const elsewhere = isFolder(worktree)
    ? undefined
    : sandboxWorktrees(project).find((known) => known.id === id && isFolder(known.worktree))?.worktree;
  const strays = strayDatabases(project, sandbox);
  const rewind = unfinishedRewind(project, sandbox);
  return [
    ...(rewind ? [{ code: "rewind_unfinished" as const, id, ...rewind }] : []),
    ...when(!isFolder(worktree) && !elsewhere, "worktree_missing", `The worktree of ${id} is missing: ${worktree}`),
    ...when(
      elsewhere,
      "worktree_elsewhere",
      `The worktree of ${id} is in ${elsewhere}, not in ${worktree}: it was moved, or this repository is a copy.`,
      `Move it back with git worktree move. Or, leaving that folder alone: ${discard}`,
    ),
    ...strays.flatMap((stray) =>
      when(
        stray.obstacle,
        "database_link_replaced",
        describeStray(stray),
        `Move it over ${stray.fork}, or delete it. The next statebox exec makes the link again.`,
      ),
    ),
    ...when(
      isFolder(worktree) && !(gitDir && existsSync(join(worktree, ".git"))),
      "worktree_broken",
      `The worktree of ${id} is no longer linked to the repository.`,
    ),
    ...when(
      !branches.has(branch),
      "branch_missing",
      `The branch ${branch} of ${id} is missing.`,
      `statebox finalize ${id} makes it again, or: ${discard}`,
    ),
    ...sandboxDatabases(project, sandbox).flatMap(({ name, fork, baseline_sha256 }) => [
      ...when(
        !existsSync(fork) && !strays.some((stray) => stray.name === name && !stray.obstacle),
        "database_missing",
        `The ${databaseLabel(name)} of ${id} is missing: ${fork}`,
      ),
      ...when(
        !existsSync(snapshotPath(project, baseline_sha256 ?? "")),
        "baseline_missing",
        `The baseline of ${id} is missing, so its ${databaseLabel(name)} can't be compared.`,
      ),
    ]),
    ...when(
      base_branch && !branches.has(base_branch) && state !== "promoted",
      "base_branch_missing",
      `${id} came from the branch ${base_branch}, which is gone.`,
      `git branch ${base_branch} COMMIT, or: ${discard}`,
    ),
    ...when(
      wasInterrupted,
      "run_interrupted",
      `The run in ${id} was interrupted before it was finalized.`,
      `statebox finalize ${id}`,
    ),
    ...when(
      sandbox.syncing_commit && gitDir && existsSync(join(gitDir, "MERGE_HEAD")),
      "sync_unfinished",
      `The sync of ${id} is unfinished.`,
      `Settle its conflicts, then: statebox sync ${id}`,
    ),
    ...when(
      existsSync(scratchPath(project, id, "merge")) &&
        !unfinishedPromotions(project).some(({ sandbox_id }) => sandbox_id === id),
      "scratch_left",
      `A promote or undo of ${id} was interrupted, and left its scratch tree. Nothing is half done.`,
      `Repeat that command, or: ${discard}`,
    ),
  ];
}
