// Ledger records in the form that operations return.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { MAIN } from "../databases.ts";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { isRunning, sandboxPaths } from "../sandboxes/lookup.ts";
import { isPacked } from "../sandboxes/packed.ts";
import { snapshotDigest, snapshotPath, storedIn } from "../sandboxes/snapshots.ts";
import type { DatabasePaths, SandboxView, SnapshotView } from "./schemas.ts";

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
    databases: otherDatabasePaths(sandboxDatabases(project, sandbox).map(({ name, fork: path }) => ({ name, path }))),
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
  const others = Object.entries(snapshot.databases).map(([name, sha256]) => [
    name,
    { sha256, path: snapshotPath(project, sha256) },
  ]);
  const { name, sha256, bytes, created_at } = snapshot;
  return {
    name,
    sha256,
    bytes,
    created_at,
    compacted: storedIn(snapshot).some(
      (digest) => !existsSync(snapshotPath(project, digest)) && isPacked(project, digest),
    ),
    digest: snapshotDigest(snapshot),
    path: snapshotPath(project, snapshot.sha256),
    databases: Object.fromEntries(others),
  };
}

export function otherDatabasePaths(databases: { name: string; path: string }[]): DatabasePaths {
  const others = databases.filter(({ name }) => name !== MAIN);
  return Object.fromEntries(others.map(({ name, path }) => [name, { db_path: path }]));
}
