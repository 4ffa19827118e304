import type { Area } from "./area.ts";

export const AGENTS = {
  title: "Agents and follow-up turns",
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
    agent_max_turns: {
      cause: "The agent had not finished after `max_turns` replies of the model.",
      remedy: "Raise the budget, or go on with `from` and `agent.resume`. The work so far is in the artifacts.",
    },
    agent_max_tokens: {
      cause: "The agent used more than `max_tokens`.",
      remedy: "Raise the budget, or go on with `from` and `agent.resume`. The work so far is in the artifacts.",
    },
    session_not_kept: {
      cause:
        "`keep_session` was set, but the agent left no conversation, or one over 128 MiB or the limit for artifacts.",
      remedy: "Start the next turn without `agent.resume`.",
    },
    invalid_session: {
      cause: "`from.session` is not the `session.jsonl` of a run of this agent.",
      remedy: "Upload that artifact unchanged, and name the agent that made it.",
    },
    invalid_changes: {
      cause: "`from.changes` is not a result bundle, or does not build on this repository.",
      remedy: "Upload the run's `changes.bundle`, and give the first run's `repository`.",
    },
    unknown_run: {
      cause: "`from.run` names a run that this host does not have. It may have expired.",
      remedy: "Upload that run's artifacts, and name them in `from`.",
    },
    run_not_continuable: {
      cause: "The run that `from.run` names is unfinished, kept no session, or has a result that was withheld or cut.",
      remedy: "Wait for it, or start from an earlier run.",
    },
  },
} satisfies Area;
