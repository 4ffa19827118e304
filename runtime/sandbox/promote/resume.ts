// Taking up a promote that failed or was killed.
import { existsSync } from "node:fs";
import type { Promotion } from "../ledger/records.ts";
import { type Project, refusal } from "../local/project.ts";
import { leftDatabaseAlone, refuseUnfinished, unfinishedPromotions } from "./journal.ts";
import { isMerged, remedies } from "./land.ts";
import { awaitOrphan, migrationProgress } from "./real-database.ts";
import { rehearsalPath } from "./rehearse.ts";
import { type Structure, storedStructure } from "./structure.ts";

export type Resumption =
  /** Nothing had changed. `stale` is the journal entry that the new one replaces. */
  | { from: "start"; stale?: Promotion }
  /** The merge has landed, and the database is as it was. */
  | { from: "migrate"; promotion: Promotion }
  | { from: "verify"; promotion: Promotion; expected: Structure | undefined };

/** Changes nothing. Refuses if the database is neither as the snapshot has it nor as the rehearsal left it. */
export async function findResumption(project: Project, id: string): Promise<Resumption> {
  const [promotion] = unfinishedPromotions(project);
  if (!promotion) return { from: "start" };
  if (promotion.sandbox_id !== id || promotion.undo_step !== null) refuseUnfinished(project, promotion);
  await awaitOrphan(project, promotion);
  const merged = await isMerged(project, promotion);
  if (leftDatabaseAlone(promotion))
    return merged ? { from: "migrate", promotion } : { from: "start", stale: promotion };

  const result = rehearsalPath(project, id);
  const expected = promotion.rehearsed !== null && existsSync(result) ? storedStructure(result) : undefined;
  // By the step "verify" the migrations have ended well, and only their result is in question.
  const progress =
    promotion.step === "verify" && promotion.rehearsed === null
      ? "migrated"
      : await migrationProgress(project, promotion, expected);
  const isReverted = promotion.merge_commit !== null && !merged;
  if (progress === "untouched")
    return isReverted ? { from: "start", stale: promotion } : { from: "migrate", promotion };
  if (progress === "migrated" && !isReverted) return { from: "verify", promotion, expected };
  const message = isReverted
    ? `The promote of ${id} changed the database, and its merge is no longer on ${promotion.branch}.`
    : `The promote of ${id} stopped part way: the database matches neither its snapshot nor the rehearsal's result.`;
  throw refusal("promote_half_done", message, remedies(promotion, merged));
}
