// Keeps a command from starting in a sandbox that is being removed, where its work would be lost.
//
// The sandbox's own lock can't do this: a command must be able to start while a promote or a finalize
// holds that. So a removal holds a second lock, `removing`, which a starting command checks. A third,
// `starting`, makes that check and the command's running mark one step. Whichever comes first, either the
// command sees the removal, or the removal sees the command.
import { isLocked, markInUse } from "../../files/lock.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockPath, lockSandbox, type Project, refusal } from "../project.ts";
import { claimSandbox, refuseDiscarded, sandboxPaths } from "./lookup.ts";

export interface RemovalClaim extends Disposable {
  sandbox: Sandbox;
}

/** Like `claimSandbox`, and no new command starts until it is disposed. One may be running already. */
export async function claimForRemoval(project: Project, id: string): Promise<RemovalClaim> {
  using locks = new DisposableStack();
  const { sandbox } = locks.use(await claimSandbox(project, id));
  using _ = await lockSandbox(project, id, "starting");
  locks.use(await lockSandbox(project, id, "removing"));
  const held = locks.move();
  return { sandbox, [Symbol.dispose]: () => held.dispose() };
}

export function isBeingRemoved(project: Project, { id }: Sandbox): boolean {
  return isLocked(lockPath(project, `removing-${id}`));
}

/** Marks the sandbox as running until disposed. Refuses if it is being removed, or was since it was read. */
export async function markRunning(project: Project, sandbox: Sandbox): Promise<Disposable> {
  const { id, created_at } = sandbox;
  using _ = await lockSandbox(project, id, "starting");
  if (isBeingRemoved(project, sandbox)) {
    throw refusal("sandbox_being_removed", `${id} is being removed, so the command was not started.`);
  }
  const [current] = project.ledger.sandboxes.all({ id, created_at });
  if (!current) throw refusal("sandbox_discarded", `${id} was removed meanwhile.`);
  refuseDiscarded(current);
  return markInUse(sandboxPaths(project, current).runningMark);
}
