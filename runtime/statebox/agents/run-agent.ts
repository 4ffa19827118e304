// Runs an agent headless in a local sandbox: starts it, follows its steps, and keeps its conversation.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { maskEvent, maskResult } from "../../agents/mask.ts";
import { copyWithNewId } from "../../agents/session.ts";
import { prepareTurn } from "../../agents/turn.ts";
import type { AgentKind } from "../../protocol/agents.ts";
import { TasukuError, toTasukuError, usageError } from "../../protocol/errors.ts";
import type { AgentEvent } from "../../protocol/events.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { SERVER_VARIABLES, withHooks, withTools } from "../confine/agent.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { commandEnvironment } from "../sandboxes/environment.ts";
import { sandboxTarget } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { makeScratch } from "../timeline/storage.ts";
import { localClaude } from "./claude.ts";
import { localCodex } from "./codex.ts";
import { conversationToResume, keepConversation } from "./conversation.ts";
import { type HeadlessCommand, runHeadless } from "./headless.ts";
import type { LocalAgent } from "./local-agent.ts";
import type { Permissions } from "./options.ts";
import type { TurnEnding } from "./turns.ts";
import type { Watcher } from "./watcher.ts";

const LOCAL_AGENTS: Partial<Record<AgentKind, LocalAgent>> = { claude: localClaude, codex: localCodex };

/** Called before anything is created. */
export function findLocalAgent({ name }: AgentRequest, PATH = ""): LocalAgent {
  const agent = LOCAL_AGENTS[name];
  if (!agent) {
    const hint = "Run it on a server or a provider, with --on or --url.";
    throw usageError(`--local can't run the agent ${name}.`, hint);
  }
  if (Bun.which(name, { PATH })) return agent;
  const hint = `Install it, and sign in. --local runs your own ${name}.`;
  throw new TasukuError("command_not_started", `${name} is not on the PATH.`, { hint, kind: "usage" });
}

interface AgentLaunch extends Pick<HeadlessCommand, "env" | "timeoutSeconds" | "onOutput"> {
  permissions: Permissions;
  /** The secrets to mask. */
  spellings: Buffer[];
  watcher: Watcher | undefined;
}

export async function runAgent(
  project: Project,
  sandbox: Sandbox,
  asked: AgentRequest,
  { permissions, spellings, watcher, ...launch }: AgentLaunch,
): Promise<TurnEnding> {
  const isConfined = project.access !== undefined;
  const request = { ...(isConfined ? withTools(asked) : asked), keep_session: true };
  const { worktree } = sandboxPaths(project, sandbox);
  const env = { ...commandEnvironment(project, sandboxTarget(project, sandbox), worktree), ...launch.env };
  const agent = findLocalAgent(request, env.PATH);
  using cleanup = new DisposableStack();
  const scratch = cleanup.use(await makeScratch(project)).path;
  const session = join(scratch, "session.jsonl");
  const earlier = conversationToResume(project, sandbox, request.name);
  // The agent's folder may still hold the session under its old id, and the user may have gone on with that.
  if (earlier) await copyWithNewId(earlier, session);

  const showCheckpoints = followCheckpoints(project, sandbox, watcher);
  const onEvent = (event: AgentEvent): void => {
    // The agent waits for its hook, so the last step's checkpoint exists by the time it speaks again.
    if (event.kind !== "tool_result") showCheckpoints();
    watcher?.agent(maskEvent(event, spellings));
  };
  const pinned = Object.fromEntries(Object.entries(sandbox.env).filter(([name]) => !Object.hasOwn(launch.env, name)));
  const context = { project, sandbox, permissions, cwd: projectIn(project, worktree), env, pinned, scratch, cleanup };
  // A confined agent may write here, but not to the rest of the scratch folder, where its conversation is saved.
  const home = join(scratch, "home");
  mkdirSync(home);
  const turn = await prepareTurn(request, {
    home,
    codexHome: home,
    worktree,
    env: isConfined ? { ...SERVER_VARIABLES, ...launch.env } : env,
    installed: isConfined
      ? undefined
      : { folder: agent.folder(env), plan: (resumeId) => agent.plan(request, { ...context, resumeId }) },
    session: earlier && session,
    onEvent,
  });
  project.reporter.note(
    `${request.name} runs ${isConfined ? "confined" : `as you, with --permissions ${permissions}`}`,
  );
  const ending = await runHeadless(project, sandbox, {
    ...launch,
    argv: isConfined ? withHooks(request, turn) : turn.argv,
    folder: home,
    env: { ...launch.env, ...turn.env },
    stdin: turn.stdin,
    stop: turn.signal,
    onOutput: (stream, chunk) => {
      if (stream === "stdout") return turn.push(chunk);
      turn.pushStderr(chunk);
      launch.onOutput(stream, chunk);
    },
  });
  const { result, failure } = turn.finish();
  showCheckpoints();
  try {
    await turn.saveSession(session);
    keepConversation(project, sandbox, request.name, session);
  } catch (error) {
    const { code, message } = toTasukuError(error, "session_not_kept");
    project.reporter.warn({ code, message });
  }
  // An agent that we stopped has no result, which is no error of its own.
  if (ending.outcome) return { ...ending, agent: maskResult({ ...result, error: null }, spellings) };
  return { exit_code: failure ? 1 : ending.exit_code, agent: maskResult(result, spellings) };
}

/** Returns a function that shows the checkpoints that were added since it was last called. */
function followCheckpoints({ ledger }: Project, { id: sandbox_id }: Sandbox, watcher: Watcher | undefined): () => void {
  let shown = ledger.checkpoints.all({ sandbox_id }).at(-1)?.number ?? 0;
  return () => {
    for (;;) {
      const [next] = ledger.checkpoints.all({ sandbox_id, number: shown + 1 });
      if (!next) return;
      shown = next.number;
      watcher?.checkpoint(next);
    }
  };
}
