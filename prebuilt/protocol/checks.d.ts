declare const CheckRequest: import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    command: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
}>;
export type CheckRequest = typeof CheckRequest.static;
export declare const CheckRequests: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    command: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
}>>;
export declare const CheckResult: import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    exit_code: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
    passed: import("@sinclair/typebox").TBoolean;
    tail: import("@sinclair/typebox").TString;
}>;
export type CheckResult = typeof CheckResult.static;
/** Every check is listed from the start, so that one that never ran can't be taken for a pass. */
export declare function pendingChecks(checks: CheckRequest[]): CheckResult[];
export {};
