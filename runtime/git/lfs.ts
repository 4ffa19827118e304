// Git LFS keeps a small pointer in git for each large file, and a filter swaps the two. The server
// runs no filter that a repository names and needs no git-lfs, so it reads and swaps pointers itself.

import { lstatSync, readFileSync, type Stats } from "node:fs";
import { join } from "node:path";
import { sha256OfFile } from "../files/sha256.ts";
import { listEntries, withFilter } from "./index-entries.ts";
import { nulJoined, nulSeparated } from "./nul.ts";
import { checkedGit, type GitOptions, git } from "./run.ts";
import { isBeyondLink } from "./run-checkout.ts";
import { type Checkout, type IndexEntry, inCheckout } from "./tree.ts";

export interface LfsObject {
  /** The SHA-256 of the content. */
  oid: string;
  size: number;
}

export interface LfsPointer extends LfsObject, IndexEntry {}

const LFS = /^lfs$/;
const MAX_POINTER_BYTES = 1024;
const POINTER =
  /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$/;

function parsePointer(text: string): LfsObject | undefined {
  const [, oid, size] = POINTER.exec(text) ?? [];
  return oid ? { oid, size: Number(size) } : undefined;
}

/** The pointers among `entries`, which are those of the index that `options` names. */
export async function findPointers(entries: IndexEntry[], options: GitOptions): Promise<LfsPointer[]> {
  if (!entries.some(({ path }) => path.endsWith(".gitattributes"))) return [];
  const files = entries.filter(({ mode }) => mode.startsWith("100"));
  const paths = files.map(({ path }) => path);
  const marked = await withFilter(LFS, paths, { ...options, cached: true });
  const candidates = files.filter(({ path }) => marked.has(path));
  if (candidates.length === 0) return [];

  // A marked file may have been committed whole, so sizes are read before any content is.
  const catFile = async (mode: string, items: IndexEntry[]): Promise<string> => {
    const stdin = items.map(({ id }) => `${id}\n`).join("");
    return (await checkedGit(["cat-file", `${mode}=%(objectsize)`], { ...options, stdin })).stdout.toString("latin1");
  };
  const sizes = (await catFile("--batch-check", candidates)).split("\n");
  const small = candidates.filter((_, index) => Number(sizes[index]) < MAX_POINTER_BYTES);
  const output = await catFile("--batch", small);
  let position = 0;
  return small.flatMap((entry) => {
    const start = output.indexOf("\n", position) + 1;
    const end = start + Number(output.slice(position, start));
    position = end + 1;
    const object = parsePointer(output.slice(start, end));
    return object ? [{ ...entry, ...object }] : [];
  });
}

function regularFile(worktree: string, path: string): Stats | undefined {
  const stats = isBeyondLink(worktree, path) ? undefined : lstatSync(join(worktree, path), { throwIfNoEntry: false });
  return stats?.isFile() ? stats : undefined;
}

/** What the worktree's file points to, if it is a pointer. */
export function pointerOnDisk(worktree: string, path: string): LfsObject | undefined {
  const isSmall = (regularFile(worktree, path)?.size ?? Infinity) < MAX_POINTER_BYTES;
  return isSmall ? parsePointer(readFileSync(join(worktree, path), "latin1")) : undefined;
}

/**
 * Makes the index take these files, which now hold their content, as unchanged. The filter answers
 * with the pointer that the index already has, so only the file's size and times are recorded.
 */
export async function recordAsUnchanged(paths: string[], options: GitOptions): Promise<void> {
  const filter = ["-c", "filter.lfs.clean=git cat-file blob :0:%f", "-c", "filter.lfs.required=true"];
  await git([...filter, "update-index", "-z", "--stdin"], { ...options, stdin: nulJoined(paths) });
}

/**
 * The files that stay pointers in git: those that are unchanged, and those that only hold what one
 * of the index's pointers stands for, because they were checked out, touched, copied or moved.
 */
export async function keptPointers(checkout: Checkout): Promise<IndexEntry[]> {
  const options = inCheckout(checkout);
  const pointers = await findPointers(await listEntries(options), options);
  if (pointers.length === 0) return [];
  const sizes = new Set(pointers.map(({ size }) => size));
  const blobs = new Map(pointers.map(({ oid, id }) => [oid, id]));
  const listChanged = ["ls-files", "-z", "--modified", "--others", "--exclude-standard", "--", ":(attr:filter=lfs)"];
  const changed = new Set(nulSeparated(await git(listChanged, options)));
  const marked = await withFilter(
    LFS,
    pointers.map(({ path }) => path),
    { ...options, cached: false },
  );
  // `changed` covers only files still marked for LFS, so one that the run unmarked can't count as unchanged.
  const entries: IndexEntry[] = pointers.filter(({ path }) => marked.has(path) && !changed.has(path));
  for (const path of changed) {
    const stats = regularFile(checkout.worktree, path);
    if (!stats || !sizes.has(stats.size)) continue;
    // The snapshot reports a file that can't be read.
    const id = blobs.get(await sha256OfFile(join(checkout.worktree, path)).catch(() => ""));
    if (id) entries.push({ mode: stats.mode & 0o100 ? "100755" : "100644", id, path });
  }
  return entries;
}

/** Those of `paths` that LFS should store, and that the worktree has as content. */
export async function contentMeantForLfs(checkout: Checkout, paths: string[]): Promise<string[]> {
  const marked = await withFilter(LFS, paths, { ...inCheckout(checkout), cached: false });
  const { worktree } = checkout;
  return [...marked].filter((path) => regularFile(worktree, path)?.size && !pointerOnDisk(worktree, path));
}
