// Taking up a promote that failed or was killed.
import type { Promotion, Sandbox } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { refuseUnfinished, requireConfigured, unfinishedPromotions } from "../journal.ts";
import { awaitOrphans } from "./orphans.ts";
import { asReached, isMerged, isRevertedByHand, remedies } from "./progress.ts";

export type Resumption =
  /** Nothing had changed. `stale` is the journal entry that the new one replaces. */
  | { from: "start"; stale?: Promotion }
  /** The merge has landed, and the databases are as they were. */
  | { from: "migrate"; promotion: Promotion }
  /** The merge and the migrations have landed. */
  | { from: "finish"; promotion: Promotion };

/** Refuses if the databases are neither as the snapshot has them nor as the rehearsal left them. */
export async function findResumption(project: Project, sandbox: Sandbox): Promise<Resumption> {
  const { id } = sandbox;
  const [journalled] = unfinishedPromotions(project);
  if (!journalled) return { from: "start" };
  if (journalled.sandbox_id !== id || journalled.undo_step !== null) refuseUnfinished(project, journalled);
  requireConfigured(project, journalled.databases);
  await awaitOrphans(project, journalled);
  const merged = await isMerged(project, journalled);
  if (merged && (await isRevertedByHand(project, journalled))) {
    const hint = `Run statebox undo ${id}. A new promote then lands all of it again.`;
    throw refusal("promote_half_done", `The promote of ${id} is unfinished, and its merge has been reverted.`, hint);
  }
  const promotion = await asReached(project, sandbox, journalled);
  if (promotion?.step === "merge" || promotion?.step === "rolled_back") {
    return merged ? { from: "migrate", promotion } : { from: "start", stale: promotion };
  }
  const isReverted = journalled.merge_commit !== null && !merged;
  if (promotion && !isReverted) return { from: "finish", promotion };
  const message = isReverted
    ? `The promote of ${id} changed the database, and its merge is no longer on ${journalled.branch}.`
    : `The promote of ${id} stopped part way: the database matches neither its snapshot nor the rehearsal's result.`;
  throw refusal("promote_half_done", message, remedies(journalled, merged));
}
