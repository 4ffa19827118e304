// Taking up a promote that failed or was killed.
import { existsSync } from "node:fs";
import { type Structure, storedStructure } from "../../../database/structure.ts";
import type { Promotion, Sandbox } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { rehearsalPath } from "../checks/rehearse.ts";
import { refuseUnfinished, unfinishedPromotions } from "../journal.ts";
import { wereRowsCommitted } from "../rows/rows.ts";
import { isMerged, remedies } from "./land.ts";
import { awaitOrphans } from "./orphans.ts";
import { migrationProgress } from "./real-database.ts";

export type Resumption =
  /** Nothing had changed. `stale` is the journal entry that the new one replaces. */
  | { from: "start"; stale?: Promotion }
  /** The merge has landed, and the database is as it was. */
  | { from: "migrate"; promotion: Promotion }
  /** The merge and the migrations have landed. */
  | { from: "finish"; promotion: Promotion; expected: Structure | undefined };

function rehearsedStructure(project: Project, { sandbox_id, rehearsed }: Promotion): Structure | undefined {
  const result = rehearsalPath(project, sandbox_id);
  return rehearsed !== null && existsSync(result) ? storedStructure(result, project.isBookkeeping) : undefined;
}

/**
 * The promotion at the step that the database shows it to have reached, where the journal leaves that open.
 * Undefined if the database can't tell. Writes nothing to the journal.
 */
export async function asReached(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
): Promise<Promotion | undefined> {
  const { step, rehearsed } = promotion;
  if (step === "commit") {
    const isCommitted = wereRowsCommitted(project, sandbox, promotion);
    return isCommitted === undefined ? undefined : { ...promotion, step: isCommitted ? "record" : "rows" };
  }
  // By the step "verify" the migrations have ended well, and only their result is in question.
  if (step !== "migrate" && (step !== "verify" || rehearsed === null)) return promotion;
  const progress = await migrationProgress(project, promotion, rehearsedStructure(project, promotion));
  return progress === "unknown"
    ? undefined
    : { ...promotion, step: progress === "migrated" ? "verify" : "rolled_back" };
}

/** Changes nothing. Refuses if the database is neither as the snapshot has it nor as the rehearsal left it. */
export async function findResumption(project: Project, sandbox: Sandbox): Promise<Resumption> {
  const { id } = sandbox;
  const [journalled] = unfinishedPromotions(project);
  if (!journalled) return { from: "start" };
  if (journalled.sandbox_id !== id || journalled.undo_step !== null) refuseUnfinished(project, journalled);
  await awaitOrphans(project, journalled);
  const merged = await isMerged(project, journalled);
  const promotion = await asReached(project, sandbox, journalled);
  if (promotion?.step === "merge" || promotion?.step === "rolled_back") {
    return merged ? { from: "migrate", promotion } : { from: "start", stale: promotion };
  }
  const isReverted = journalled.merge_commit !== null && !merged;
  if (promotion && !isReverted) return { from: "finish", promotion, expected: rehearsedStructure(project, promotion) };
  const message = isReverted
    ? `The promote of ${id} changed the database, and its merge is no longer on ${journalled.branch}.`
    : `The promote of ${id} stopped part way: the database matches neither its snapshot nor the rehearsal's result.`;
  throw refusal("promote_half_done", message, remedies(journalled, merged));
}
