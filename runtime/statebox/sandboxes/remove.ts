import { join } from "node:path";
import { removeTree } from "../../files/folders.ts";
import { git, resolveCommit } from "../../git/run.ts";
import { checkoutOf, uninterrupted } from "../../git/worktree.ts";
import { uncancellable } from "../context.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lock, type Project } from "../project.ts";
import { removeTimeline } from "../timeline/storage.ts";
import { removeWorktree, scratchPath } from "../worktree/worktrees.ts";
import { sandboxPaths } from "./lookup.ts";

/** Where a promote keeps its copies of the database while it is under way. */
export const promoteFolder = ({ home }: Project, id: string): string => join(home, "promotes", id);

/** Removes whatever is left of a sandbox's worktree, branch, checkpoints and databases. Follows no link. */
export async function removeParts(project: Project, sandbox: Sandbox): Promise<void> {
  const { worktree, branch, folder } = sandboxPaths(project, sandbox);
  const scratches = (["merge", "rescue", "check", "spare"] as const).map((use) =>
    scratchPath(project, sandbox.id, use),
  );
  for (const path of [worktree, ...scratches]) await removeWorktree(project, path);
  // A renamed sandbox (name@1) has no branch, and its id may not be a valid branch name.
  if (!sandbox.id.includes("@")) await removeBranch(project, branch);
  await removeTimeline(project, sandbox.id);
  await removeTree(promoteFolder(project, sandbox.id));
  // Removed last, so that `status` can tell from this folder that a removal was interrupted.
  await removeTree(folder);
}

/** Removes a sandbox that holds no work, with its line in the ledger. */
export async function forgetSandbox(project: Project, sandbox: Sandbox): Promise<void> {
  await removeParts(project, sandbox);
  project.ledger.sandboxes.remove({ id: sandbox.id });
}

async function removeBranch(project: Project, branch: string): Promise<void> {
  using _ = await lock(uncancellable(project), "worktrees");
  const holder = await checkoutOf(project, branch);
  if (holder?.exists) {
    project.reporter.warn({ code: "branch_kept", message: `${branch} was kept: it is checked out in ${holder.path}.` });
  } else if (await resolveCommit(`refs/heads/${branch}`, { cwd: project.top })) {
    await git(["update-ref", "--no-deref", "-d", `refs/heads/${branch}`], uninterrupted({ cwd: project.top }));
  }
}
