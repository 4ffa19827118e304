/** Starts a cached path that is in the run's HOME, and not in its worktree. */
export declare const HOME_PREFIX = "~/";
export declare const CacheRequest: import("@sinclair/typebox").TObject<{
    scope: import("@sinclair/typebox").TString;
    key_files: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
    paths: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
    steps: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>>;
}>;
export type CacheRequest = typeof CacheRequest.static;
declare const FileRequest: import("@sinclair/typebox").TObject<{
    path: import("@sinclair/typebox").TString;
    blob: import("@sinclair/typebox").TString;
    executable: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
}>;
export type FileRequest = typeof FileRequest.static;
export declare const FileRequests: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
    path: import("@sinclair/typebox").TString;
    blob: import("@sinclair/typebox").TString;
    executable: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
}>>;
export declare const MAX_LFS_OBJECTS = 4096;
/** The work inside submodules, as one patch. */
export declare const SUBMODULES_ARTIFACT = "submodules.diff";
/** More fields of `repository`. */
export declare const REPOSITORY_PARTS: {
    submodules: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    submodule_bundles: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TString>>;
    lfs: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    lfs_objects: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
};
/** Without "." parts and spare slashes, so that "./vendor/" and "vendor" are one path. */
export declare function plainPath(path: string): string;
export {};
