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
/** Without "." parts and spare slashes, so that "./vendor/" and "vendor" are one path. */
export declare function plainPath(path: string): string;
export {};
