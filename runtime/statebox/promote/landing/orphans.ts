// The migration command and the git that moves the branch outlive a killed promote. Nothing is judged while they run.

import { existsSync } from "node:fs";
import { uptime } from "node:os";
import { takeWriteLock } from "../../../database/live/write-lock.ts";
import { git } from "../../../git/run.ts";
import { checkoutOf } from "../../../git/worktree.ts";
import { realDatabases } from "../../databases.ts";
import type { Promotion } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { asRefusal } from "../../sandboxes/snapshots.ts";

const ORPHAN_WAIT_MS = 60_000;
const CHECKOUT_WAIT_MS = 5000;
const POLL_MS = 100;
/** Git moves the branch just after it lets the index go. */
const REF_UPDATE_MS = 500;

async function outlasts(isThere: () => boolean, waitMs: number): Promise<boolean> {
  for (const deadline = Date.now() + waitMs; isThere(); await Bun.sleep(POLL_MS)) {
    if (Date.now() > deadline) return true;
  }
  return false;
}

export async function awaitOrphans(project: Project, promotion: Promotion): Promise<void> {
  const { command_pid: pid, updated_at, step, undo_step, branch } = promotion;
  if (Date.parse(updated_at) < Date.now() - uptime() * 1000) return;
  if (undo_step === null ? step === "merge" : undo_step === "revert")
    await awaitCheckout(project, branch, ORPHAN_WAIT_MS);
  if (pid === null || undo_step !== null) return;
  const isAlive = (): boolean =>
    /^[^Z]/.test(
      Bun.spawnSync(["/bin/sh", "-c", `kill -0 ${pid} && { ps -o stat= -p ${pid} || echo S; }`])
        .stdout.toString()
        .trim(),
    );
  if (isAlive()) project.reporter.note(`Waiting for the migration command (process ${pid}), which is still running…`);
  if (!(await outlasts(isAlive, ORPHAN_WAIT_MS))) return;
  const message = `The migration command (process ${pid}) is still running.`;
  throw refusal("migration_running", message, "Let it finish, or end it.");
}

/** Waits for any git that is at work where `branch` is checked out, or refuses. */
export async function awaitCheckout(project: Project, branch: string, waitMs = CHECKOUT_WAIT_MS): Promise<void> {
  const holder = await checkoutOf(project, branch);
  if (!holder?.exists) return;
  const lock = `${await git(["rev-parse", "--absolute-git-dir"], { cwd: holder.path })}/index.lock`;
  if (!existsSync(lock)) return;
  project.reporter.note(`Waiting for git, which is at work in ${holder.path}…`);
  if (await outlasts(() => existsSync(lock), waitMs)) {
    const hint = `Let it finish. If no git is running there, remove ${lock}.`;
    throw refusal("checkout_busy", `Another git has locked ${holder.path}.`, hint);
  }
  await Bun.sleep(REF_UPDATE_MS);
}

/** Waits for each real database's write lock, and lets it go again. A killed promote's helper may still hold it. */
export async function awaitWriters(project: Project): Promise<void> {
  for (const { path } of realDatabases(project).filter((database) => existsSync(database.path))) {
    const db = await takeWriteLock(path, project.signal).catch((error: unknown) => Promise.reject(asRefusal(error)));
    db.close();
  }
}
