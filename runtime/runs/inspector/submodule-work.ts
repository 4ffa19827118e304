// A commit records only which commit each submodule is at, and the server pushes nowhere. So work
// inside a submodule, committed there or not, is saved as a patch. The submodule stays at the commit
// that the patch applies to: one that only the sandbox had would be a dangling reference.
//
// A submodule's git folder is the run's. Its index and objects are read through a scratch git folder,
// so that none of its settings runs a filter.
import { appendFileSync, lstatSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readChunks } from "../../files/chunks.ts";
import { writePatchBelow } from "../../git/changes.ts";
import { createGitFolder, inGitFolder } from "../../git/git-folder.ts";
import { declaredSubmodules } from "../../git/gitmodules.ts";
import { ignorePaths, pathsBelow } from "../../git/hide.ts";
import { isSubmodule, listEntries } from "../../git/index-entries.ts";
import { keptPointers } from "../../git/lfs.ts";
import { type GitOptions, git } from "../../git/run.ts";
import { isBeyondLink, isWorktreePath, withRunIndex } from "../../git/run-checkout.ts";
import { type Checkout, copyIndex, type IndexEntry, inCheckout, snapshotTree } from "../../git/tree.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import { SUBMODULES_ARTIFACT } from "../../protocol/inputs.ts";
import type { Warning } from "../../protocol/schema.ts";
import { someOf } from "../../protocol/wording.ts";
import type { RunSite } from "./job.ts";

export interface ChangedSubmodule {
  /** From the top of the worktree. */
  path: string;
  base: string;
  tree: string;
  /** Where both can be read. */
  checkout: Checkout;
}

export interface SubmoduleWork extends Disposable {
  /** The commit that each of the repository's own submodules is to have in the result. */
  pinned: IndexEntry[];
  changed: ChangedSubmodule[];
  warnings: Warning[];
}

/** A FIFO in the run's git folder would block git for ever. */
const READ_TIMEOUT_MS = 30_000;
const MAX_OWN_COMMITS = 1000;

export async function findSubmoduleWork(site: RunSite): Promise<SubmoduleWork> {
  const scratch = mkdtempSync(join(tmpdir(), "tasuku-submodules-"));
  const changed: ChangedSubmodule[] = [];
  const warnings: Warning[] = [];
  const visit = async (prefix: string, entries: IndexEntry[]): Promise<IndexEntry[]> => {
    const pinned: IndexEntry[] = [];
    for (const entry of entries.filter(isSubmodule)) {
      const path = prefix + entry.path;
      try {
        if (isPopulated(site.checkout.worktree, path)) pinned.push({ ...entry, id: await compare(path, entry.id) });
      } catch (error) {
        if (errorCode(error) === "disk_full") throw error;
        pinned.push(entry);
        const message = `Work inside the submodule "${path}", if any, is not in the result: ${errorMessage(error)}`;
        warnings.push({ code: "submodule_work_lost", message });
      }
    }
    return pinned;
  };
  const compare = async (path: string, recorded: string): Promise<string> => {
    const own = mkdtempSync(join(scratch, "module-"));
    const { checkout, base } = await openSubmodule(site, path, recorded, join(own, "git"));
    const below = (paths: string[]): string[] => pathsBelow(`${path}/`, paths);
    ignorePaths(checkout.gitDir, below(site.ignored));
    const options = inCheckout(checkout);
    const pinned = [...(await visit(`${path}/`, await listEntries(options, base))), ...(await keptPointers(checkout))];
    const limits = { exclude: below([...site.exclude, ...(site.untouched ?? [])]), maxFileBytes: site.maxFileBytes };
    const snapshot = await snapshotTree(checkout, { ...limits, scratch: own, keepObjects: true, base, pinned });
    for (const { code, message } of snapshot.warnings) warnings.push({ code, message: `In "${path}": ${message}` });
    const { tree } = snapshot;
    if (tree !== (await git(["rev-parse", `${base}^{tree}`], options))) changed.push({ path, base, tree, checkout });
    return base;
  };

  const recorded = site.hasSubmodules ? (await listEntries(inCheckout(site.checkout))).filter(isSubmodule) : [];
  const added = await addedSubmodules(site, recorded);
  const empty = added.filter(({ path }) => !isPopulated(site.checkout.worktree, path));
  const pinned = [...(await visit("", [...recorded, ...added])), ...empty];
  if (changed.length > 0) {
    const paths = someOf(changed.map(({ path }) => path));
    const message = `Work inside submodules is not in the diff or the bundle, but in ${SUBMODULES_ARTIFACT}: ${paths}.`;
    warnings.push({ code: "submodule_work", message });
  }
  return { pinned, changed, warnings, [Symbol.dispose]: () => rmSync(scratch, { recursive: true, force: true }) };
}

function isPopulated(worktree: string, path: string): boolean {
  return !isBeyondLink(worktree, `${path}/`) && readdirSync(join(worktree, path)).length > 0;
}

/**
 * The submodules that the run added or moved, each at the newest of its commits that a host has. One
 * with no such commit is left to the snapshot, which keeps its files like any others.
 */
async function addedSubmodules(site: RunSite, recorded: IndexEntry[]): Promise<IndexEntry[]> {
  const { worktree } = site.checkout;
  const hasList = lstatSync(join(worktree, ".gitmodules"), { throwIfNoEntry: false })?.isFile();
  const own = hasList && withRunIndex(site.checkout);
  if (!own) return [];
  const [declared, entries] = await Promise.all([
    declaredSubmodules(own, "worktree"),
    listEntries(own).catch(() => []),
  ]);
  const added: IndexEntry[] = [];
  for (const entry of entries.filter(isSubmodule)) {
    const { path } = entry;
    if (!declared.has(path) || recorded.some((each) => each.path === path)) continue;
    if (!isWorktreePath(path) || isBeyondLink(worktree, `${path}/`)) continue;
    const id = isPopulated(worktree, path) ? await newestPublished(site, path).catch(() => undefined) : entry.id;
    if (id) added.push({ ...entry, id });
  }
  return added;
}

function inOwnGitFolder({ worktree, env }: Checkout, path: string): GitOptions {
  const cwd = join(worktree, path);
  return { cwd, env: { ...env, GIT_DIR: join(cwd, ".git") }, signal: AbortSignal.timeout(READ_TIMEOUT_MS) };
}

/**
 * The nearest commit to a submodule's HEAD, by first parents, that a mirror, one of its remotes or
 * the history of `recorded` has. A tag proves nothing: the run may have made it, as `npm version` does.
 */
async function newestPublished(
  { checkout, submoduleObjects }: RunSite,
  path: string,
  ...recorded: string[]
): Promise<string | undefined> {
  const theirs = inOwnGitFolder(checkout, path);
  const lines = async (args: string[]): Promise<string[]> => (await git(args, theirs)).split("\n").filter(Boolean);
  const listing = ["rev-list", "--first-parent", "--ignore-missing", `-${MAX_OWN_COMMITS}`];
  const unpushed = await lines([...listing, "HEAD", "--not", "--remotes", ...recorded]);
  const [first = "", ...others] = submoduleObjects;
  if (first && unpushed.length > 0) {
    // Quoted, because a colon in a path would otherwise end it.
    const alternates = others.map((folder) => JSON.stringify(folder)).join(":");
    const env = { ...checkout.env, GIT_OBJECT_DIRECTORY: first, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates };
    const options = { ...inCheckout({ ...checkout, env }), stdin: `${unpushed.join("\n")}\n` };
    const mirrored = /^(\w+) commit /m.exec(await git(["cat-file", "--batch-check"], options))?.[1];
    if (mirrored) return mirrored;
  }
  if (unpushed.length === MAX_OWN_COMMITS) return undefined;
  return (await lines(["rev-list", "--first-parent", `--skip=${unpushed.length}`, "-1", "HEAD"]))[0];
}

/** `base` is the submodule's HEAD if its host has that commit too, and otherwise the one that its work began at. */
async function openSubmodule(
  site: RunSite,
  path: string,
  recorded: string,
  gitDir: string,
): Promise<{ checkout: Checkout; base: string }> {
  const { worktree, env } = site.checkout;
  const folder = join(worktree, path);
  if (!lstatSync(join(folder, ".git"), { throwIfNoEntry: false })) throw new Error("it has files, but is no checkout.");
  const theirs = inOwnGitFolder(site.checkout, path);
  const options = { ...theirs, env };
  const [ownGitDir = "", head = ""] = (await git(["rev-parse", "--absolute-git-dir", "HEAD"], theirs)).split("\n");
  const base = head === recorded ? head : ((await newestPublished(site, path, recorded)) ?? recorded);

  const borrowedObjects = join(ownGitDir, "objects");
  await createGitFolder({ gitDir, bare: true, branch: "unused", borrowedObjects, sampleId: recorded }, options);
  if (statSync(join(ownGitDir, "index"), { throwIfNoEntry: false })?.isFile()) copyIndex(ownGitDir, gitDir);
  else await git(["read-tree", base], inGitFolder(gitDir, options));
  return { checkout: { worktree: folder, gitDir, env }, base };
}

/** One patch for all of them, with paths from the top. Returns false, and leaves no file, if it is too large. */
export async function writeSubmodulePatch(
  changed: ChangedSubmodule[],
  path: string,
  maxBytes: number,
): Promise<boolean> {
  let left = maxBytes;
  for (const { path: prefix, base, tree, checkout } of changed) {
    const part = { path: join(checkout.gitDir, "patch"), maxBytes: left };
    if (!(await writePatchBelow(prefix, { from: base, to: tree }, part, inCheckout(checkout)))) {
      rmSync(path, { force: true });
      return false;
    }
    left -= statSync(part.path).size;
    for await (const chunk of readChunks(part.path)) appendFileSync(path, chunk);
  }
  return true;
}
