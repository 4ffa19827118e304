import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, git } from "./run.ts";

export interface NewGitFolder {
  gitDir: string;
  bare: boolean;
  /** What HEAD names. It need not exist yet. */
  branch: string;
  /** Object ids by full ref name. */
  refs?: Record<string, string> | undefined;
  /** Another repository's objects, which this one reads and never writes. */
  borrowedObjects?: string | undefined;
  /**
   * Any object id from the same history. Its length shows whether the repository uses SHA-1 or
   * SHA-256.
   */
  sampleId?: string | undefined;
}

/** Creates a git folder with no hooks, remotes or template files. */
export async function createGitFolder(folder: NewGitFolder, options: GitOptions): Promise<void> {
  const { gitDir, bare, branch, refs = {}, borrowedObjects, sampleId } = folder;
  const format = sampleId?.length === 64 ? "sha256" : "sha1";
  const where = bare ? ["--bare", gitDir] : [join(gitDir, "..")];
  const env = { ...options.env, GIT_DEFAULT_REF_FORMAT: "files" };
  await git(["init", "--quiet", "--template=", `--object-format=${format}`, ...where], { ...options, env });
  writeFileSync(join(gitDir, "HEAD"), `ref: refs/heads/${branch}\n`);
  const packed = Object.entries(refs).map(([name, id]) => `${id} ${name}\n`);
  if (packed.length > 0) writeFileSync(join(gitDir, "packed-refs"), packed.join(""));
  if (borrowedObjects !== undefined) {
    mkdirSync(join(gitDir, "objects", "info"), { recursive: true });
    writeFileSync(join(gitDir, "objects", "info", "alternates"), `${borrowedObjects}\n`);
  }
}

/**
 * Removes the lock files and partial packs that a killed git leaves. No git may be running in the
 * folder.
 */
export function removeStaleLocks(gitDir: string): void {
  for (const pattern of ["*.lock", "packed-refs.new", "refs/**/*.lock", "objects/pack/tmp_*"]) {
    for (const path of new Bun.Glob(pattern).scanSync({ cwd: gitDir, absolute: true })) rmSync(path, { force: true });
  }
}

export function inGitFolder(gitDir: string, options: GitOptions = {}): GitOptions {
  return { ...options, cwd: gitDir, env: { ...options.env, GIT_DIR: gitDir } };
}
