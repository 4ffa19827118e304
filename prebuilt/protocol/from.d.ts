export declare const FromRequest: import("@sinclair/typebox").TObject<{
    run: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    changes: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    base: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    database: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    databases: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TString>>;
    submodules: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    session: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
}>;
export type FromRequest = typeof FromRequest.static;
export declare const CHANGES_ARTIFACT = "changes.bundle";
export declare const SESSION_ARTIFACT = "session.jsonl";
/** The digests that `from` names, by JSON pointer. */
export declare function fromBlobs({ changes, database, databases, submodules, session, }?: FromRequest): Map<string, string>;
