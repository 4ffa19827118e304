// Computes a sandbox's diff, for both statebox and the server: its files against the base commit,
// and each database against its baseline.
import { temporaryFolder } from "../files/temporary.ts";
import { listFileChanges, type PatchText, readPatch } from "../git/changes.ts";
import { type Checkout, EMPTY_TREE, snapshotTree, type TreeOptions, type TreeSnapshot } from "../git/tree.ts";
import { aboutDatabase, MAIN_DATABASE } from "../protocol/databases.ts";
import { type Changes, databaseChangeOf } from "../protocol/diff.ts";
import type { Warning } from "../protocol/schema.ts";
import { compareDatabase, compareInHelper, type DatabaseChanges, NOT_COMPARED } from "./database-changes.ts";

import { databaseSites, type SiteDatabases } from "./database-sites.ts";

/** Where a sandbox's files and databases are, and what to compare each with. */
export interface SandboxSite extends SiteDatabases {
  checkout: Checkout;
  /** Null where the work began in an empty folder. */
  baseCommit: string | null;
  /**
   * Worktree paths that are never part of the files' diff, such as the database and included files.
   */
  exclude: string[];
  /** See `TreeOptions`. */
  untouched?: TreeOptions["untouched"];
  pinned?: TreeOptions["pinned"];
  /** Worktree files to include even if git ignores them. */
  force?: string[] | undefined;
  samples: number;
  /** More tables to treat as a migration tool's own, besides the known ones. */
  bookkeepingTables?: string[] | undefined;
  /** Extra checks, which run at the same time as the file and database comparisons. */
  moreWarnings?: ((files: Promise<Changes["files"]>) => Promise<Warning[]>) | undefined;
  maxFileBytes?: number | undefined;
  /**
   * Whether a large database may be compared in a second process. A server saves its pids for runs.
   */
  mayUseHelper?: boolean | undefined;
}

export interface SandboxChanges extends Changes {
  warnings: Warning[];
  patch: PatchText;
  /** The git tree of the worktree's current files, to detect later edits. */
  tree: string;
  /** The result for each database that the site names, the main one first. */
  comparisons: Map<string, DatabaseChanges>;
  /** False if there is no database, or if one could not be read. */
  databaseCompared: boolean;
  /** True only if all of every database was compared, and nothing differs. */
  databaseUnchanged: boolean;
}

export const NO_CHANGES: Readonly<SandboxChanges> = {
  ...combineComparisons(new Map()),
  files: [],
  patch: { text: "", truncated: false },
  tree: EMPTY_TREE,
};

/** True only if all of the database was compared, and nothing differs. */
export function isUnchanged({ databaseCompared, schema, tables, warnings }: DatabaseChanges): boolean {
  return databaseCompared && schema.length + tables.length + warnings.length === 0;
}

/**
 * The diff as it is now. Changes nothing: no index, object, ref or database. `patchBytes` 0 skips
 * the patch.
 */
export function liveChanges(site: SandboxSite, { patchBytes }: { patchBytes: number }): Promise<SandboxChanges> {
  return withChanges(site, { keepObjects: false, patchBytes }, async (changes) => changes);
}

/**
 * Compares, and calls `use` while the scratch index and objects behind the snapshot still exist.
 */
export async function withChanges<T>(
  site: SandboxSite,
  { keepObjects, patchBytes }: { keepObjects: boolean; patchBytes: number },
  use: (changes: SandboxChanges, snapshot: TreeSnapshot) => Promise<T>,
): Promise<T> {
  using temporary = temporaryFolder("diff");
  const scratch = temporary.path;
  const base = site.baseCommit ?? EMPTY_TREE;
  const compareFiles = async (): Promise<[TreeSnapshot, Changes["files"], PatchText]> => {
    const snapshot = await snapshotTree(site.checkout, { ...site, base, scratch, keepObjects });
    const { tree, reader } = snapshot;
    const patch = patchBytes > 0 ? readPatch(base, tree, patchBytes, reader) : NO_CHANGES.patch;
    return Promise.all([snapshot, listFileChanges(base, tree, reader), patch]);
  };
  // Files come first, so that git is already searching while the database comparison blocks this
  // thread.
  const comparingFiles = compareFiles();
  const looking = site.moreWarnings?.(comparingFiles.then(([, files]) => files));
  const comparingDatabases = compareDatabases(site);
  await Promise.allSettled([comparingFiles, comparingDatabases, looking]);
  const [snapshot, files, patch] = await comparingFiles;
  const databases = combineComparisons(await comparingDatabases);
  const warnings = [...snapshot.warnings, ...databases.warnings, ...((await looking) ?? [])];
  return await use({ ...databases, files, patch, tree: snapshot.tree, warnings }, snapshot);
}

/** One at a time, so that several databases need no more memory or processes than one. */
async function compareDatabases(site: SandboxSite): Promise<Map<string, DatabaseChanges>> {
  const comparisons = new Map<string, DatabaseChanges>();
  for (const [name, database] of databaseSites(site)) {
    const comparison = { ...database, samples: site.samples, bookkeepingTables: site.bookkeepingTables };
    const helper = site.mayUseHelper ? compareInHelper(comparison) : undefined;
    comparisons.set(name, (helper && (await helper)) ?? compareDatabase(comparison));
  }
  return comparisons;
}

export function combineComparisons(
  comparisons: Map<string, DatabaseChanges>,
): Omit<SandboxChanges, "files" | "patch" | "tree"> {
  const all = [...comparisons];
  const main = comparisons.get(MAIN_DATABASE) ?? { ...NOT_COMPARED, renames: [], losses: [] };
  const others = all
    .filter(([name]) => name !== MAIN_DATABASE)
    .map(([name, change]) => [name, databaseChangeOf(change)]);
  return {
    ...databaseChangeOf(main),
    ...(others.length > 0 ? { databases: Object.fromEntries(others) } : {}),
    warnings: all.flatMap(([name, { warnings }]) => warnings.map((warning) => aboutDatabase(name, warning))),
    comparisons,
    databaseCompared: all.length > 0 && all.every(([, result]) => result.databaseCompared),
    databaseUnchanged: all.length > 0 && all.every(([, result]) => isUnchanged(result)),
  };
}
