// A checkpoint after each step, and word to the agent if the step lost data.
import { dirname, resolve } from "node:path";
import { readGitFile } from "../git/worktree.ts";
import { aboutDatabase } from "../protocol/databases.ts";
import type { Context } from "../statebox/context.ts";
import { databaseLabel } from "../statebox/databases.ts";
import { splitVariables } from "../statebox/integrate/shell.ts";
import { stepOperation } from "../statebox/operations/step.ts";
import { type HookInput, toolArguments } from "./input.ts";
import { reply } from "./reply.ts";
import { sandboxAt } from "./sandbox.ts";
import { stepMessage } from "./step-message.ts";

type Step = typeof stepOperation.output.static;

const MAX_LOSSES = 10;

/** What the user changed by hand gets a checkpoint of its own, so that rewinding a step keeps it. */
export async function beginTurn(_input: HookInput, context: Context): Promise<string> {
  if (await sandboxAt(context.cwd)) {
    await stepOperation.run({ message: "Before the prompt", between_turns: true }, context);
  }
  return "";
}

export async function endStep(input: HookInput, context: Context): Promise<string> {
  const cwd = folderOfCommand(input) ?? context.cwd;
  if (!(await sandboxAt(cwd))) return "";
  const message = stepMessage(input.tool_calls ?? [input], cwd);
  const step = await stepOperation.run({ message }, { ...context, cwd });
  if (step.failure) return JSON.stringify({ systemMessage: `statebox: ${step.failure.message}` });
  const lost = describeLosses(step);
  if (lost.length === 0) return "";
  const rewind = `statebox rewind ${step.id} ${step.from}`;
  const additionalContext = [
    `statebox: that step lost data in the sandbox ${step.id}.`,
    ...lost.map((line) => `- ${line}`),
    `If that was not meant, take it back: ${rewind}`,
    `Add --only data to keep the files as they are now. The rewind tool does the same, with point "${step.from}".`,
  ].join("\n");
  return reply(input, { additionalContext }, `statebox: ${lost[0]}. To take it back: ${rewind}`);
}

/** Codex reports the session's folder, even for a command that ran in another. Our prefix names that one. */
function folderOfCommand(input: HookInput): string | undefined {
  const { command } = toolArguments(input);
  const file = typeof command === "string" ? splitVariables(command).file : undefined;
  const link = file && readGitFile(dirname(file), "gitdir");
  return file && link ? dirname(resolve(dirname(file), link.trim())) : undefined;
}

function describeLosses({ losses, broken }: Step): string[] {
  const lines = [
    ...broken.map((name) => `the ${databaseLabel(name)} is missing or damaged`),
    ...losses.map((loss) => aboutDatabase(loss.database, loss).message),
  ];
  const more = lines.length - MAX_LOSSES;
  return more > 0 ? [...lines.slice(0, MAX_LOSSES), `and ${more} more`] : lines;
}
