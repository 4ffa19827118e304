// One turn of an agent, for whoever starts its process: resumes its conversation, reads its output,
// holds it to its budgets, and saves the conversation afterwards.
import { closeSync, mkdirSync, readSync, realpathSync } from "node:fs";
import { TasukuError } from "../protocol/errors.ts";
import type { AgentEvent } from "../protocol/events.ts";
import type { AgentRequest } from "../protocol/request.ts";
import type { AgentResult } from "../protocol/run.ts";
import type { AgentContext, AgentPlan, Transcript } from "./agent.ts";
import { asObject, parseJson } from "./fields.ts";
import { planAgent } from "./launch.ts";
import { splitLines, withoutLines } from "./lines.ts";
import { createAgentReader, MAX_LINE_BYTES } from "./reader.ts";
import { MAX_SESSION_BYTES, openSessionFile, restoreSession, type SessionStore, saveSession } from "./session.ts";
import { AGENTS } from "./table.ts";

export interface TurnOptions extends Omit<AgentContext, "resumeId"> {
  /** The path of an earlier turn's session artifact, to go on with. */
  session?: string | undefined;
  /** For an agent that the user has installed and set up: its own folder, and how to start it. */
  installed?: { folder: string; plan(resumeId: string | undefined): Promise<AgentPlan> } | undefined;
  onEvent(event: AgentEvent): void;
  /** The agent's stdout, without the lines that were asked for only to count tokens. */
  onOutput?: ((chunk: Uint8Array) => void) | undefined;
}

export interface Turn extends AgentPlan {
  /** Takes the agent's stdout. The caller may reuse the chunk's memory once this returns. */
  push(chunk: Uint8Array): void;
  /** Takes its stderr, which has the reason if it fails to start. */
  pushStderr(chunk: Uint8Array): void;
  /** Aborts when the agent must be stopped, as when it is over a budget. */
  signal: AbortSignal;
  /** Call this once the agent has exited, however it ended. `failure` is its `error`, with a code. */
  finish(): { result: AgentResult; failure: TasukuError | undefined };
  /** Writes the session artifact, after `finish`. The request must have had `keep_session`. */
  saveSession(path: string): Promise<void>;
}

const BUDGET_POLL_MS = 10;
const MAX_ERROR_BYTES = 4000;
const CHUNK_BYTES = 64 * 1024;

export async function prepareTurn(request: AgentRequest, options: TurnOptions): Promise<Turn> {
  const { session, installed, onEvent, onOutput = () => {}, ...context } = options;
  const { sessions, meteringPrefix } = AGENTS[request.name];
  const store = sessions && {
    agent: request.name,
    format: sessions,
    folder: realFolder(installed?.folder ?? sessions.folder(context)),
  };
  const resumed = store && session !== undefined ? await restoreSession(store, session) : undefined;
  const plan = await (installed?.plan(resumed?.id) ?? planAgent(request, { ...context, resumeId: resumed?.id }));

  const reader = createAgentReader(request.name, onEvent, { structured: request.output_schema !== undefined });
  const { transcript } = reader;
  transcript.isResumed = resumed !== undefined;
  const log = store && followSessionFile(store, transcript, resumed?.bytes ?? 0);
  const output = withoutLines(meteringPrefix, onOutput);
  const noteError = (line: string): void => {
    if (/^error: /i.test(line)) transcript.lastProblem = line.slice("error: ".length);
  };
  const errors = splitLines(MAX_ERROR_BYTES, noteError, () => {});
  const stop = new AbortController();
  const check = (): void => {
    log?.read();
    const reason = reasonToStop(request, transcript);
    // An agent that has stopped at its own limit of turns is still writing its session.
    const stoppedItself = transcript.ended && reason?.code === "agent_max_turns";
    if (reason && !stoppedItself) stop.abort(reason);
  };
  const hasBudget = (request.max_turns ?? request.max_tokens) !== undefined;
  let poll: ReturnType<typeof setInterval> | undefined;

  return {
    ...plan,
    signal: stop.signal,
    pushStderr: errors.push,
    push(chunk) {
      output.push(chunk);
      reader.push(chunk);
      if (log && hasBudget) poll ??= setInterval(check, BUDGET_POLL_MS).unref();
      check();
    },
    finish() {
      clearInterval(poll);
      output.end();
      errors.end();
      log?.read();
      log?.close();
      const result = reader.finish();
      const stopped: TasukuError | undefined = stop.signal.reason ?? reasonToStop(request, transcript);
      if (stopped) return { result: { ...result, error: stopped.message }, failure: stopped };
      return { result, failure: result.error ? new TasukuError("agent_error", result.error) : undefined };
    },
    async saveSession(path) {
      if (store) await saveSession(store, transcript.sessionId, path);
    },
  };
}

function realFolder(path: string): string {
  mkdirSync(path, { recursive: true });
  return realpathSync(path);
}

function reasonToStop({ name, max_turns, max_tokens }: AgentRequest, transcript: Transcript): TasukuError | undefined {
  const { usage, repliesNeeded, fatalProblem } = transcript;
  if (fatalProblem) return new TasukuError("agent_error", fatalProblem);
  const tokens = usage ? usage.input_tokens + usage.output_tokens : 0;
  if (max_tokens !== undefined && tokens > max_tokens) {
    return new TasukuError("agent_max_tokens", `${name} used more than the ${max_tokens} tokens of max_tokens.`);
  }
  if (max_turns !== undefined && repliesNeeded > max_turns) {
    return new TasukuError("agent_max_turns", `${name} had not finished when it reached max_turns (${max_turns}).`);
  }
  return undefined;
}

/** For an agent that reports each reply's usage only in its session file. Reads from `start` on. */
function followSessionFile(
  store: SessionStore,
  transcript: Transcript,
  start: number,
): { read(): void; close(): void } | undefined {
  const meter = store.format.createMeter?.();
  if (!meter) return undefined;
  const onLine = (line: string): void => meter(asObject(parseJson(line)), transcript);
  const lines = splitLines(MAX_LINE_BYTES, onLine, () => {});
  const chunk = Buffer.alloc(CHUNK_BYTES);
  let descriptor: number | undefined;
  let position = start;
  return {
    read() {
      descriptor ??= openSessionFile(store, transcript.sessionId);
      while (descriptor !== undefined && position - start < MAX_SESSION_BYTES) {
        const bytes = readSync(descriptor, chunk, 0, chunk.length, position);
        if (bytes === 0) return;
        position += bytes;
        lines.push(chunk.subarray(0, bytes));
      }
    },
    close() {
      if (descriptor !== undefined) closeSync(descriptor);
      descriptor = undefined;
    },
  };
}
