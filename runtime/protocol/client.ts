// `tasuku-runtime/client`: a typed method for each route of the protocol. It uses web-standard APIs
// only, so it runs in Bun, Node and Workers.
import type { Static, TSchema } from "@sinclair/typebox";
import { Diff } from "./diff.ts";
import { TasukuError } from "./errors.ts";
import { type EventOptions, followEvents, type NumberedEvent } from "./event-stream.ts";
import { Health } from "./health.ts";
import { INSTANCE_HEADER, instanceChanged } from "./http.ts";
import { type Labels, labelPairs } from "./labels.ts";
import { QUEUED_FEATURE } from "./queue.ts";
import { RunId, type RunRequest } from "./request.ts";
import { DEFAULT_RETRY, type RetryPolicy, withRetries } from "./retry.ts";
import { isFinished, Run, RunList, type RunState, type StreamName } from "./run.ts";
import { requireArtifactName, requireFilePath } from "./run-files.ts";
import { matchesFilter } from "./run-filter.ts";
import { Sha256 } from "./schema.ts";
import { type Call, createTransport, readReply, type TransportOptions } from "./transport.ts";
import { decode, invalid } from "./validate.ts";

export type { CheckRequest, CheckResult } from "./checks.ts";
export type { CellValue, Diff, FileChange, RowSample, SchemaChange, Summary, TableChange } from "./diff.ts";
export { TasukuError } from "./errors.ts";
export type { EventOptions, NumberedEvent } from "./event-stream.ts";
export { type AgentEvent, type OutputEvent, outputBytes, type RunEvent } from "./events.ts";
export { continuation } from "./follow-up.ts";
export type { FromRequest } from "./from.ts";
export type { Health } from "./health.ts";
export type { CacheRequest, FileRequest } from "./inputs.ts";
export type { AgentRequest, EgressPolicy, RunRequest } from "./request.ts";
export type { RetryPolicy } from "./retry.ts";
export { type AgentResult, type Artifact, isFinished, type Run, type RunList, type RunState } from "./run.ts";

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
  output(
    id: string,
    stream: StreamName,
    options?: CallOptions & { offset?: number; follow?: boolean },
  ): Promise<Response>;
  diff(id: string, options?: CallOptions): Promise<Diff>;
  /** One file of a running run, by its path from the top of the worktree, with secrets masked. */
  file(id: string, path: string, options?: CallOptions): Promise<Response>;
  /** The body is not verified: check it against the artifact's `bytes` and `sha256`. */
  artifact(id: string, name: string, options?: CallOptions): Promise<Response>;
  /** Resolves once the run has stopped. */
  cancelRun(id: string, options?: CallOptions): Promise<Run>;
  deleteRun(id: string, options?: CallOptions): Promise<void>;
}

/** Below Cloudflare's cap of 100 MB on a request body. */
const PART_BYTES = 64 * 1024 * 1024;
/** The length of one long poll. It is shorter than the usual idle timeouts of proxies. */
const POLL_SECONDS = 25;

export function createClient(clientOptions: ClientOptions): Client {
  const send = createTransport({ ...clientOptions, headers: { ...QUEUED_FEATURE, ...clientOptions.headers } });
  const retry = { ...DEFAULT_RETRY, ...clientOptions.retry };
  const call = (path: string, details: Call): Promise<Response> =>
    withRetries(() => send(path, details), retry, details.signal);
  const callFor = <T extends TSchema>(schema: T, path: string, details: Call): Promise<Static<T>> =>
    withRetries(async () => readReply(await send(path, details), schema, details.signal), retry, details.signal);
  const runPath = (id: string): string => `/v1/runs/${decode(RunId, id, "The run's id")}`;
  const blobPath = (sha256: string): string => `/v1/blobs/${decode(Sha256, sha256, "The digest")}`;

  const client: Client = {
    async health({ signal } = {}) {
      const response = await send("/healthz", { signal, accept: [503] });
      return readReply(response, Health, signal).catch((error: unknown) => {
        throw response.ok
          ? error
          : new TasukuError("http_error", "The server answered with HTTP 503.", { status: 503 });
      });
    },

    hasBlob: async (sha256, { signal } = {}) =>
      (await call(blobPath(sha256), { method: "HEAD", signal, accept: [404] })).ok,

    async putBlob(sha256, blob, { signal, partBytes = PART_BYTES, onProgress } = {}) {
      if (await client.hasBlob(sha256, { signal })) return false;
      for (let start = 0; start === 0 || start < blob.size; start += partBytes) {
        const end = Math.min(start + partBytes, blob.size);
        const headers: Record<string, string> = { "content-type": "application/octet-stream" };
        if (blob.size > partBytes) headers["content-range"] = `bytes ${start}-${end - 1}/${blob.size}`;
        const response = await call(blobPath(sha256), { method: "PUT", headers, body: blob.slice(start, end), signal });
        await response.body?.cancel();
        onProgress?.(end, blob.size);
        if (response.status !== 202) return true;
      }
      throw new TasukuError("upload_incomplete", "The server lost earlier parts of the upload.", {
        hint: "Try again.",
      });
    },

    async createRun(request, { signal } = {}) {
      const body = JSON.stringify({ ...request, id: request.id ?? crypto.randomUUID() });
      let instance: string | undefined;
      const submit = async (): Promise<Run> => {
        const current = (await client.health({ signal })).instance_id;
        instance ??= current;
        if (current !== instance) throw instanceChanged();
        const headers = { "content-type": "application/json", [INSTANCE_HEADER]: instance };
        return readReply(await send("/v1/runs", { method: "POST", headers, body, signal }), Run, signal);
      };
      return withRetries(submit, retry, signal);
    },

    getRun: async (id, { signal } = {}) => callFor(Run, runPath(id), { signal }),

    async waitForRun(id, { signal } = {}) {
      for (;;) {
        const run = await callFor(Run, `${runPath(id)}?wait=${POLL_SECONDS}`, { signal });
        if (isFinished(run.state)) return run;
      }
    },

    async listRuns({ cursor, limit, state, labels, signal } = {}) {
      const filter = { state: typeof state === "string" ? [state] : state, label: labelPairs(labels) };
      if (filter.state?.length === 0) throw invalid("The filter", [{ path: "/state", message: "must name a state" }]);
      const page = await callFor(RunList, `/v1/runs${query({ cursor, limit, ...filter })}`, { signal });
      if (page.runs.every((run) => matchesFilter(run, filter))) return page;
      throw new TasukuError("server_too_old", "The server is too old to filter runs.", { hint: "Update it." });
    },

    events: (id, options = {}) => followEvents(send, `${runPath(id)}/events`, retry, options),

    output: async (id, stream, { offset, follow, signal } = {}) =>
      call(`${runPath(id)}/output/${stream}${query({ offset, follow })}`, { signal }),

    diff: async (id, { signal } = {}) => callFor(Diff, `${runPath(id)}/diff`, { signal }),

    async file(id, path, { signal } = {}) {
      requireFilePath(path);
      return call(`${runPath(id)}/files/${encodePath(path)}`, { signal });
    },

    async artifact(id, name, { signal } = {}) {
      requireArtifactName(name);
      return call(`${runPath(id)}/artifacts/${encodePath(name)}`, { signal });
    },

    cancelRun: async (id, { signal } = {}) => callFor(Run, `${runPath(id)}/cancel`, { method: "POST", signal }),

    async deleteRun(id, { signal } = {}) {
      await call(runPath(id), { method: "DELETE", signal });
    },
  };
  return client;
}

function encodePath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}

function query(parameters: Record<string, string | string[] | number | boolean | undefined>): string {
  const search = new URLSearchParams();
  for (const [name, values = []] of Object.entries(parameters)) {
    for (const value of [values].flat()) search.append(name, String(value));
  }
  const text = search.toString();
  return text && `?${text}`;
}
