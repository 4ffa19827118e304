// What the code for one agent must provide: how to start it, and how to read its output.

import type { AgentEvent } from "../protocol/events.ts";
import type { AgentRequest } from "../protocol/request.ts";
import type { AgentResult } from "../protocol/run.ts";

export interface Agent {
  /**
   * Writes the agent's configuration and says how to start it. `keyName` is the variable in
   * `context.env` that holds its key. This runs unconfined, so it must open no file in the
   * worktree.
   */
  plan(request: AgentRequest, context: AgentContext, keyName: string): Promise<AgentPlan>;
  /** Called once for each run, so a translator may keep state between lines. */
  createTranslator(): Translator;
  /** Absent if its conversation can't be kept. */
  sessions?: SessionFormat;
  /** How the lines of its stdout start that were asked for only to count tokens. */
  meteringPrefix?: string;
}

/** Where an agent keeps a conversation. Paths are relative to `folder`. */
export interface SessionFormat {
  folder(context: Pick<AgentContext, "home" | "codexHome">): string;
  /** A glob that finds the file. */
  pattern(id: string): string;
  restoredPath(id: string): string;
  forResume?(conversation: string): string;
  /** For an agent whose stdout doesn't count tokens as it goes. The meter gets each new line of the file. */
  createMeter?(): (line: JsonObject, transcript: Transcript) => void;
}

export interface AgentContext {
  /** `home` and `codexHome` are new and empty. Configuration may go there, but never a secret. */
  home: string;
  codexHome: string;
  worktree: string;
  /** The run's whole environment so far, secrets included. */
  env: Record<string, string>;
  /** The session to go on with. Its file is in place. */
  resumeId?: string | undefined;
}

export interface AgentPlan {
  argv: string[];
  /** Added to the run's environment. */
  env: Record<string, string>;
  stdin: string;
}

export type JsonObject = Record<string, unknown>;

/** What an agent has said so far. */
export interface Transcript extends Omit<AgentResult, "name"> {
  /** Whether it reported that it finished, with success or failure. */
  ended: boolean;
  /** The last error that it was retrying. If it exits with no result, this is the likely reason. */
  lastProblem: string | null;
  /** Why it must be stopped, though it would go on. */
  fatalProblem: string | null;
  sessionId: string | null;
  isResumed: boolean;
  /** The model's replies so far, and one more if the agent wants another. */
  repliesNeeded: number;
}

/**
 * Takes one line of an agent's output, notes what it says in the transcript, and returns its
 * events.
 */
export type Translator = (line: JsonObject, transcript: Transcript) => AgentEvent[];

/** Every agent's shell tool is reported under this name, with `{command}` as input. */
export const SHELL_TOOL = "shell";

/**
 * Retries of a failed request to the model API. The waits double, and even a refused key is
 * retried.
 */
export const MAX_API_RETRIES = 5;
