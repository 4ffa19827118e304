// A check's result holds only for the state that it ran on. A stamp names that state without reading the
// databases. It may change although nothing that matters has, but never the other way round.
import { lstatSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn } from "../../files/missing.ts";
import { isFolder } from "../../git/worktree.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { settingsDigest } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { changedDataFolders, intactCheckout } from "../sandboxes/on-disk.ts";
import { fingerprintPresentDatabases } from "../sandboxes/present.ts";
import { findIncludes } from "../worktree/includes.ts";
import { isVirtualenv, sitePackages } from "../worktree/packages/virtualenv.ts";
import { protectedPaths } from "../worktree/prepare.ts";

function stampFile(path: string): string {
  const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return `${path} ${stats?.size} ${stats?.mtimeNs}`;
}

/** `path` and what lies below it. Packages are too many, but installing or removing one shows in its folder's time. */
function toStamp(path: string): string[] {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  if (isVirtualenv(path)) return sitePackages(path);
  const inner = namesIn(path).map((name) => join(path, name));
  if (basename(path) !== "node_modules") return inner.flatMap(toStamp);
  // The others are caches, which a dev server writes all the time.
  return inner.filter((entry) => !basename(entry).startsWith("."));
}

/** The ignored files of the sandbox itself that `worktree.include` names, from the top of its worktree. */
export async function includesOf(project: Project, sandbox: Sandbox): Promise<string[]> {
  const top = sandboxPaths(project, sandbox).worktree;
  const root = projectIn(project, top);
  return intactCheckout(project, sandbox) && isFolder(root) ? findIncludes({ ...project, top, root }) : [];
}

/** A digest of what the git tree does not cover: settings, databases and ignored files. Take it before copying them. */
export async function stampUntracked(project: Project, sandbox: Sandbox): Promise<string> {
  const { worktree } = sandboxPaths(project, sandbox);
  // A tracked dotenv file is among the excluded, and one that the agent has made since is among the includes.
  const databasePaths = protectedPaths(project);
  const paths = new Set([...sandbox.excluded, ...(await includesOf(project, sandbox))]);
  const ownFiles = [...paths].flatMap((path) => (databasePaths.includes(path) ? [] : toStamp(join(worktree, path))));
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
