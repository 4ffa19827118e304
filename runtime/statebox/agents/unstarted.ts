import { errorCode } from "../../protocol/errors.ts";
import type { Project } from "../project.ts";
import { discard } from "../sandboxes/discard.ts";
import { forgetSandbox } from "../sandboxes/remove.ts";
import { type LocalHooks, type LocalTurn, takeLocalTurn } from "./local-turn.ts";
import type { LocalWork } from "./local-work.ts";
import type { Placement } from "./turn-sandbox.ts";

/**
 * If the program can't be started, a new sandbox holds no work, so it is removed and its name is free again. This can't
 * be checked beforehand: the program may be a file of the worktree, or be installed by the setup.
 */
export async function takeTurnOrLeaveNothing(
  project: Project,
  placement: Placement,
  work: LocalWork,
  hooks: LocalHooks,
): Promise<LocalTurn> {
  let notStarted: unknown;
  const onStartFailure = (error: unknown): void => {
    if (placement.continue === undefined && errorCode(error) === "command_not_started") notStarted = error;
    else hooks.onStartFailure?.(error);
  };
  const turn = await takeLocalTurn(project, placement, work, { ...hooks, onStartFailure });
  if (notStarted === undefined) return turn;
  await forgetSandbox(project, await discard(project, turn.sandbox.id, { purge: true }));
  throw notStarted;
}
