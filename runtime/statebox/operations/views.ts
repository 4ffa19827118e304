// Ledger records in the form that operations return.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { isRunning, sandboxPaths } from "../sandboxes/lookup.ts";
import { snapshotPath } from "../sandboxes/snapshots.ts";
import type { SandboxView, SnapshotView } from "./schemas.ts";

export function viewOf(project: Project, sandbox: Sandbox, running = isRunning(project, sandbox)): SandboxView {
  const { id, state, base_branch, base_commit, env, created_at, exit_code } = sandbox;
  const { branch, worktree, fork, artifacts } = sandboxPaths(project, sandbox);
  const names = existsSync(artifacts) ? readdirSync(artifacts).filter((name) => !name.endsWith(".tmp")) : [];
  return {
    id,
    state,
    branch,
    base_branch,
    base_commit,
    worktree_path: worktree,
    project_path: projectIn(project, worktree),
    db_path: fork,
    env,
    created_at,
    finished_at: sandbox.finished_at,
    command: sandbox.command,
    exit_code,
    artifacts: Object.fromEntries(names.sort().map((name) => [name, join(artifacts, name)])),
    baseline_sha256: sandbox.baseline_sha256,
    origin: sandbox.origin,
    running,
    purged: sandbox.purged_at !== null,
  };
}

export function snapshotView(project: Project, snapshot: Snapshot): SnapshotView {
  return { ...snapshot, path: snapshotPath(project, snapshot.sha256) };
}
