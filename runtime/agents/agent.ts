// What each agent's module provides.
import type { AgentEvent } from "../protocol/events.ts";
import type { AgentResult } from "../protocol/run.ts";

export interface AgentContext {
  /** Both are new and empty. Configuration may go there, but never a secret. */
  home: string;
  codexHome: string;
  worktree: string;
  /** The run's whole environment so far, secrets included. */
  env: Record<string, string>;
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
  /** Whether it reported the end of its work, good or bad. */
  ended: boolean;
  /** The latest trouble that it meant to overcome, which explains an end that never came. */
  lastTrouble: string | null;
}

/** Takes one line of an agent's output, notes what it says in the transcript, and returns its events. */
export type Translator = (line: JsonObject, transcript: Transcript) => AgentEvent[];

/** Both agents' shell tools go by this name, with `{command}` as input. */
export const SHELL_TOOL = "shell";

/** Retries of a failed request to the model API. The waits double, and even a refused key is retried. */
export const MAX_API_RETRIES = 5;
