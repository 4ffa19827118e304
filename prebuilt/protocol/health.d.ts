export declare const IsolationMode: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"enforce" | "off" | "provider">[]>;
export type IsolationMode = typeof IsolationMode.static;
export declare const Isolation: import("@sinclair/typebox").TObject<{
    mode: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"enforce" | "off" | "provider">[]>;
    files: import("@sinclair/typebox").TBoolean;
    network: import("@sinclair/typebox").TBoolean;
    host_ports: import("@sinclair/typebox").TBoolean;
    signals: import("@sinclair/typebox").TBoolean;
    landlock_abi: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
    missing: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
}>;
export type Isolation = typeof Isolation.static;
export declare const Health: import("@sinclair/typebox").TObject<{
    status: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"draining" | "ok">[]>;
    version: import("@sinclair/typebox").TString;
    protocol: import("@sinclair/typebox").TLiteral<1>;
    profile: import("@sinclair/typebox").TString;
    instance_id: import("@sinclair/typebox").TString;
    runs: import("@sinclair/typebox").TObject<{
        active: import("@sinclair/typebox").TInteger;
        max: import("@sinclair/typebox").TInteger;
        available: import("@sinclair/typebox").TInteger;
    }>;
    queue: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        waiting: import("@sinclair/typebox").TInteger;
        max: import("@sinclair/typebox").TInteger;
    }>>;
    isolation: import("@sinclair/typebox").TObject<{
        mode: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"enforce" | "off" | "provider">[]>;
        files: import("@sinclair/typebox").TBoolean;
        network: import("@sinclair/typebox").TBoolean;
        host_ports: import("@sinclair/typebox").TBoolean;
        signals: import("@sinclair/typebox").TBoolean;
        landlock_abi: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
        missing: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>;
    }>;
    credential_modes: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
}>;
export type Health = typeof Health.static;
export declare const Problem: import("@sinclair/typebox").TObject<{
    status: import("@sinclair/typebox").TInteger;
    code: import("@sinclair/typebox").TUnsafe<import("./codes/catalog.js").Code>;
    title: import("@sinclair/typebox").TString;
    detail: import("@sinclair/typebox").TString;
    errors: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        path: import("@sinclair/typebox").TString;
        message: import("@sinclair/typebox").TString;
    }>>>;
}>;
export type Problem = typeof Problem.static;
