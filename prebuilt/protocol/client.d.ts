import { Diff } from "./diff.js";
import { type EventOptions, type NumberedEvent } from "./event-stream.js";
import { Health } from "./health.js";
import { type Labels } from "./labels.js";
import { type RunRequest } from "./request.js";
import { type RetryPolicy } from "./retry.js";
import { Run, RunList, type RunState, type StreamName } from "./run.js";
import { type TransportOptions } from "./transport.js";
export type { CheckRequest, CheckResult } from "./checks.js";
export type { CellValue, Diff, FileChange, RowSample, SchemaChange, Summary, TableChange } from "./diff.js";
export { TasukuError } from "./errors.js";
export type { EventOptions, NumberedEvent } from "./event-stream.js";
export { type AgentEvent, type OutputEvent, outputBytes, type RunEvent } from "./events.js";
export { continuation } from "./follow-up.js";
export type { FromRequest } from "./from.js";
export type { Health } from "./health.js";
export type { CacheRequest, FileRequest } from "./inputs.js";
export type { AgentRequest, EgressPolicy, RunRequest } from "./request.js";
export type { RetryPolicy } from "./retry.js";
export { type AgentResult, type Artifact, isFinished, type Run, type RunList, type RunState } from "./run.js";
export interface ClientOptions extends TransportOptions {
    /** How to retry after a lost connection, a gateway error or a full server. */
    retry?: Partial<RetryPolicy> | undefined;
}
export interface CallOptions {
    signal?: AbortSignal | undefined;
}
export interface UploadOptions extends CallOptions {
    partBytes?: number | undefined;
    onProgress?: ((sentBytes: number, totalBytes: number) => void) | undefined;
}
export interface ListOptions extends CallOptions {
    cursor?: string | undefined;
    limit?: number | undefined;
    /** Only runs in this state, or in any of these. */
    state?: RunState | RunState[] | undefined;
    /** Only runs that have all of these labels. */
    labels?: Labels | undefined;
}
export interface Client {
    /** Asks once, without retries. A draining server answers too. */
    health(options?: CallOptions): Promise<Health>;
    hasBlob(sha256: string, options?: CallOptions): Promise<boolean>;
    /** Uploads in parts, unless the server has the blob. Resolves to whether anything was sent. */
    putBlob(sha256: string, blob: Blob, options?: UploadOptions): Promise<boolean>;
    /** Never starts a run twice: retries carry the same id, and stop if the server has been replaced. */
    createRun(request: RunRequest, options?: CallOptions): Promise<Run>;
    getRun(id: string, options?: CallOptions): Promise<Run>;
    waitForRun(id: string, options?: CallOptions): Promise<Run>;
    /** Newest first. */
    listRuns(options?: ListOptions): Promise<RunList>;
    /** Ends after `end`. A broken connection is resumed with no gap and no repeat. */
    events(id: string, options?: EventOptions): AsyncGenerator<NumberedEvent>;
    output(id: string, stream: StreamName, options?: CallOptions & {
        offset?: number;
        follow?: boolean;
    }): Promise<Response>;
    diff(id: string, options?: CallOptions): Promise<Diff>;
    /** One file of a running run, by its path from the top of the worktree, with secrets masked. */
    file(id: string, path: string, options?: CallOptions): Promise<Response>;
    /** The body is not verified: check it against the artifact's `bytes` and `sha256`. */
    artifact(id: string, name: string, options?: CallOptions): Promise<Response>;
    /** Resolves once the run has stopped. */
    cancelRun(id: string, options?: CallOptions): Promise<Run>;
    deleteRun(id: string, options?: CallOptions): Promise<void>;
}
export declare function createClient(clientOptions: ClientOptions): Client;
