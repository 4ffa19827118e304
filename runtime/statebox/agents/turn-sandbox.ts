// The sandbox that a turn works in: a new one, or with --continue one that exists.

import { usageError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { maskText, secretSpellings } from "../../secrets/mask.ts";
import { redactUrls } from "../../secrets/redact.ts";
import { confinedSourceOf } from "../confine/lineage.ts";
import { uncancellable } from "../context.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockSandbox, type Project, refusal } from "../project.ts";
import { type CreateOptions, createRunningSandbox } from "../sandboxes/create.ts";
import { type Finalized, finalize, refuseUnsettled } from "../sandboxes/finalize.ts";
import { findSandbox, isInTurn, refusePromoted, updateSandbox } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { markRunning } from "../sandboxes/removal-guard.ts";
import { asMessage, autoCheckpoint, describeCommand } from "../timeline/automatic.ts";
import { findOrigin } from "../timeline/origin.ts";
import type { OpenTurn, TurnEnding } from "./turns.ts";

export interface Placement extends Omit<CreateOptions, "command" | "onReady"> {
  continue?: string | undefined;
}

/** Marked as running until it is disposed. */
export interface TurnSandbox extends Disposable {
  sandbox: Sandbox;
  isNew: boolean;
}

export async function openTurnSandbox(
  project: Project,
  { continue: id, ...creation }: Placement,
  command: string[],
): Promise<TurnSandbox> {
  using resources = new DisposableStack();
  const sandbox =
    id === undefined
      ? resources.use(await createRunningSandbox(project, { ...creation, command })).sandbox
      : findContinued(project, id, creation);
  if (isInTurn(project, sandbox)) {
    throw refusal("sandbox_running", `${sandbox.id} is in the middle of a turn.`, "Let it end first.");
  }
  resources.use(await lockSandbox(uncancellable(project), sandbox.id, "turn"));
  if (id !== undefined) {
    resources.use(await markRunning(project, sandbox));
    await refuseUnready(project, sandbox);
  }
  const held = resources.move();
  return { sandbox, isNew: id === undefined, [Symbol.dispose]: () => held.dispose() };
}

/** The sandbox whose work a turn would go on with, in place or from one of its checkpoints. */
export async function sourceOfTurn(project: Project, { from, continue: id }: Placement): Promise<Sandbox | undefined> {
  if (id !== undefined) return findSandbox(project, id);
  return (await findOrigin(project, { from }))?.source ?? (await confinedSourceOf(project, from));
}

function findContinued(project: Project, id: string, { name, from, snapshot }: CreateOptions): Sandbox {
  if ((name ?? from ?? snapshot) === undefined) return findSandbox(project, id);
  const message = "--continue goes on in a sandbox as it is, so it can't go with --name, --from or --snapshot.";
  throw usageError(message, `For a new sandbox, use --from ${id}:now.`);
}

/** The end of a turn commits whatever is there, which would make conflict markers look settled. */
async function refuseUnready(project: Project, sandbox: Sandbox): Promise<void> {
  refusePromoted(project, sandbox);
  const checkout = intactCheckout(project, sandbox);
  if (checkout) return await refuseUnsettled(project, sandbox, checkout);
  const hint = `Start from one of its checkpoints: statebox agent run --from ${sandbox.id}:POINT`;
  throw refusal("worktree_missing", `The worktree of ${sandbox.id} is gone.`, hint);
}

type Asked = { [Field in "command" | "agent" | "secrets"]?: RunRequest[Field] | undefined };

/** What a turn is asked to do: run a command, or have the agent that `command` names work on a prompt. */
export interface Task {
  command: string[];
  prompt: string | null;
}

/** A task is stored and shown, so its secrets are masked. */
export function taskOf({ command, agent, secrets = {} }: Asked): Task {
  const spellings = secretSpellings(Object.values(secrets));
  const hide = (text: string): string => redactUrls(maskText(text, spellings));
  return { command: (command ?? [agent?.name ?? ""]).map(hide), prompt: agent ? hide(agent.prompt) : null };
}

export function describeTask({ command, prompt }: Task): string {
  return prompt === null ? describeCommand(command) : asMessage(`${command[0]}: ${prompt}`);
}

/** Records the turn, and saves its work. The terminal may be gone, or a second Ctrl-C on its way. */
export async function closeTurn(
  project: Project,
  sandbox: Sandbox,
  { turn, task, ending }: { turn: OpenTurn; task: Task; ending: TurnEnding },
): Promise<Finalized> {
  using _ = project.processSignals?.defer();
  turn.end(ending);
  updateSandbox(project, sandbox, { command: task.command });
  const finalized = await finalize(uncancellable(project), sandbox.id, ending.exit_code);
  await autoCheckpoint(project, sandbox, describeTask(task));
  turn.noteCheckpoint();
  return finalized;
}
