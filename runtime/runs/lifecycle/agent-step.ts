// Prepares an agent as a run's command, and turns its stdout into agent events and a result, with
// secrets masked.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { maskEvent, maskResult } from "../../agents/mask.ts";
import { prepareTurn, type Turn } from "../../agents/turn.ts";
import { type TasukuError, toTasukuError } from "../../protocol/errors.ts";
import type { AgentEvent } from "../../protocol/events.ts";
import { SESSION_ARTIFACT } from "../../protocol/from.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { appendEvent } from "../events/event-log.ts";
import type { OutputSink } from "../events/output.ts";
import type { RunEntry } from "../storage/run-record.ts";

export interface AgentStep extends Pick<Turn, "argv" | "env" | "stdin" | "push" | "pushStderr" | "signal"> {
  /** Records the result and the session in the run, and returns why the agent failed, if it did. */
  finish(): Promise<TasukuError | undefined>;
  /** Stops following the agent, also if its launcher was lost and `finish` was never reached. */
  close(): void;
}

/** max_output_bytes does not limit agent events, so they have a limit of their own. */
const MAX_EVENT_CHARACTERS = 64 * 1024 * 1024;

export async function prepareAgent(
  { run, paths, events }: RunEntry,
  agent: AgentRequest,
  context: {
    env: Record<string, string>;
    codexHome: string | undefined;
    secrets: readonly Buffer[];
    /** The path of the session to resume. */
    session: string | undefined;
    stdout: OutputSink;
  },
): Promise<AgentStep> {
  const { env, secrets, session, stdout, codexHome = join(paths.home, ".codex") } = context;
  mkdirSync(codexHome, { recursive: true });

  let charactersLeft = MAX_EVENT_CHARACTERS;
  const onEvent = (event: AgentEvent): void => {
    if (charactersLeft < 0) return;
    charactersLeft -= JSON.stringify(event).length;
    stdout.announce();
    if (charactersLeft >= 0) appendEvent(events, maskEvent(event, secrets));
    else
      run.warnings.push({
        code: "agent_events_cut",
        message: "The agent's events passed 64 MiB; later ones were dropped.",
      });
  };
  const folders = { home: paths.home, codexHome, worktree: paths.worktree };
  const turn = await prepareTurn(agent, { ...folders, env, session, onEvent, onOutput: stdout.write });
  return {
    ...turn,
    close: () => void turn.finish(),
    async finish() {
      const { result, failure } = turn.finish();
      run.agent = maskResult(result, secrets);
      if (agent.keep_session) {
        await turn.saveSession(join(paths.inspection, SESSION_ARTIFACT)).catch((thrown: unknown) => {
          const { code, message } = toTasukuError(thrown, "session_not_kept");
          run.warnings.push({ code, message });
        });
      }
      return failure;
    },
  };
}
