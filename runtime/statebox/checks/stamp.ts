// A check's result holds only for the state that it ran on. A stamp names that state without reading the
// databases. It may change although nothing that matters has, but never the other way round.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { settingsDigest } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { changedDataFolders } from "../sandboxes/on-disk.ts";
import { fingerprintPresentDatabases } from "../sandboxes/present.ts";
import { findOwnFiles } from "../worktree/dotenv-copies.ts";
import { protectedPaths } from "../worktree/prepare.ts";

function stampFile(path: string): string {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return `${path} ${stats?.size} ${stats?.mtimeNs}`;
}

/** All but the files that git sees, for which the id of their tree stands. Take it before anything is copied. */
export async function stampUntracked(project: Project, sandbox: Sandbox): Promise<string> {
  const { worktree } = sandboxPaths(project, sandbox);
  const databasePaths = protectedPaths(project);
  const included = sandbox.excluded.filter((path) => !databasePaths.includes(path));
  const { dotenvFiles, folders } = findOwnFiles(worktree, included);
  // Installing or removing a package changes the time of the folder that holds it.
  const ownFiles = [...included.map((path) => join(worktree, path)), ...dotenvFiles, ...folders];
  const dataFiles = changedDataFolders(project, sandbox).flatMap(({ copy, changes }) =>
    changes.flatMap(({ path }) => [join(copy, path), join(copy, `${path}-wal`)]),
  );
  const parts = [
    settingsDigest(project),
    project.config.worktree,
    await fingerprintPresentDatabases(project, sandbox),
    [...ownFiles, ...dataFiles].map(stampFile),
  ];
  return Bun.CryptoHasher.hash("sha256", JSON.stringify(parts), "hex");
}

export interface Stamp {
  tree: string;
  untracked: string;
  /** For a run on a merge: the branch, and the commit that the sandbox was merged onto. */
  merge: { branch: string; onto: string } | null;
}
