// A checkpoint after each step, and word to the agent if the step lost data.
import { aboutDatabase } from "../protocol/databases.ts";
import { errorMessage } from "../protocol/errors.ts";
import type { Context } from "../statebox/context.ts";
import { databaseLabel } from "../statebox/databases.ts";
import type { InputOf } from "../statebox/operations/operation.ts";
import { stepOperation } from "../statebox/operations/step.ts";
import type { HookInput } from "./input.ts";
import { reply } from "./reply.ts";
import { isSameSandbox, type SandboxRef, sandboxAt } from "./sandbox.ts";
import { addVisit, findSession, listVisits, presentSandbox, type Session, settleIn, takeVisits } from "./session.ts";
import { stepMessage } from "./step-message.ts";

type Step = typeof stepOperation.output.static;

const MAX_LOSSES = 10;
const WORKTREE_TOOLS = ["EnterWorktree", "ExitWorktree"];

function takeStep({ id, root }: SandboxRef, step: Omit<InputOf<typeof stepOperation.input>, "id">, context: Context) {
  return stepOperation.run({ id, ...step }, { ...context, cwd: root });
}

/** What the user changed by hand gets a checkpoint of its own, so that rewinding a step keeps it. */
export async function beginTurn(input: HookInput, context: Context): Promise<string> {
  const session = await findSession(input);
  // A step that was interrupted has left its visits open.
  if (session) takeVisits(session);
  const sandbox = await presentSandbox(input, session);
  if (sandbox) await takeStep(sandbox, { message: "Before the prompt", between_turns: true }, context);
  return "";
}

export async function visitFolder(input: HookInput, context: Context): Promise<string> {
  const [session, sandbox] = await Promise.all([findSession(input), sandboxAt(context.cwd)]);
  if (session && sandbox) await beginVisit(session, sandbox, context);
  return "";
}

/** A step is about to work in another sandbox than its own, and is not to blame for what was done there before. */
export async function beginVisit(session: Session, sandbox: SandboxRef, context: Context): Promise<void> {
  if (listVisits(session).some((visited) => isSameSandbox(visited, sandbox))) return;
  const step = { message: "Before an agent came in", between_turns: true, visitor: session.id };
  const { id } = await takeStep(sandbox, step, context);
  addVisit(session, { ...sandbox, id });
}

export async function endStep(input: HookInput, context: Context): Promise<string> {
  const calls = input.tool_calls ?? [input];
  const session = await findSession(input);
  const hasMoved =
    input.agent_id === undefined && calls.some(({ tool_name = "" }) => WORKTREE_TOOLS.includes(tool_name));
  if (session && hasMoved) await settleIn(session, context.cwd);
  const message = stepMessage(calls, context.cwd);
  const visits = session ? takeVisits(session) : [];
  const own = await presentSandbox(input, session);
  const steps: Step[] = [];
  for (const visited of visits) {
    // The same step may have discarded it.
    const step = await takeStep(visited, { message, visitor: session?.id }, context).catch((error: unknown) =>
      context.reporter.note(errorMessage(error)),
    );
    if (step) steps.push(step);
  }
  // If the step came here and stayed, the visit has told all.
  const between_turns = visits.some((visited) => isSameSandbox(visited, own));
  if (own) steps.push(await takeStep(own, { message, between_turns }, context));

  const notices = steps.flatMap(noticeOf);
  const systemMessage = notices.map(({ toUser }) => `statebox: ${toUser}`).join("\n");
  const additionalContext = notices.flatMap(({ toAgent }) => toAgent).join("\n");
  if (additionalContext !== "") return reply(input, { additionalContext }, systemMessage);
  return systemMessage && JSON.stringify({ systemMessage });
}

function noticeOf(step: Step): { toAgent: string[]; toUser: string }[] {
  if (step.failure) return [{ toAgent: [], toUser: step.failure.message }];
  const lost = describeLosses(step);
  if (lost.length === 0) return [];
  const rewind = `statebox rewind ${step.id} ${step.from}`;
  const toAgent = [
    `statebox: that step lost data in the sandbox ${step.id}.`,
    ...lost.map((line) => `- ${line}`),
    `If that was not meant, take it back: ${rewind}`,
    `Add --only data to keep the files as they are now. The rewind tool does the same, with point "${step.from}".`,
  ];
  return [{ toAgent, toUser: `${lost[0]}. To take it back: ${rewind}` }];
}

function describeLosses({ losses, broken }: Step): string[] {
  const lines = [
    ...broken.map((name) => `the ${databaseLabel(name)} is missing or damaged`),
    ...losses.map((loss) => aboutDatabase(loss.database, loss).message),
  ];
  const more = lines.length - MAX_LOSSES;
  return more > 0 ? [...lines.slice(0, MAX_LOSSES), `and ${more} more`] : lines;
}
