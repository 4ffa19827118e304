import type { Area } from "./area.ts";

export const AGENTS = {
  title: "Agents",
  codes: {
    agent_key_missing: {
      cause: "The run has no key for the agent's model API.",
      remedy: "Give it one of the secrets that the message names.",
    },
    agent_schema_too_large: {
      cause: "`output_schema` is too large to pass to Claude Code.",
      remedy: "Keep it under 128 KiB: shorten descriptions, or share repeated parts with `$ref`.",
    },
    agent_error: {
      cause: "The agent reported that it failed.",
      remedy: "Read its message, and the run's output.",
    },
    agent_events_cut: {
      cause: "The agent's events passed 64 MiB, and later ones were dropped.",
      remedy: "Split the task if you need every event.",
    },
  },
} satisfies Area;
