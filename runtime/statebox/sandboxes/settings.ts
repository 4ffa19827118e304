// Brings existing sandboxes in line after `database`, `databases` or `variables` changed in statebox.yml.
// Each step is safe to repeat, and the digest of the settings is recorded last, so the next command
// finishes an update that was interrupted.

import { existsSync, lstatSync, rmSync } from "node:fs";
import { basename, join, normalize } from "node:path";
import { lastChangedMs } from "../../database/fingerprint.ts";
import { forkDatabase } from "../../database/fork.ts";
import { hasSqliteHeader } from "../../database/header.ts";
import { withSidecars } from "../../database/sidecars.ts";
import type { Checkout } from "../../git/tree.ts";
import { errorMessage } from "../../protocol/errors.ts";
import { realDatabase, realDatabases, realFiles } from "../databases.ts";
import type { OtherFork, Sandbox } from "../ledger/records.ts";
import { lock, type Project } from "../project.ts";
import { renameSavedDatabase } from "../timeline/storage.ts";
import { linkDatabases } from "../worktree/database-links.ts";
import { findOwnFiles, rewriteDotenvFiles, setDotenvVariables } from "../worktree/dotenv-copies.ts";
import { claimOwnPaths, preparedAt, removeLinksOut } from "../worktree/prepare.ts";
import { fillDataFolders } from "./data-folders.ts";
import { redirection, type Target, targetFor } from "./environment.ts";
import { allForks, forkFiles, forkIsInPlace, plannedForks, settingsDigest } from "./forks.ts";
import { claimSandbox, sandboxPaths, updateSandbox } from "./lookup.ts";
import { intactCheckout } from "./on-disk.ts";
import { snapshotPath, storeDatabase } from "./snapshots.ts";
import { filesInPlaceOf, moveToForks, setAside } from "./strays.ts";

/** A sandbox that can't be updated gets a warning, now and at each later command. */
export async function applySettings(project: Project, sandboxes: Sandbox[]): Promise<void> {
  const settings = settingsDigest(project);
  for (const { id } of sandboxes) {
    try {
      using claim = await claimSandbox(project, id);
      if (claim.sandbox.settings === settings || claim.sandbox.state === "discarded") continue;
      const sandbox = await updateForks(project, claim.sandbox);
      const target = updatedTarget(project, sandbox);
      const checkout = intactCheckout(project, sandbox);
      const excluded = checkout ? await updateWorktree(project, sandbox, checkout, target) : sandbox.excluded;
      const isInPlace = Object.values(target.files).every((fork) => forkIsInPlace(project, sandbox, fork));
      if (isInPlace) fillDataFolders(project, target.files);
      updateSandbox(project, sandbox, { env: target.variables, excluded, settings });
    } catch (error) {
      project.signal.throwIfAborted();
      const message = `statebox.yml has changed, and sandbox ${id} could not follow it: ${errorMessage(error)}`;
      project.reporter.warn({ code: "settings_not_applied", message });
    }
  }
}

async function updateForks(project: Project, before: Sandbox): Promise<Sandbox> {
  let sandbox = before;
  for (const planned of plannedForks(project)) {
    const isRenamed = ({ name, path }: OtherFork): boolean =>
      normalize(path) === normalize(planned.path) && !Object.hasOwn(project.config.databases, name);
    const known = sandbox.databases.find(({ name }) => name === planned.name) ?? sandbox.databases.find(isRenamed);
    sandbox = known ? renameFork(project, sandbox, known, planned) : await addFork(project, sandbox, planned);
  }
  return sandbox;
}

function renameFork(project: Project, sandbox: Sandbox, known: OtherFork, { name, path }: OtherFork): Sandbox {
  const databases = sandbox.databases.map((fork) => (fork === known ? { ...fork, name, path } : fork));
  project.ledger.transaction(() => {
    project.ledger.appliedMigrations.update({ sandbox_id: sandbox.id, database: known.name }, { database: name });
    renameSavedDatabase(project, sandbox.id, known.name, name);
    updateSandbox(project, sandbox, { databases });
  });
  return { ...sandbox, databases };
}

async function addFork(project: Project, sandbox: Sandbox, planned: OtherFork): Promise<Sandbox> {
  const { name } = planned;
  const { folder } = sandboxPaths(project, sandbox);
  const isTaken = allForks(project, sandbox).some(({ fork }) => fork === join(folder, planned.file));
  const file = isTaken ? join("databases", `${name}.added`, basename(planned.file)) : planned.file;
  const fork = join(folder, file);
  if (!forkIsInPlace(project, sandbox, fork)) throw new Error(`The folder of ${fork} is a link.`);
  // Held until the ledger lists the baseline, so that no prune drops it.
  using _ = await lock(project, "baselines");
  const baseline_sha256 = await storeDatabase(project, realDatabase(project, name).path);
  if (!takeOwnCopy(project, sandbox, name, fork)) await forkDatabase(snapshotPath(project, baseline_sha256), fork);
  project.reporter.note(`Sandbox ${sandbox.id} now has the database ${name} too.`);
  return updateSandbox(project, sandbox, { databases: [...sandbox.databases, { ...planned, file, baseline_sha256 }] });
}

/**
 * The sandbox may have written to this database before it was configured. That file becomes the fork, and the
 * result is true, only if the real one has not changed since the sandbox was made. Otherwise the app's later
 * writes would look like rows that the sandbox deleted, so the file is moved to the artifacts.
 */
function takeOwnCopy(project: Project, sandbox: Sandbox, name: string, fork: string): boolean {
  const { worktree, artifacts } = sandboxPaths(project, sandbox);
  const checkout = intactCheckout(project, sandbox);
  const since = (checkout && preparedAt(checkout)) ?? 0;
  const inWorktree = filesInPlaceOf(project, worktree, name);
  const untouched = inWorktree.filter((path) => lastChangedMs(path) <= since);
  for (const path of untouched) for (const file of withSidecars(path)) rmSync(file, { force: true });
  const isAtFork = lstatSync(fork, { throwIfNoEntry: false })?.isFile();
  const written = [...(isAtFork ? [fork] : []), ...inWorktree.filter((path) => !untouched.includes(path))];

  const isRealAsItWas = lastChangedMs(realDatabase(project, name).path) <= Date.parse(sandbox.created_at);
  const successor = isRealAsItWas ? written.find(hasSqliteHeader) : undefined;
  for (const path of written.filter((other) => other !== successor)) {
    let saved = join(artifacts, `earlier.${name}.db`);
    for (let number = 2; existsSync(saved); number++) saved = join(artifacts, `earlier.${name}.${number}.db`);
    setAside(path, saved);
    const message = `Sandbox ${sandbox.id} had its own ${path}, which can't be compared with the real database ${name} as it is now. That file is now ${saved}. Repeat in the sandbox what you did to it.`;
    project.reporter.warn({ code: "database_set_aside", message });
  }
  if (successor && successor !== fork) moveToForks([{ path: successor, fork }]);
  return successor !== undefined;
}

/** A database's variable keeps the query string that it had, which may have come from another shell. */
function updatedTarget(project: Project, sandbox: Sandbox): Target {
  const files = forkFiles(project, sandbox);
  const { variables } = targetFor(project, files, { id: sandbox.id, port: sandbox.env.PORT ?? "" });
  if (sandbox.env.SANDBOX_ATTEMPT) variables.SANDBOX_ATTEMPT = sandbox.env.SANDBOX_ATTEMPT;
  const redirect = redirection(project, { from: files, to: files });
  for (const name of realDatabases(project).flatMap((database) => database.variables)) {
    const earlier = sandbox.env[name];
    if (earlier !== undefined) variables[name] = redirect(name, earlier);
  }
  return { files, variables };
}

/** Returns the sandbox's own paths. */
async function updateWorktree(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  target: Target,
): Promise<string[]> {
  const { worktree } = checkout;
  const { excluded, dotenvFiles } = await claimOwnPaths(project, checkout, {
    excluded: [...sandbox.excluded, ...removeLinksOut(project, worktree)],
    dotenvFiles: findOwnFiles(worktree, sandbox.excluded).dotenvFiles,
  });
  rewriteDotenvFiles(project, dotenvFiles, {
    from: realFiles(project),
    to: target.files,
    checkouts: [project.top, worktree],
  });
  const dropped = Object.keys(sandbox.env).filter((name) => !Object.hasOwn(target.variables, name));
  setDotenvVariables(project, worktree, dotenvFiles, target, [...Object.keys(project.config.variables), ...dropped]);
  linkDatabases(project, worktree, target.files, { keepFiles: true });
  return excluded;
}
