// Sends a local repository's submodules and LFS objects beside its bundle, so that the server needs
// neither a way to their hosts nor a key for them.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { temporaryFolder } from "../files/temporary.ts";
import { isSubmodule, listEntries } from "../git/index-entries.ts";
import { findPointers } from "../git/lfs.ts";
import { git, resolveCommit, tryGit } from "../git/run.ts";
import { usageError } from "../protocol/errors.ts";
import { MAX_LFS_OBJECTS } from "../protocol/inputs.ts";
import type { RepositoryRequest } from "../protocol/request.ts";
import type { Transfer } from "./transfer.ts";
import { uploadFile, uploadRepository } from "./upload.ts";

type Wanted = Pick<RepositoryRequest, "submodules" | "lfs">;

/** What is not here, such as a submodule that was never initialised, is left for the server to fetch. */
export async function uploadRepositoryParts(
  transfer: Transfer,
  source: { folder: string; ref: string },
  { submodules, lfs }: Wanted,
): Promise<RepositoryRequest> {
  if (!submodules && !lfs) return {};
  const bundles = new Map<string, string>();
  const objects = new Map<string, { file: string; path: string }>();
  const top = await git(["rev-parse", "--show-toplevel"], { cwd: source.folder }).catch(() => resolve(source.folder));
  const modules = [{ cwd: top, ref: source.ref, prefix: "" }];
  for (const { cwd, ref, prefix } of modules) {
    const entries = await listEntries({ cwd }, ref);
    for (const { path, oid, file } of lfs ? await localObjects(cwd, ref) : []) {
      objects.set(oid, { file, path: prefix + path });
    }
    for (const { path, id } of submodules ? entries.filter(isSubmodule) : []) {
      const folder = join(cwd, path);
      if (!existsSync(join(folder, ".git")) || !(await resolveCommit(id, { cwd: folder }))) continue;
      const { bundle = "" } = await uploadRepository(transfer, folder, { ref: id });
      bundles.set(prefix + path, bundle);
      modules.push({ cwd: folder, ref: id, prefix: `${prefix}${path}/` });
    }
  }
  if (objects.size > MAX_LFS_OBJECTS) {
    const message = `--lfs: the commit has ${objects.size} LFS objects, and at most ${MAX_LFS_OBJECTS} can be uploaded.`;
    throw usageError(message, "Let the server fetch the repository by URL.");
  }
  for (const [oid, { file, path }] of objects) await uploadFile(transfer, `LFS file ${path}`, file, oid);
  return {
    ...(submodules && { submodules, submodule_bundles: Object.fromEntries(bundles) }),
    ...(lfs && { lfs, lfs_objects: [...objects.keys()] }),
  };
}

/** The commit's LFS objects that git-lfs has stored in this repository. */
async function localObjects(cwd: string, commit: string): Promise<{ path: string; oid: string; file: string }[]> {
  const gitDir = resolve(cwd, await git(["rev-parse", "--git-common-dir"], { cwd }));
  const storage = (await tryGit(["config", "--type=path", "lfs.storage"], { cwd })).stdout.trim() || "lfs";
  using scratch = temporaryFolder("lfs");
  const options = { cwd, env: { GIT_INDEX_FILE: join(scratch.path, "index") } };
  await git(["-c", "core.splitIndex=false", "read-tree", commit], options);
  return (await findPointers(await listEntries(options), options)).flatMap(({ path, oid }) => {
    const file = resolve(gitDir, storage, "objects", oid.slice(0, 2), oid.slice(2, 4), oid);
    return existsSync(file) ? [{ path, oid, file }] : [];
  });
}
