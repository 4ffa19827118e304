// Lists and prints the differences between two trees. Only git's plumbing commands are used, so the
// user's diff settings and external drivers don't change the result.
import { open, rm } from "node:fs/promises";
import type { FileChange } from "../protocol/diff.ts";
import { checkedGit, type GitOptions, git } from "./run.ts";

const DIFF = [
  "diff-tree",
  "-r",
  "--find-renames",
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--ignore-submodules=none",
];
const PATCH = [...DIFF, "--patch", "--src-prefix=a/", "--dst-prefix=b/"];
const STATUS: Record<string, FileChange["status"]> = { A: "added", D: "deleted", R: "renamed" };

export async function listFileChanges(from: string, to: string, options: GitOptions): Promise<FileChange[]> {
  const fields = (await git([...DIFF, "-z", "--raw", "--numstat", from, to], options)).split("\0");
  let position = 0;
  const next = (): string => fields[position++] ?? "";

  const files: FileChange[] = [];
  while (fields[position]?.startsWith(":")) {
    const status = STATUS[next().split(" ")[4]?.charAt(0) ?? ""] ?? "modified";
    const origin = status === "renamed" ? { old_path: next() } : {};
    files.push({ path: next(), status, additions: 0, deletions: 0, ...origin });
  }
  // The counts follow, in the same order. A rename's two names come as fields of their own.
  for (const file of files) {
    const [additions, deletions] = next().split("\t");
    if (file.status === "renamed") position += 2;
    if (additions === "-") file.binary = true;
    else Object.assign(file, { additions: Number(additions), deletions: Number(deletions) });
  }
  return files;
}

export interface PatchText {
  text: string;
  truncated: boolean;
}

/**
 * A patch for people to read: binary files are only named, and it is cut at the last whole line
 * within `maxBytes`.
 */
export async function readPatch(from: string, to: string, maxBytes: number, options: GitOptions): Promise<PatchText> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  const onStdout = (chunk: Uint8Array): boolean => {
    chunks.push(chunk);
    bytes += chunk.length;
    return bytes <= maxBytes;
  };
  const { stopped } = await checkedGit([...PATCH, from, to], { ...options, onStdout });
  const patch = Buffer.concat(chunks);
  return {
    text: patch.toString("utf8", 0, stopped ? patch.lastIndexOf("\n", maxBytes) + 1 : bytes),
    truncated: stopped,
  };
}

export interface Destination {
  path: string;
  maxBytes?: number | undefined;
}

/** The patch for `git apply`. Returns false, and leaves no file, if it is larger than allowed. */
export function writePatch(from: string, to: string, destination: Destination, options: GitOptions): Promise<boolean> {
  return gitToFile([...PATCH, "--binary", "--full-index", from, to], destination, options);
}

/** The same with `folder` before each path. Git would write a rename's paths without it, so there are none. */
export function writePatchBelow(
  folder: string,
  { from, to }: { from: string; to: string },
  destination: Destination,
  options: GitOptions,
): Promise<boolean> {
  const below = ["--no-renames", `--src-prefix=a/${folder}/`, `--dst-prefix=b/${folder}/`];
  return gitToFile([...PATCH, ...below, "--binary", "--full-index", from, to], destination, options);
}

/**
 * Streams a command's output to a file. Returns false, and leaves no file, if it is larger than
 * allowed.
 */
export async function gitToFile(
  args: string[],
  { path, maxBytes = Infinity }: Destination,
  options: GitOptions,
): Promise<boolean> {
  let whole = false;
  try {
    await using file = await open(path, "w");
    let bytes = 0;
    const onStdout = async (chunk: Uint8Array): Promise<boolean> => {
      bytes += chunk.length;
      if (bytes <= maxBytes) await file.writeFile(chunk);
      return bytes <= maxBytes;
    };
    whole = !(await checkedGit(args, { ...options, onStdout })).stopped;
    return whole;
  } finally {
    if (!whole) await rm(path, { force: true });
  }
}

/** Every path that the changes touch. A rename touches two. */
export function touchedPaths(changes: FileChange[]): string[] {
  return changes.flatMap(({ path, old_path }) => (old_path === undefined ? [path] : [old_path, path]));
}
