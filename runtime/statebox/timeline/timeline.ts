// An open timeline: the right to add checkpoints to one sandbox, or to rewind it.
//
// It has a lock of its own. The sandbox's lock would not do, because a checkpoint must be possible from a
// command that a migrate or a promote is waiting for.
import type { ImageStore } from "../../database/images/image.ts";
import type { Checkout } from "../../git/tree.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockSandbox, type Project, refusal } from "../project.ts";
import { refuseDiscarded } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { makeScratch, openImageStore } from "./storage.ts";

export interface Timeline extends Disposable {
  project: Project;
  /** As it was when the lock was taken. */
  sandbox: Sandbox;
  checkout: Checkout;
  store: ImageStore;
  scratch: string;
}

export async function openTimeline(project: Project, { id, created_at }: Sandbox): Promise<Timeline> {
  using resources = new DisposableStack();
  resources.use(await lockSandbox(project, id, "timeline"));
  const [sandbox] = project.ledger.sandboxes.all({ id, created_at });
  if (!sandbox) throw refusal("sandbox_discarded", `${id} was removed meanwhile.`);
  refuseDiscarded(sandbox);
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) {
    const hint = `Its checkpoints are still there: statebox log ${id}, then statebox create --from ${id}:POINT`;
    throw refusal("worktree_missing", `The worktree of ${id} is gone.`, hint);
  }
  const store = resources.use(openImageStore(project));
  const scratch = resources.use(await makeScratch(project)).path;
  const held = resources.move();
  return { project, sandbox, checkout, store, scratch, [Symbol.dispose]: () => held.dispose() };
}
