// The schemas of what a run's worktree gets besides its commit: cached folders, uploaded files,
// submodules and LFS objects.
import { Type } from "@sinclair/typebox";
import { Count, Path, Sha256, Strict } from "./schema.ts";

/** Starts a cached path that is in the run's HOME, and not in its worktree. */
export const HOME_PREFIX = "~/";

export const CacheRequest = Strict(
  {
    scope: Type.String({ minLength: 1, maxLength: 256, description: "Only runs with the same scope share a cache" }),
    key_files: Type.Array(Path, { maxItems: 64, description: "Paths or globs of the files that setup depends on" }),
    paths: Type.Array(Path, { minItems: 1, maxItems: 64, description: "In the worktree, or in HOME after ~/" }),
    steps: Type.Optional(
      Type.Array(Count, {
        minItems: 1,
        maxItems: 64,
        description: "The setup steps that a hit replaces, counted from 0. The default is all of them",
      }),
    ),
  },
  { description: "Keeps what setup left in paths, and restores it in place of running setup again" },
);
export type CacheRequest = typeof CacheRequest.static;

const FileRequest = Strict({ path: Path, blob: Sha256, executable: Type.Optional(Type.Boolean()) });
export type FileRequest = typeof FileRequest.static;

export const FileRequests = Type.Array(FileRequest, {
  maxItems: 256,
  description: "Uploaded files to place in the worktree before setup. They are in no diff",
});

export const MAX_LFS_OBJECTS = 4096;

/** The work inside submodules, as one patch. */
export const SUBMODULES_ARTIFACT = "submodules.diff";

/** More fields of `repository`. */
export const REPOSITORY_PARTS = {
  submodules: Type.Optional(Type.Boolean({ description: "Check out its submodules, and theirs" })),
  submodule_bundles: Type.Optional(
    Type.Record(Type.String(), Sha256, {
      maxProperties: 256,
      description: "Uploaded bundles to take submodules from, by path. Any other is fetched from its URL",
    }),
  ),
  lfs: Type.Optional(Type.Boolean({ description: "Replace Git LFS pointers with their content" })),
  lfs_objects: Type.Optional(
    Type.Array(Sha256, {
      maxItems: MAX_LFS_OBJECTS,
      description: "Uploaded LFS objects. Any other is fetched from the LFS server",
    }),
  ),
};

/** Without "." parts and spare slashes, so that "./vendor/" and "vendor" are one path. */
export function plainPath(path: string): string {
  return path
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/");
}
