// The schema of a run, as every route reports it.

import { Type } from "@sinclair/typebox";
import { CheckResult } from "./checks.ts";
import { Summary } from "./diff.ts";
import { RunUsage } from "./limits.ts";
import { RunId } from "./request.ts";
import { CodeField, Count, Nullable, OneOf, Sha256, Warning } from "./schema.ts";

export const RunState = OneOf("queued", "preparing", "running", "completed", "failed", "timed_out", "cancelled");
export type RunState = typeof RunState.static;

export const StreamName = OneOf("stdout", "stderr");
export type StreamName = typeof StreamName.static;

/** How much of the end of a stream a run keeps in its `tail`. */
export const TAIL_BYTES = 16 * 1024;

export const StreamInfo = Type.Object({
  bytes: Type.Integer({ minimum: 0, description: "All that was written, kept or not" }),
  truncated: Type.Boolean(),
  tail: Type.String({ description: "The true last 16 KiB" }),
});
export type StreamInfo = typeof StreamInfo.static;

export const Artifact = Type.Object({ name: Type.String(), bytes: Count, sha256: Sha256 });
export type Artifact = typeof Artifact.static;

export const AgentResult = Type.Object({
  name: Type.String(),
  text: Nullable(Type.String()),
  structured_output: Type.Unknown(),
  usage: Nullable(
    Type.Object({
      input_tokens: Count,
      cached_input_tokens: Count,
      output_tokens: Count,
      cost_usd: Nullable(Type.Number()),
    }),
  ),
  error: Nullable(Type.String()),
});
export type AgentResult = typeof AgentResult.static;

export const EgressLine = Type.Object({ host: Type.String(), port: Count, allowed: Type.Boolean(), count: Count });
export type EgressLine = typeof EgressLine.static;

export const Timings = Type.Object({
  prepare: Count,
  setup: Count,
  command: Count,
  finalize: Count,
  checks: Type.Optional(Count),
  total: Count,
});
export type Timings = typeof Timings.static;

export const Run = Type.Object({
  id: RunId,
  state: RunState,
  labels: Type.Optional(Type.Record(Type.String(), Type.String(), { description: "As in the request" })),
  queued_until: Type.Optional(Type.String({ description: "When it stops waiting for a slot; present while it waits" })),
  queued_ms: Type.Optional(Type.Integer({ minimum: 0, description: "How long it waited for a slot, if it did" })),
  exit_code: Nullable(Type.Integer()),
  signal: Nullable(Type.String()),
  error: Nullable(Type.Object({ code: CodeField, message: Type.String() })),
  created_at: Type.String(),
  finished_at: Nullable(Type.String()),
  timings_ms: Timings,
  usage: Type.Optional(RunUsage),
  base_commit: Nullable(Type.String()),
  head_commit: Nullable(Type.String()),
  stdout: StreamInfo,
  stderr: StreamInfo,
  summary: Nullable(Summary),
  agent: Nullable(AgentResult),
  checks: Type.Optional(Type.Array(CheckResult, { description: "One for each check of the request, run or not" })),
  cache: Type.Optional(OneOf("hit", "miss")),
  egress: Type.Array(EgressLine, { description: "One line for each destination that the run's proxy was asked for" }),
  warnings: Type.Array(Warning),
  artifacts: Type.Array(Artifact),
  withheld_artifacts: Type.Optional(
    Type.Array(Type.String(), {
      description: "Artifacts that were deleted for containing a secret; absent if none was",
    }),
  ),
});
export type Run = typeof Run.static;

export const RunList = Type.Object({ runs: Type.Array(Run), next_cursor: Nullable(Type.String()) });
export type RunList = typeof RunList.static;

export const BlobReceipt = Type.Object({ sha256: Sha256, bytes: Count, received: Count });
export type BlobReceipt = typeof BlobReceipt.static;

export function isFinished(state: RunState): boolean {
  return state !== "queued" && state !== "preparing" && state !== "running";
}

/** A run that has only just been admitted. */
export function newRun(id: string): Run {
  return {
    id,
    state: "preparing",
    exit_code: null,
    signal: null,
    error: null,
    created_at: new Date().toISOString(),
    finished_at: null,
    timings_ms: { prepare: 0, setup: 0, command: 0, finalize: 0, total: 0 },
    base_commit: null,
    head_commit: null,
    stdout: { bytes: 0, truncated: false, tail: "" },
    stderr: { bytes: 0, truncated: false, tail: "" },
    summary: null,
    agent: null,
    egress: [],
    warnings: [],
    artifacts: [],
  };
}
