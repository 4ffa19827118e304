import { type TRecord, type TString } from "@sinclair/typebox";
import { RunId } from "./schema.js";
export declare const DEFAULT_TIMEOUT_SECONDS = 1800;
export declare const DEFAULT_OUTPUT_BYTES: number;
export declare const DEFAULT_SAMPLES = 5;
export declare const MAX_SAMPLES = 1000;
export declare const DEFAULT_DATABASE_ENV = "DATABASE_URL";
export { RunId };
export declare const AgentRequest: import("@sinclair/typebox").TObject<{
    command: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    keep_session: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    resume: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    max_turns: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    max_tokens: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    mcp_servers: import("@sinclair/typebox").TOptional<TRecord<TString, import("@sinclair/typebox").TObject<{
        type: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"http" | "stdio">[]>>;
        command: import("@sinclair/typebox").TOptional<TString>;
        args: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        env: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
        url: import("@sinclair/typebox").TOptional<TString>;
        bearer_token_env: import("@sinclair/typebox").TOptional<TString>;
    }>>>;
    instructions: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    name: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"acp" | "claude" | "codex">[]>;
    prompt: TString;
    model: import("@sinclair/typebox").TOptional<TString>;
    base_url: import("@sinclair/typebox").TOptional<TString>;
    output_schema: import("@sinclair/typebox").TOptional<TRecord<TString, import("@sinclair/typebox").TUnknown>>;
}>;
export type AgentRequest = typeof AgentRequest.static;
export declare const RepositoryRequest: import("@sinclair/typebox").TObject<{
    submodules: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    submodule_bundles: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
    lfs: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    lfs_objects: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    url: import("@sinclair/typebox").TOptional<TString>;
    bundle: import("@sinclair/typebox").TOptional<TString>;
    ref: import("@sinclair/typebox").TOptional<TString>;
    extra_refs: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    token: import("@sinclair/typebox").TOptional<TString>;
}>;
export type RepositoryRequest = typeof RepositoryRequest.static;
export declare const UrlFormat: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"directory" | "file-url" | "path" | "sqlite-url" | "sqlite3-url">[]>;
export type UrlFormat = typeof UrlFormat.static;
export declare const DatabaseRequest: import("@sinclair/typebox").TObject<{
    blob: import("@sinclair/typebox").TOptional<TString>;
    path: import("@sinclair/typebox").TOptional<TString>;
    file: import("@sinclair/typebox").TOptional<TString>;
    env: import("@sinclair/typebox").TOptional<TString>;
    aliases: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    format: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"directory" | "file-url" | "path" | "sqlite-url" | "sqlite3-url">[]>>;
}>;
export type DatabaseRequest = typeof DatabaseRequest.static;
export declare const EgressForward: import("@sinclair/typebox").TObject<{
    env: TString;
    host: TString;
    port: import("@sinclair/typebox").TInteger;
}>;
export type EgressForward = typeof EgressForward.static;
export declare const EgressPolicy: import("@sinclair/typebox").TObject<{
    tier: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"allowlist" | "none" | "open">[]>;
    allow: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    forwards: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        env: TString;
        host: TString;
        port: import("@sinclair/typebox").TInteger;
    }>>>;
}>;
export type EgressPolicy = typeof EgressPolicy.static;
export declare const RunRequest: import("@sinclair/typebox").TObject<{
    id: import("@sinclair/typebox").TOptional<TString>;
    labels: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
    queue_seconds: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TNumber>;
    command: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    agent: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        command: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        keep_session: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
        resume: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
        max_turns: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
        max_tokens: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
        mcp_servers: import("@sinclair/typebox").TOptional<TRecord<TString, import("@sinclair/typebox").TObject<{
            type: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"http" | "stdio">[]>>;
            command: import("@sinclair/typebox").TOptional<TString>;
            args: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
            env: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
            url: import("@sinclair/typebox").TOptional<TString>;
            bearer_token_env: import("@sinclair/typebox").TOptional<TString>;
        }>>>;
        instructions: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
        name: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"acp" | "claude" | "codex">[]>;
        prompt: TString;
        model: import("@sinclair/typebox").TOptional<TString>;
        base_url: import("@sinclair/typebox").TOptional<TString>;
        output_schema: import("@sinclair/typebox").TOptional<TRecord<TString, import("@sinclair/typebox").TUnknown>>;
    }>>;
    from: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        run: import("@sinclair/typebox").TOptional<TString>;
        changes: import("@sinclair/typebox").TOptional<TString>;
        base: import("@sinclair/typebox").TOptional<TString>;
        database: import("@sinclair/typebox").TOptional<TString>;
        databases: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
        submodules: import("@sinclair/typebox").TOptional<TString>;
        session: import("@sinclair/typebox").TOptional<TString>;
    }>>;
    repository: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        submodules: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
        submodule_bundles: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
        lfs: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
        lfs_objects: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        url: import("@sinclair/typebox").TOptional<TString>;
        bundle: import("@sinclair/typebox").TOptional<TString>;
        ref: import("@sinclair/typebox").TOptional<TString>;
        extra_refs: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        token: import("@sinclair/typebox").TOptional<TString>;
    }>>;
    database: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        blob: import("@sinclair/typebox").TOptional<TString>;
        path: import("@sinclair/typebox").TOptional<TString>;
        file: import("@sinclair/typebox").TOptional<TString>;
        env: import("@sinclair/typebox").TOptional<TString>;
        aliases: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        format: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"directory" | "file-url" | "path" | "sqlite-url" | "sqlite3-url">[]>>;
    }>>;
    databases: import("@sinclair/typebox").TOptional<TRecord<TString, import("@sinclair/typebox").TObject<{
        blob: import("@sinclair/typebox").TOptional<TString>;
        path: import("@sinclair/typebox").TOptional<TString>;
        file: import("@sinclair/typebox").TOptional<TString>;
        env: import("@sinclair/typebox").TOptional<TString>;
        aliases: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        format: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"directory" | "file-url" | "path" | "sqlite-url" | "sqlite3-url">[]>>;
    }>>>;
    working_directory: import("@sinclair/typebox").TOptional<TString>;
    setup: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TArray<TString>>>;
    setup_secrets: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    setup_only_secrets: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
    setup_egress: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        tier: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"allowlist" | "none" | "open">[]>;
        allow: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        forwards: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            env: TString;
            host: TString;
            port: import("@sinclair/typebox").TInteger;
        }>>>;
    }>>;
    cache: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        scope: TString;
        key_files: import("@sinclair/typebox").TArray<TString>;
        paths: import("@sinclair/typebox").TArray<TString>;
        steps: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TInteger>>;
    }>>;
    files: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        path: TString;
        blob: TString;
        executable: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TBoolean>;
    }>>>;
    checks: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: TString;
        command: import("@sinclair/typebox").TArray<TString>;
    }>>>;
    env: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
    variables: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
    stdin: import("@sinclair/typebox").TOptional<TString>;
    secrets: import("@sinclair/typebox").TOptional<TRecord<TString, TString>>;
    credential_mode: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"INLINE" | "OUTBOUND">[]>>;
    secret_hosts: import("@sinclair/typebox").TOptional<TRecord<TString, import("@sinclair/typebox").TArray<TString>>>;
    egress: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        tier: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"allowlist" | "none" | "open">[]>;
        allow: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
        forwards: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            env: TString;
            host: TString;
            port: import("@sinclair/typebox").TInteger;
        }>>>;
    }>>;
    timeout_seconds: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TNumber>;
    limits: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        memory_bytes: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
        disk_bytes: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    }>>;
    max_output_bytes: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    samples: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    outputs: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<TString>>;
}>;
export type RunRequest = typeof RunRequest.static;
