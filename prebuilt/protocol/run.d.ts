export declare const RunState: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"cancelled" | "completed" | "failed" | "preparing" | "queued" | "running" | "timed_out">[]>;
export type RunState = typeof RunState.static;
export declare const StreamName: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"stderr" | "stdout">[]>;
export type StreamName = typeof StreamName.static;
/** How much of the end of a stream a run keeps in its `tail`. */
export declare const TAIL_BYTES: number;
export declare const StreamInfo: import("@sinclair/typebox").TObject<{
    bytes: import("@sinclair/typebox").TInteger;
    truncated: import("@sinclair/typebox").TBoolean;
    tail: import("@sinclair/typebox").TString;
}>;
export type StreamInfo = typeof StreamInfo.static;
export declare const Artifact: import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    bytes: import("@sinclair/typebox").TInteger;
    sha256: import("@sinclair/typebox").TString;
}>;
export type Artifact = typeof Artifact.static;
export declare const AgentResult: import("@sinclair/typebox").TObject<{
    name: import("@sinclair/typebox").TString;
    text: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    structured_output: import("@sinclair/typebox").TUnknown;
    usage: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
        input_tokens: import("@sinclair/typebox").TInteger;
        cached_input_tokens: import("@sinclair/typebox").TInteger;
        output_tokens: import("@sinclair/typebox").TInteger;
        cost_usd: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TNull]>;
    }>, import("@sinclair/typebox").TNull]>;
    error: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
}>;
export type AgentResult = typeof AgentResult.static;
export declare const EgressLine: import("@sinclair/typebox").TObject<{
    host: import("@sinclair/typebox").TString;
    port: import("@sinclair/typebox").TInteger;
    allowed: import("@sinclair/typebox").TBoolean;
    count: import("@sinclair/typebox").TInteger;
}>;
export type EgressLine = typeof EgressLine.static;
export declare const Timings: import("@sinclair/typebox").TObject<{
    prepare: import("@sinclair/typebox").TInteger;
    setup: import("@sinclair/typebox").TInteger;
    command: import("@sinclair/typebox").TInteger;
    finalize: import("@sinclair/typebox").TInteger;
    checks: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    total: import("@sinclair/typebox").TInteger;
}>;
export type Timings = typeof Timings.static;
export declare const Run: import("@sinclair/typebox").TObject<{
    id: import("@sinclair/typebox").TString;
    state: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"cancelled" | "completed" | "failed" | "preparing" | "queued" | "running" | "timed_out">[]>;
    labels: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TString>>;
    queued_until: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
    queued_ms: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
    exit_code: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
    signal: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    error: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
        code: import("@sinclair/typebox").TUnsafe<import("./codes/catalog.js").Code>;
        message: import("@sinclair/typebox").TString;
    }>, import("@sinclair/typebox").TNull]>;
    created_at: import("@sinclair/typebox").TString;
    finished_at: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    timings_ms: import("@sinclair/typebox").TObject<{
        prepare: import("@sinclair/typebox").TInteger;
        setup: import("@sinclair/typebox").TInteger;
        command: import("@sinclair/typebox").TInteger;
        finalize: import("@sinclair/typebox").TInteger;
        checks: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
        total: import("@sinclair/typebox").TInteger;
    }>;
    usage: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
        cpu_ms: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
        peak_memory_bytes: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
        peak_disk_bytes: import("@sinclair/typebox").TInteger;
    }>>;
    base_commit: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    head_commit: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    stdout: import("@sinclair/typebox").TObject<{
        bytes: import("@sinclair/typebox").TInteger;
        truncated: import("@sinclair/typebox").TBoolean;
        tail: import("@sinclair/typebox").TString;
    }>;
    stderr: import("@sinclair/typebox").TObject<{
        bytes: import("@sinclair/typebox").TInteger;
        truncated: import("@sinclair/typebox").TBoolean;
        tail: import("@sinclair/typebox").TString;
    }>;
    summary: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
        version: import("@sinclair/typebox").TLiteral<1>;
        files: import("@sinclair/typebox").TObject<{
            changed: import("@sinclair/typebox").TInteger;
            added: import("@sinclair/typebox").TInteger;
            modified: import("@sinclair/typebox").TInteger;
            deleted: import("@sinclair/typebox").TInteger;
            renamed: import("@sinclair/typebox").TInteger;
        }>;
        lines: import("@sinclair/typebox").TObject<{
            additions: import("@sinclair/typebox").TInteger;
            deletions: import("@sinclair/typebox").TInteger;
        }>;
        schema: import("@sinclair/typebox").TObject<{
            changed: import("@sinclair/typebox").TInteger;
            created: import("@sinclair/typebox").TInteger;
            altered: import("@sinclair/typebox").TInteger;
            dropped: import("@sinclair/typebox").TInteger;
        }>;
        rows: import("@sinclair/typebox").TObject<{
            tables: import("@sinclair/typebox").TInteger;
            inserted: import("@sinclair/typebox").TInteger;
            updated: import("@sinclair/typebox").TInteger;
            deleted: import("@sinclair/typebox").TInteger;
        }>;
        not_compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
    }>, import("@sinclair/typebox").TNull]>;
    agent: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        text: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        structured_output: import("@sinclair/typebox").TUnknown;
        usage: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            input_tokens: import("@sinclair/typebox").TInteger;
            cached_input_tokens: import("@sinclair/typebox").TInteger;
            output_tokens: import("@sinclair/typebox").TInteger;
            cost_usd: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TNull]>;
        }>, import("@sinclair/typebox").TNull]>;
        error: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
    }>, import("@sinclair/typebox").TNull]>;
    checks: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        exit_code: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
        passed: import("@sinclair/typebox").TBoolean;
        tail: import("@sinclair/typebox").TString;
    }>>>;
    cache: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"hit" | "miss">[]>>;
    egress: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        host: import("@sinclair/typebox").TString;
        port: import("@sinclair/typebox").TInteger;
        allowed: import("@sinclair/typebox").TBoolean;
        count: import("@sinclair/typebox").TInteger;
    }>>;
    warnings: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        code: import("@sinclair/typebox").TUnsafe<import("./codes/catalog.js").Code>;
        message: import("@sinclair/typebox").TString;
    }>>;
    artifacts: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        name: import("@sinclair/typebox").TString;
        bytes: import("@sinclair/typebox").TInteger;
        sha256: import("@sinclair/typebox").TString;
    }>>;
    withheld_artifacts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
}>;
export type Run = typeof Run.static;
export declare const RunList: import("@sinclair/typebox").TObject<{
    runs: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
        id: import("@sinclair/typebox").TString;
        state: import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"cancelled" | "completed" | "failed" | "preparing" | "queued" | "running" | "timed_out">[]>;
        labels: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TRecord<import("@sinclair/typebox").TString, import("@sinclair/typebox").TString>>;
        queued_until: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TString>;
        queued_ms: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
        exit_code: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
        signal: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        error: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            code: import("@sinclair/typebox").TUnsafe<import("./codes/catalog.js").Code>;
            message: import("@sinclair/typebox").TString;
        }>, import("@sinclair/typebox").TNull]>;
        created_at: import("@sinclair/typebox").TString;
        finished_at: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        timings_ms: import("@sinclair/typebox").TObject<{
            prepare: import("@sinclair/typebox").TInteger;
            setup: import("@sinclair/typebox").TInteger;
            command: import("@sinclair/typebox").TInteger;
            finalize: import("@sinclair/typebox").TInteger;
            checks: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TInteger>;
            total: import("@sinclair/typebox").TInteger;
        }>;
        usage: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TObject<{
            cpu_ms: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
            peak_memory_bytes: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
            peak_disk_bytes: import("@sinclair/typebox").TInteger;
        }>>;
        base_commit: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        head_commit: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        stdout: import("@sinclair/typebox").TObject<{
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TBoolean;
            tail: import("@sinclair/typebox").TString;
        }>;
        stderr: import("@sinclair/typebox").TObject<{
            bytes: import("@sinclair/typebox").TInteger;
            truncated: import("@sinclair/typebox").TBoolean;
            tail: import("@sinclair/typebox").TString;
        }>;
        summary: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            version: import("@sinclair/typebox").TLiteral<1>;
            files: import("@sinclair/typebox").TObject<{
                changed: import("@sinclair/typebox").TInteger;
                added: import("@sinclair/typebox").TInteger;
                modified: import("@sinclair/typebox").TInteger;
                deleted: import("@sinclair/typebox").TInteger;
                renamed: import("@sinclair/typebox").TInteger;
            }>;
            lines: import("@sinclair/typebox").TObject<{
                additions: import("@sinclair/typebox").TInteger;
                deletions: import("@sinclair/typebox").TInteger;
            }>;
            schema: import("@sinclair/typebox").TObject<{
                changed: import("@sinclair/typebox").TInteger;
                created: import("@sinclair/typebox").TInteger;
                altered: import("@sinclair/typebox").TInteger;
                dropped: import("@sinclair/typebox").TInteger;
            }>;
            rows: import("@sinclair/typebox").TObject<{
                tables: import("@sinclair/typebox").TInteger;
                inserted: import("@sinclair/typebox").TInteger;
                updated: import("@sinclair/typebox").TInteger;
                deleted: import("@sinclair/typebox").TInteger;
            }>;
            not_compared: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
        }>, import("@sinclair/typebox").TNull]>;
        agent: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
            name: import("@sinclair/typebox").TString;
            text: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
            structured_output: import("@sinclair/typebox").TUnknown;
            usage: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TObject<{
                input_tokens: import("@sinclair/typebox").TInteger;
                cached_input_tokens: import("@sinclair/typebox").TInteger;
                output_tokens: import("@sinclair/typebox").TInteger;
                cost_usd: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TNumber, import("@sinclair/typebox").TNull]>;
            }>, import("@sinclair/typebox").TNull]>;
            error: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
        }>, import("@sinclair/typebox").TNull]>;
        checks: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            name: import("@sinclair/typebox").TString;
            exit_code: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TInteger, import("@sinclair/typebox").TNull]>;
            passed: import("@sinclair/typebox").TBoolean;
            tail: import("@sinclair/typebox").TString;
        }>>>;
        cache: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TUnion<import("@sinclair/typebox").TLiteral<"hit" | "miss">[]>>;
        egress: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            host: import("@sinclair/typebox").TString;
            port: import("@sinclair/typebox").TInteger;
            allowed: import("@sinclair/typebox").TBoolean;
            count: import("@sinclair/typebox").TInteger;
        }>>;
        warnings: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            code: import("@sinclair/typebox").TUnsafe<import("./codes/catalog.js").Code>;
            message: import("@sinclair/typebox").TString;
        }>>;
        artifacts: import("@sinclair/typebox").TArray<import("@sinclair/typebox").TObject<{
            name: import("@sinclair/typebox").TString;
            bytes: import("@sinclair/typebox").TInteger;
            sha256: import("@sinclair/typebox").TString;
        }>>;
        withheld_artifacts: import("@sinclair/typebox").TOptional<import("@sinclair/typebox").TArray<import("@sinclair/typebox").TString>>;
    }>>;
    next_cursor: import("@sinclair/typebox").TUnion<[import("@sinclair/typebox").TString, import("@sinclair/typebox").TNull]>;
}>;
export type RunList = typeof RunList.static;
export declare const BlobReceipt: import("@sinclair/typebox").TObject<{
    sha256: import("@sinclair/typebox").TString;
    bytes: import("@sinclair/typebox").TInteger;
    received: import("@sinclair/typebox").TInteger;
}>;
export type BlobReceipt = typeof BlobReceipt.static;
export declare function isFinished(state: RunState): boolean;
/** A run that has only just been admitted. */
export declare function newRun(id: string): Run;
