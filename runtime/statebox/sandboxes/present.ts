// A sandbox's files and databases as they are now, for commands that only read.

import { takeFingerprint } from "../../database/fingerprint.ts";
import { temporaryFolder } from "../../files/temporary.ts";
import { type Checkout, snapshotTree, type TreeSnapshot } from "../../git/tree.ts";
import { despiteFilters } from "../../git/worktree.ts";
import type { DatabaseFiles } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { presentFile } from "../timeline/fork-files.ts";
import { sandboxDatabases } from "./forks.ts";
import { currentBase } from "./on-disk.ts";

/**
 * New objects go to `scratch` unless `keepObjects` is set. Several sandboxes may use one scratch folder in
 * turn, and the reader of any can then read the trees of all.
 */
export async function presentTree(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  { scratch, keepObjects = false }: { scratch: string; keepObjects?: boolean },
): Promise<TreeSnapshot & { base: string }> {
  const base = await currentBase(sandbox, checkout);
  const options = { scratch, keepObjects, base, exclude: sandbox.excluded };
  const snapshot = await despiteFilters(checkout, project.reporter.warn, (usable) => snapshotTree(usable, options));
  return { ...snapshot, base };
}

/** Calls `use` while the tree can be read. Writes nothing to the project's disk, which may be full. */
export async function withPresentTree<T>(
  project: Project,
  sandbox: Sandbox,
  checkout: Checkout,
  use: (snapshot: TreeSnapshot & { base: string }) => T | Promise<T>,
): Promise<T> {
  using temporary = temporaryFolder("tree");
  const scratch = temporary.path;
  return await use(await presentTree(project, sandbox, checkout, { scratch }));
}

export function presentDatabases(project: Project, sandbox: Sandbox): DatabaseFiles {
  const databases = sandboxDatabases(project, sandbox);
  return Object.fromEntries(databases.map((database) => [database.name, presentFile(project, sandbox, database)]));
}

/** Changes with any later write to one of them, and with a new baseline. */
export async function fingerprintPresentDatabases(project: Project, sandbox: Sandbox): Promise<string> {
  const files = await Promise.all(Object.values(presentDatabases(project, sandbox)).map(takeFingerprint));
  return JSON.stringify([sandboxDatabases(project, sandbox), files]);
}
