// Computes a sandbox's diff, for both statebox and the server: its files against the base commit,
// and its database against the baseline.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listFileChanges, type PatchText, readPatch } from "../git/changes.ts";
import { type Checkout, EMPTY_TREE, snapshotTree, type TreeSnapshot } from "../git/tree.ts";
import type { Changes } from "../protocol/diff.ts";
import { compareDatabase, compareInHelper, type DatabaseChanges, NOT_COMPARED } from "./database-changes.ts";

/** Where a sandbox's files and database are, and what to compare each with. */
export interface SandboxSite {
  checkout: Checkout;
  /** Null where the work began in an empty folder. */
  baseCommit: string | null;
  /**
   * Worktree paths that are never part of the files' diff, such as the database and included files.
   */
  exclude: string[];
  /** Worktree files to include even if git ignores them. */
  force?: string[] | undefined;
  database?: { baseline: string; fork: string } | undefined;
  samples: number;
  maxFileBytes?: number | undefined;
  /**
   * Whether a large database may be compared in a second process. A server saves its pids for runs.
   */
  mayUseHelper?: boolean | undefined;
}

export interface SandboxChanges extends DatabaseChanges {
  files: Changes["files"];
  patch: PatchText;
  /** The git tree of the worktree's current files, to detect later edits. */
  tree: string;
  /** True only if all of the database was compared, and nothing differs. */
  databaseUnchanged: boolean;
}

export const NO_CHANGES: Readonly<SandboxChanges> = {
  ...NOT_COMPARED,
  files: [],
  patch: { text: "", truncated: false },
  tree: EMPTY_TREE,
  databaseUnchanged: false,
};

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
  const scratch = mkdtempSync(join(tmpdir(), "tasuku-diff-"));
  try {
    const base = site.baseCommit ?? EMPTY_TREE;
    const comparison = site.database && { ...site.database, samples: site.samples };
    const helper = comparison && site.mayUseHelper ? compareInHelper(comparison) : undefined;
    const compareHere = (): DatabaseChanges => (comparison ? compareDatabase(comparison) : NOT_COMPARED);
    const compareFiles = async (): Promise<[TreeSnapshot, Changes["files"], PatchText]> => {
      const snapshot = await snapshotTree(site.checkout, { ...site, base, scratch, keepObjects });
      const { tree, reader } = snapshot;
      const patch = patchBytes > 0 ? readPatch(base, tree, patchBytes, reader) : NO_CHANGES.patch;
      return Promise.all([snapshot, listFileChanges(base, tree, reader), patch]);
    };
    // Files come first, so that git is already searching while the database comparison blocks this
    // thread.
    const [[snapshot, files, patch], database] = await Promise.all([
      compareFiles().finally(() => helper),
      helper?.then((changes) => changes ?? compareHere()) ?? compareHere(),
    ]);
    const { tree } = snapshot;
    const warnings = [...snapshot.warnings, ...database.warnings];
    const differences = database.schema.length + database.tables.length + database.warnings.length;
    const databaseUnchanged = database.databaseCompared && differences === 0;
    return await use({ ...database, databaseUnchanged, files, patch, tree, warnings }, snapshot);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
