// Makes a sandbox: a branch and worktree from a commit, a fork of each database, and copies of the
// ignored files that the app needs. These are made in parallel, and then the setup command runs.

import { accessSync, constants, existsSync, lstatSync, renameSync } from "node:fs";
import { basename, dirname } from "node:path";
import { forkDatabase } from "../../database/fork.ts";
import { removeTree } from "../../files/folders.ts";
import { markInUse } from "../../files/lock.ts";
import { nearestExisting } from "../../files/missing.ts";
import { markCheckout } from "../../git/recent.ts";
import { git, resolveCommit, tryGit } from "../../git/run.ts";
import type { Checkout } from "../../git/tree.ts";
import { checkOutFiles } from "../../git/worktree.ts";
import { freePort } from "../../process/free-port.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { redactUrls } from "../../secrets/redact.ts";
import { confinedSourceOf } from "../confine/lineage.ts";
import { databaseLabel, MAIN } from "../databases.ts";
import { shareIntegration } from "../integrate/share.ts";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import { lockSandbox, now, type Project, refusal } from "../project.ts";
import {
  checkOutPoint,
  findOrigin,
  forkPoint,
  inheritedFields,
  type Origin,
  rewriteForks,
} from "../timeline/origin.ts";
import { startChore } from "../worktree/background.ts";
import { findIncludes, type Stock } from "../worktree/includes.ts";
import { prepareWorktree, runSetup } from "../worktree/prepare.ts";
import { stockMeanwhile, takeSpare } from "../worktree/spares/spares.ts";
import { registerWorktree, scratchPath } from "../worktree/worktrees.ts";
import { fillDataFolders } from "./data-folders.ts";
import { targetFor } from "./environment.ts";
import { forkFiles, plannedForks, sandboxDatabases, sandboxTarget, settingsDigest } from "./forks.ts";
import { checkName, distrust, liveSandboxes, originAfterRemoteRun, sandboxPaths, updateSandbox } from "./lookup.ts";
import { forgetSandbox } from "./remove.ts";
import { digestsOf, findSnapshot, methodFor, snapshotFiles, snapshotPath, takeSnapshot } from "./snapshots.ts";

export interface CreateOptions {
  name?: string | undefined;
  from?: string | undefined;
  snapshot?: string | undefined;
  command?: string[] | undefined;
  /** The provider profile, for a sandbox that is to hold a remote run's result. */
  profile?: string | undefined;
  /** In place of `from` and `snapshot`, for sandboxes that must all start from one state. */
  start?: Start | undefined;
  /** Which of several attempts at one task it is, from 1. */
  attempt?: number | undefined;
  /** Called before the sandbox is listed, and before its lock is released. */
  onReady?: ((sandbox: Sandbox) => void) | undefined;
}

/**
 * Leaves nothing behind if it fails. If the process is killed, the sandbox stays in the ledger as
 * `creating`, so that the next create or a discard can remove its parts.
 */
export async function createSandbox(project: Project, options: CreateOptions): Promise<Sandbox> {
  const id = options.name ?? madeUpName();
  checkName(id, "sandbox");
  using _ = await lockSandbox(project, id);
  const [{ base, origin, snapshot, source }] = await allSettled([
    options.start ? Promise.resolve(options.start) : findStart(project, options),
    ensureNameIsFree(project, id),
  ]);
  if (source?.origin === "confined" && project.config.worktree.setup !== null) {
    await project.reporter.confirm(`${distrust(source)} Run its setup on this machine?`);
  }
  using _deferred = project.processSignals?.defer();
  const sandbox = register(project, id, base, options);
  const { worktree, branch } = sandboxPaths(project, sandbox);
  try {
    const finding = findIncludes(project);
    const checkOut = async (): Promise<{ checkout: Checkout; stock: Stock }> => {
      const commit = origin?.point.head_commit ?? base.base_commit;
      const checkout = await registerWorktree(project, { id, path: worktree, commit, branch });
      const spare = await takeSpare(project, id, checkout, origin?.point.tree ?? commit);
      const [, stock] = await allSettled([
        origin ? checkOutPoint(project, checkout, origin) : checkOutFiles(checkout, project.reporter.warn),
        finding.then((includes) => spare ?? stockMeanwhile(project, id, includes)),
      ]);
      return { checkout, stock };
    };
    const [{ checkout, stock }, baselines, includes] = await allSettled([
      checkOut(),
      origin ? forkPoint(project, sandbox, origin) : forkBaselines(project, sandbox, snapshot),
      finding,
    ]);
    const target = sandboxTarget(project, sandbox);
    const { excluded } = await prepareWorktree(project, checkout, target, includes, stock);
    await removeTree(scratchPath(project, id, "spare"));
    excluded.push(...(await shareIntegration(project, sandbox)));
    markCheckout(checkout);
    fillDataFolders(project, target.files);
    project.signal.throwIfAborted();
    await runSetup(project, worktree, target);
    // The point's databases have had the setup already, and running it again may have changed them.
    if (origin && project.config.worktree.setup !== null) await rewriteForks(project, sandbox);
    project.signal.throwIfAborted();
    options.onReady?.(sandbox);
    if (project.config.worktree.spares > 0) startChore(project, "spares");
    return project.ledger.withoutSync(() =>
      updateSandbox(project, sandbox, { state: "active", ...baselines, excluded }),
    );
  } catch (error) {
    // What can't be removed now stays in the ledger, where `status` finds it.
    await forgetSandbox(project, sandbox).catch(() => {});
    project.signal.throwIfAborted();
    throw error;
  }
}

export const madeUpName = (): string => `sb-${crypto.randomUUID().slice(0, 6)}`;

export interface Start {
  base: Base;
  origin: Origin | undefined;
  /** The sandbox whose work it holds: the origin's, or a confined one whose commits `from` names. */
  source: Sandbox | undefined;
  snapshot: Snapshot | undefined;
}

async function findStart(project: Project, options: CreateOptions): Promise<Start> {
  const snapshot = options.snapshot === undefined ? undefined : findSnapshot(project, options.snapshot);
  const origin = await findOrigin(project, options);
  if (origin) return { base: inheritedFields(origin), origin, snapshot, source: origin.source };
  const base = await resolveBase(project, options.from);
  const source = await confinedSourceOf(project, options.from && base.base_commit);
  return { base: source ? { ...base, origin: source.origin } : base, origin, snapshot, source };
}

/**
 * Checks that all the names are free, and fixes one commit and one copy of the data for them, since the branch
 * may move and the app may write while they are made.
 */
export async function sharedStart(
  project: Project,
  ids: string[],
  options: CreateOptions,
  method: Snapshot["method"],
): Promise<Start> {
  for (const id of ids) {
    checkName(id, "sandbox");
    using _ = await lockSandbox(project, id);
    await ensureNameIsFree(project, id);
  }
  const start = await findStart(project, options);
  return start.origin || start.snapshot ? start : { ...start, snapshot: await takeSnapshot(project, method) };
}

export interface RunningSandbox extends Disposable {
  sandbox: Sandbox;
  /** Removes the mark before this is disposed. */
  end(): void;
}

/** Marks the sandbox as running before it is listed, so that a prune can't take it before its command starts. */
export async function createRunningSandbox(project: Project, options: CreateOptions): Promise<RunningSandbox> {
  using marks = new DisposableStack();
  const onReady = (ready: Sandbox): void => void marks.use(markInUse(sandboxPaths(project, ready).runningMark));
  const sandbox = await createSandbox(project, { ...options, onReady });
  const held = marks.move();
  const end = (): void => held.dispose();
  return { sandbox, end, [Symbol.dispose]: end };
}

/** Like `Promise.all`, but waits for all the work before it throws, so that cleaning up is safe. */
async function allSettled<T extends Promise<unknown>[]>(work: [...T]): Promise<{ [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(work);
  return Promise.all(work) as Promise<{ [K in keyof T]: Awaited<T[K]> }>;
}

type Base = Pick<Sandbox, "base_branch" | "base_commit"> & Partial<Sandbox>;

/** A sandbox comes from the local branch that `from` names, or else from the branch that is checked out. */
async function resolveBase({ top: cwd }: Project, from = "HEAD"): Promise<Base> {
  const branchOf = async (revision: string): Promise<string | undefined> => {
    const { stdout } = await tryGit(
      ["rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", revision],
      { cwd },
    );
    return /^refs\/heads\/(?!statebox\/)(.+)/.exec(stdout)?.[1];
  };
  const [base_commit, named] = await Promise.all([resolveCommit(from, { cwd }), branchOf(from)]);
  if (base_commit) return { base_commit, base_branch: named ?? (await branchOf("HEAD")) ?? null };
  if (from !== "HEAD")
    throw new TasukuError("ref_not_found", `${from} names no commit.`, {
      hint: "git branch --all shows the branches.",
      kind: "usage",
    });
  const hint = "Commit your files first: a sandbox starts from a commit.";
  throw new TasukuError("no_commit", "The repository has no commit yet.", { hint, kind: "usage" });
}

/** A repository at the top of a container's file system, such as /app, often has no room beside it. */
function requireWritable(folder: string): void {
  const nearest = nearestExisting(folder);
  try {
    accessSync(`${nearest}/.`, constants.W_OK);
  } catch (cause) {
    const message = `Worktrees go in ${folder}, and ${nearest} is not a folder that you can write to.`;
    const hint = `Make ${dirname(folder)} a folder of yours, or a link to one.`;
    throw new TasukuError("folder_unwritable", message, { hint, cause });
  }
}

/** A failed create removes the branch and folders with this name, so none of them may exist yet. */
async function ensureNameIsFree(project: Project, id: string): Promise<void> {
  const [earlier] = project.ledger.sandboxes.all({ id });
  if (earlier?.state === "creating") await forgetSandbox(project, earlier);
  else if (earlier && earlier.state !== "discarded") {
    const hint = `Choose another name, or run statebox discard ${earlier.id} first.`;
    throw refusal("sandbox_exists", `There is a sandbox ${earlier.id} already (${earlier.state}).`, hint);
  }
  const { branch, worktree, folder } = sandboxPaths(project, { id, database_name: "" });
  requireWritable(dirname(worktree));
  const hint = earlier
    ? `Run statebox discard ${id}, or choose another name.`
    : "Choose another name, or remove that first.";
  // Git can't have a branch `a` and a branch `a/b` at the same time.
  const list = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/statebox"];
  const branches = (await git(list, { cwd: project.top })).split("\n");
  if (branches.includes("statebox")) {
    const message = "There is a branch statebox, so git can make no branch statebox/ID for a sandbox.";
    throw refusal("branch_exists", message, "Rename it: git branch -m statebox NEW-NAME");
  }
  const clash = branches.find((name) => name === branch || name.startsWith(`${branch}/`));
  if (clash) throw refusal("branch_exists", `There is a branch ${clash} already.`, hint);
  const taken = [worktree, folder].find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken) throw refusal("folder_exists", `${taken} exists already.`, hint);
}

/** Frees a discarded sandbox's name by renaming it, with its artifacts, to name@1, name@2… */
function renameDiscarded(project: Project, earlier: Sandbox): void {
  let number = 1;
  while (project.ledger.sandboxes.all({ id: `${earlier.id}@${number}` }).length > 0) number++;
  const renamed = updateSandbox(project, earlier, { id: `${earlier.id}@${number}` });
  const { artifacts } = sandboxPaths(project, earlier);
  if (existsSync(artifacts)) renameSync(artifacts, sandboxPaths(project, renamed).artifacts);
}

function register(project: Project, id: string, base: Base, { command, profile, attempt }: CreateOptions): Sandbox {
  const { ledger } = project;
  const sandbox: Sandbox = {
    id,
    state: "creating",
    origin: "local",
    profile: null,
    syncing_commit: null,
    baseline_sha256: null,
    baseline_commit: base.base_commit,
    database_name: basename(project.database),
    databases: plannedForks(project),
    settings: settingsDigest(project),
    env: {},
    excluded: [],
    command: command?.map(redactUrls) ?? null,
    exit_code: null,
    created_at: now(),
    finished_at: null,
    head_commit: null,
    final_tree: null,
    final_fingerprint: null,
    purged_at: null,
    ...base,
    ...(profile === undefined ? {} : { origin: originAfterRemoteRun(base), profile }),
  };
  ledger.transaction(() => {
    for (const earlier of ledger.sandboxes.all({ id })) renameDiscarded(project, earlier);
    const others = liveSandboxes(project);
    const port = String(freePort(new Set(others.map(({ env }) => Number(env.PORT)))));
    sandbox.env = targetFor(project, forkFiles(project, sandbox), { id, port }).variables;
    if (attempt !== undefined) sandbox.env.SANDBOX_ATTEMPT = String(attempt);
    ledger.sandboxes.insert(sandbox);
  });
  return sandbox;
}

type Baselines = Pick<Sandbox, "baseline_sha256" | "databases">;

async function forkBaselines(project: Project, sandbox: Sandbox, chosen: Snapshot | undefined): Promise<Baselines> {
  const forks = sandboxDatabases(project, sandbox);
  const held = chosen ? snapshotFiles(project, chosen, "The sandbox gets it as it is now.") : {};
  const present =
    Object.keys(held).length < forks.length ? digestsOf(await takeSnapshot(project, methodFor(sandbox.profile))) : {};
  const digests = { ...present, ...(chosen && digestsOf(chosen)) };
  for (const { name, fork } of forks) {
    const progress = project.reporter.progress(`Forking the ${databaseLabel(name)}`);
    await forkDatabase(snapshotPath(project, digests[name] as string), fork).finally(progress.finish);
  }
  return {
    baseline_sha256: digests[MAIN] as string,
    databases: sandbox.databases.map((other) => ({ ...other, baseline_sha256: digests[other.name] as string })),
  };
}
