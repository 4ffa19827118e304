// Claude Code's worktrees, as sandboxes.
import { existsSync, realpathSync } from "node:fs";
import { TasukuError } from "../protocol/errors.ts";
import type { Context } from "../statebox/context.ts";
import { agentProject } from "../statebox/integrate/agent-project.ts";
import { createOperation } from "../statebox/operations/create.ts";
import { discardOperation } from "../statebox/operations/discard.ts";
import { listOperation } from "../statebox/operations/list.ts";
import { stepOperation } from "../statebox/operations/step.ts";
import { storeEnvOperation } from "../statebox/operations/store-env.ts";
import { locate } from "../statebox/project.ts";
import type { HookInput } from "./input.ts";
import { sandboxAt } from "./sandbox.ts";

/** Returns the worktree's path. A name that is in use goes back to its sandbox, as it does without statebox. */
export async function createWorktree(input: HookInput, from: Context): Promise<string> {
  const { inside } = await locate(from.cwd);
  const context = { ...from, cwd: (await agentProject(from.cwd)) ?? from.cwd };
  const name = input.name?.replaceAll("/", "-");
  const sandboxes = await listOperation.run({}, context);
  const earlier = sandboxes.find(({ id, state }) => id === name && state !== "discarded" && state !== "promoted");
  // A subagent of an agent in a sandbox goes on from that one's files and data.
  const start = inside === undefined ? undefined : `${inside}:now`;
  const { id, worktree_path } = earlier ?? (await createOperation.run({ name, from: start }, context));
  await storeEnvOperation.run({ id }, context);
  // What was done there since an agent's last step is not this one's doing.
  if (earlier) await stepOperation.run({ id, message: "Before an agent came in", between_turns: true }, context);
  return `${worktree_path}\n`;
}

export async function removeWorktree({ worktree_path: path = "" }: HookInput, from: Context): Promise<string> {
  const exists = existsSync(path);
  const context = { ...from, cwd: (exists ? (await sandboxAt(path))?.root : undefined) ?? from.cwd };
  const isAtPath = (worktree: string): boolean =>
    worktree === path || (exists && existsSync(worktree) && realpathSync(worktree) === realpathSync(path));
  const sandbox = (await listOperation.run({}, context)).find(({ worktree_path }) => isAtPath(worktree_path));
  if (!sandbox) {
    const hint = "If it is a plain worktree, git worktree remove takes it away.";
    throw new TasukuError("sandbox_not_found", `${path} is not a sandbox, so it was left as it is.`, { hint });
  }
  await discardOperation.run({ id: sandbox.id }, context);
  return "";
}
