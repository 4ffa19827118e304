// The one diff: what a sandbox's files and database hold that its base commit and baseline do not.
import { lstatSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { type DatabaseDiff, diffDatabases } from "../database/diff.ts";
import { listFileChanges, type PatchText, readPatch } from "../git/changes.ts";
import { type Checkout, EMPTY_TREE, snapshotTree, type TreeSnapshot } from "../git/tree.ts";
import type { Changes } from "../protocol/diff.ts";
import { toTasukuError } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";

/** Where a sandbox's two halves are, and what each began as. */
export interface SandboxSite {
  checkout: Checkout;
  /** Null where the work began in an empty folder. */
  baseCommit: string | null;
  /** Worktree paths that are never part of the files' diff, such as the database and included files. */
  exclude: string[];
  /** Worktree files that are part of it even if ignored. */
  force?: string[] | undefined;
  database?: { baseline: string; fork: string } | undefined;
  samples: number;
  maxFileBytes?: number | undefined;
}

export interface SandboxChanges extends Changes {
  warnings: Warning[];
  schemaText: DatabaseDiff["schemaText"];
  patch: PatchText;
  /** The worktree as it is now, for telling later whether it was edited since. */
  tree: string;
  /** False if the sandbox has no database, or has one that could not be read; a warning then says why. */
  databaseCompared: boolean;
  /** True only if all of the database was compared, and nothing differs. */
  databaseUnchanged: boolean;
}

export const DATABASE_SIDECARS = ["-wal", "-shm", "-journal"] as const;

export const NO_CHANGES: Readonly<SandboxChanges> = {
  files: [],
  schema: [],
  tables: [],
  warnings: [],
  schemaText: { before: "", after: "" },
  patch: { text: "", truncated: false },
  tree: EMPTY_TREE,
  databaseCompared: false,
  databaseUnchanged: false,
};

/** The diff as it is now. Changes nothing: no index, object, ref or database. `patchBytes` 0 skips the patch. */
export function liveChanges(site: SandboxSite, { patchBytes }: { patchBytes: number }): Promise<SandboxChanges> {
  return withChanges(site, { keepObjects: false, patchBytes }, async (changes) => changes);
}

/** Compares, and calls `use` while the scratch index and objects behind the snapshot still exist. */
export async function withChanges<T>(
  site: SandboxSite,
  { keepObjects, patchBytes }: { keepObjects: boolean; patchBytes: number },
  use: (changes: SandboxChanges, snapshot: TreeSnapshot) => Promise<T>,
): Promise<T> {
  const scratch = mkdtempSync(join(tmpdir(), "tasuku-diff-"));
  try {
    const base = site.baseCommit ?? EMPTY_TREE;
    // Git searches the worktree in its own processes while this one compares the database.
    const [snapshot, database] = await Promise.all([
      snapshotTree(site.checkout, { ...site, base, scratch, keepObjects }),
      compareDatabase(site),
    ]);
    const { tree, reader } = snapshot;
    const [files, patch] = await Promise.all([
      listFileChanges(base, tree, reader),
      patchBytes > 0 ? readPatch(base, tree, patchBytes, reader) : NO_CHANGES.patch,
    ]);
    const warnings = [...snapshot.warnings, ...database.warnings];
    const differences = database.schema.length + database.tables.length + database.warnings.length;
    const databaseUnchanged = database.databaseCompared && differences === 0;
    return await use({ ...database, databaseUnchanged, files, patch, tree, warnings }, snapshot);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A database that can't be compared is a warning, so that the work on the files is never lost to it. */
function compareDatabase({ database, samples }: SandboxSite): DatabaseDiff & { databaseCompared: boolean } {
  if (!database) return NO_CHANGES;
  try {
    const problem = databaseFileProblem(database.fork);
    if (problem) return { ...NO_CHANGES, warnings: [problem] };
    return { ...diffDatabases(database.baseline, database.fork, { samples }), databaseCompared: true };
  } catch (thrown) {
    const { code, message } = toTasukuError(thrown, "database_unreadable");
    return { ...NO_CHANGES, warnings: [{ code, message: `The database could not be compared: ${message}` }] };
  }
}

function databaseFileProblem(fork: string): Warning | undefined {
  if (!lstatSync(fork, { throwIfNoEntry: false })) {
    return { code: "database_missing", message: "The database was deleted, so it could not be compared." };
  }
  for (const path of [fork, ...DATABASE_SIDECARS.map((suffix) => fork + suffix)]) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isFile()) {
      const message = `${basename(path)} is a link or another special file, so the database was not read.`;
      return { code: "database_not_a_file", message };
    }
  }
}
