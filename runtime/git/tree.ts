// Writes a worktree's files, committed or not, as a git tree object. It works on a copy of the
// index, so the real one is never changed.

import {
  accessSync,
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  type PathLike,
  readFileSync,
  statSync,
  utimesSync,
} from "node:fs";
import { join, resolve } from "node:path";
import type { ExecResult } from "../process/exec.ts";
import type { Code } from "../protocol/codes/catalog.ts";
import { errorCode } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import { nulJoined } from "./nul.ts";
import { trustCheckout } from "./recent.ts";
import { checkedGit, type GitOptions } from "./run.ts";

/**
 * Both folders are named, so that git never looks for a repository above a worktree that has lost
 * its `.git`.
 */
export interface Checkout {
  worktree: string;
  gitDir: string;
  env?: Record<string, string> | undefined;
  /** Whether a `.git` below the worktree may be a confined command's, so that no git may run with its settings. */
  isUntrusted?: boolean | undefined;
}

export interface IndexEntry {
  mode: string;
  id: string;
  path: string;
}

export interface TreeOptions {
  /** An existing folder, which the caller removes once it has read the tree. */
  scratch: string;
  /** False puts new objects in the scratch folder, and leaves the repository's own as they are. */
  keepObjects: boolean;
  /** A commit or tree. */
  base: string;
  /**
   * Files and folders, relative to the worktree, that stay as they are in `base` whatever happened
   * to them.
   */
  exclude: string[];
  /** Like `exclude`, but they stay as the index has them, which may be ahead of `base`. */
  untouched?: string[] | undefined;
  /** Entries to put in the tree, whatever the worktree has at their paths. */
  pinned?: IndexEntry[] | undefined;
  /** Files to include even if git ignores them. */
  force?: string[] | undefined;
  maxFileBytes?: number | undefined;
}

export interface TreeSnapshot {
  tree: string;
  /** Git options under which `tree` can be read. */
  reader: GitOptions;
  /** Whether the real index has unmerged paths. */
  hasConflicts: boolean;
  warnings: Warning[];
}

export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
export const SUBMODULE_MODE = "160000";
const MAX_WARNINGS = 50;
/** Git cuts its messages at 4 KiB, so the message about a very long path lacks the reason. */
const UNREADABLE = /Permission denied|File name too long|could not open directory '[^\n]{4000}/;

export function inCheckout({ worktree, gitDir, env }: Checkout): GitOptions {
  return { cwd: worktree, env: { ...env, GIT_DIR: gitDir, GIT_WORK_TREE: worktree } };
}

// File names are bytes, not always UTF-8. Here they are held as Latin-1, which keeps every byte.
const fromText = (path: string): string => Buffer.from(path).toString("latin1");
const toBytes = (path: string): Buffer => Buffer.from(path, "latin1");
const pathOf = (entry: string): string => entry.slice(entry.indexOf("\t") + 1);
const nulBytes = (records: string[]): Buffer => toBytes(nulJoined(records));

/**
 * Starts the slow part, git's search for changed files, before it first yields. The caller can then
 * block the thread while git works.
 */
export async function snapshotTree(checkout: Checkout, options: TreeOptions): Promise<TreeSnapshot> {
  const reader = scratchOptions(checkout, options);
  // A split index would write its shared half into the real git folder.
  const edit = (args: string[], stdin?: Buffer): Promise<ExecResult> =>
    checkedGit(["-c", "core.splitIndex=false", ...args], { ...reader, stdin });
  if (!copyIndex(checkout.gitDir, options.scratch)) await edit(["read-tree", options.base]);
  const secondLook = trustCheckout(checkout.gitDir, join(options.scratch, "index"));
  const folderBytes = Buffer.from(`${checkout.worktree}/`);
  // This may run for every file, and a string is cheaper than a buffer.
  const onDisk = (path: string): PathLike =>
    /[\x80-\xff]/.test(path) ? Buffer.concat([folderBytes, toBytes(path)]) : `${checkout.worktree}/${path}`;

  const warnings: Warning[] = [];
  const warn = (code: Code, message: string): void => {
    if (warnings.length < MAX_WARNINGS) warnings.push({ code, message });
  };
  const list = async (args: string[], where = reader): Promise<string[]> => {
    const { stdout, stderr } = await checkedGit(args, where);
    if (UNREADABLE.test(stderr)) warn("unreadable_file", `Some files were left out. ${stderr.slice(0, 500).trim()}`);
    return stdout.toString("latin1").split("\0").slice(0, -1);
  };
  const untrackedArgs = ["ls-files", "-z", "--others", "--exclude-standard"];
  const stagedArgs = ["--literal-pathspecs", "diff-index", "-z", "--cached", options.base, "--", ...options.exclude];
  const [tracked, untracked, stagedThoughExcluded, missed] = await Promise.all([
    list(["diff-files", "-z", "--ignore-submodules=dirty"]).then(parseRaw),
    list(untrackedArgs),
    options.exclude.length > 0 ? list(stagedArgs).then(parseRaw) : [],
    secondLook
      ? list(["ls-files", "-z", "--stage"]).then((all) =>
          all.filter((entry) => secondLook.isMissed(onDisk(pathOf(entry)))),
        )
      : [],
  ]);

  // A live diff must write nothing, so only a snapshot that keeps its objects records this.
  if (options.keepObjects && missed.length === 0) secondLook?.recordClean();

  // Files that the index has where a submodule now is are replaced by it.
  const submodules = (options.pinned ?? []).filter(({ mode }) => mode === SUBMODULE_MODE);
  const insides = submodules.map(({ path }) => `${fromText(path)}/`);
  const excluded = [...options.exclude, ...(options.untouched ?? [])].map(fromText);
  const isLeftOut = (path: string): boolean => excluded.some((item) => path === item || path.startsWith(`${item}/`));
  const pinned = (options.pinned ?? [])
    .map((entry) => ({ ...entry, path: fromText(entry.path) }))
    .filter(({ path }) => !isLeftOut(path));
  const pinnedPaths = new Set(pinned.map(({ path }) => path));
  const isExcluded = (path: string): boolean =>
    pinnedPaths.has(path) || isLeftOut(path) || insides.some((inside) => path.startsWith(inside));
  const removal = (path: string, id: string): string => `0 ${"0".repeat(id.length)}\t${path}`;
  const entries = [...stagedThoughExcluded, ...pinned].map(({ mode, id, path }) => `${mode} ${id}\t${path}`);
  const additions = new Set<string>();

  const add = async (path: string): Promise<"gone" | undefined> => {
    if (isExcluded(path)) return;
    const shown = JSON.stringify(toBytes(path).toString());
    const kind = classify(onDisk(path), options.maxFileBytes);
    if (kind === "file") additions.add(path);
    else if (kind === "unreadable") warn("unreadable_file", `${shown} can't be read, and was left out.`);
    else if (kind === "large")
      warn("file_too_large", `${shown} is over ${options.maxFileBytes} bytes, and was left out.`);
    else {
      if (kind === "special") warn("special_file", `${shown} is not a regular file, and was left out.`);
      // Git does not look inside a nested repository, so add its files here or they would be lost.
      if (kind === "folder") {
        const folder = join(checkout.worktree, toBytes(path).toString());
        const env = { ...reader.env, GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(options.scratch, "no-index") };
        for (const inner of await list(untrackedArgs, { cwd: folder, env }))
          await add(join(path, inner).replace(/\/$/, ""));
      }
      return "gone";
    }
  };
  for (const entry of missed) {
    if (entry.startsWith(SUBMODULE_MODE) || isExcluded(pathOf(entry))) continue;
    // Adding the entry again clears its cached times, which makes git read the file.
    entries.push(entry);
    await add(pathOf(entry));
  }
  for (const { path, mode, id, status } of tracked) {
    if (isExcluded(path)) continue;
    if (status === "M" && mode === SUBMODULE_MODE) additions.add(path);
    else if (status === "D" || (await add(path)) === "gone") entries.push(removal(path, id));
  }
  for (const path of [...untracked, ...(options.force ?? []).map(fromText)]) await add(path.replace(/\/$/, ""));

  if (entries.length > 0) await edit(["update-index", "-z", "--index-info"], nulBytes(entries));
  if (additions.size > 0) {
    const update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    // Git skips a name that it would not check out, such as .GIT, and still succeeds.
    const { stderr } = await edit(update, nulBytes([...additions]));
    for (const [, path] of stderr.matchAll(/^Ignoring path (.*)/gm)) {
      warn("unreadable_file", `${JSON.stringify(path)} has a name that git refuses, and was left out.`);
    }
  }
  const tree = (await edit(["write-tree"])).stdout.toString().trim();
  return { tree, reader, hasConflicts: tracked.some(({ status }) => status === "U"), warnings };
}

function scratchOptions(checkout: Checkout, { scratch, keepObjects }: TreeOptions): GitOptions {
  const { cwd, env: checkoutEnv } = inCheckout(checkout);
  const env: Record<string, string> = { ...checkoutEnv, GIT_INDEX_FILE: join(scratch, "index") };
  if (!keepObjects) {
    const pointer = join(checkout.gitDir, "commondir");
    const common = resolve(checkout.gitDir, existsSync(pointer) ? readFileSync(pointer, "utf8").trim() : ".");
    env.GIT_OBJECT_DIRECTORY = join(scratch, "objects");
    // Quoted, because a colon in the path would otherwise end it.
    env.GIT_ALTERNATE_OBJECT_DIRECTORIES = JSON.stringify(join(common, "objects"));
    mkdirSync(env.GIT_OBJECT_DIRECTORY, { recursive: true });
  }
  return { cwd, env };
}

/**
 * Keeps the index's modification time, which git uses to tell which entries are too recent to
 * trust.
 */
export function copyIndex(fromFolder: string, toFolder: string): boolean {
  const stats = statSync(join(fromFolder, "index"), { throwIfNoEntry: false });
  if (!stats) return false;
  copyFileSync(join(fromFolder, "index"), join(toFolder, "index"));
  utimesSync(join(toFolder, "index"), stats.atime, stats.mtime);
  return true;
}

/** The old side of each record of git's raw diff format. */
function parseRaw(fields: string[]): { mode: string; id: string; status: string; path: string }[] {
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [mode = "", , id = "", , status = ""] = (fields[index * 2] ?? "").slice(1).split(" ");
    return { mode, id, status, path: fields[index * 2 + 1] ?? "" };
  });
}

function classify(
  path: PathLike,
  maxBytes = Infinity,
): "file" | "folder" | "special" | "large" | "unreadable" | "missing" {
  try {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return "file";
    if (stats.isDirectory()) return "folder";
    if (!stats.isFile()) return "special";
    accessSync(path, constants.R_OK);
    return stats.size > maxBytes ? "large" : "file";
  } catch (error) {
    return ["ENOENT", "ENOTDIR"].includes(errorCode(error) ?? "") ? "missing" : "unreadable";
  }
}
