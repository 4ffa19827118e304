import { join } from "node:path";
import { databaseError } from "../../../runtime/database/errors.ts";
import { exportDatabase } from "../../../runtime/database/export.ts";
import { applyMerge, planMerge } from "../../../runtime/database/merge/merge.ts";
import { asConnection, openUnguarded } from "../../../runtime/database/unguarded.ts";
import { scratch } from "../../support/scratch.ts";

/** Plans on a copy of the target, unless `oursPath` is one, and applies in a transaction, as a promote does. */
export function mergeRows({ targetPath, oursPath = undefined, dryRun = false, busyTimeoutMs = undefined, ...options }) {
  const ours = oursPath ?? join(scratch(), "ours.sqlite");
  if (!oursPath) exportDatabase(targetPath, ours);
  using plan = planMerge({ ...options, oursPath: ours });
  using unguarded = openUnguarded(targetPath, busyTimeoutMs);
  const db = asConnection(unguarded);
  try {
    db.run("BEGIN EXCLUSIVE");
    const result = applyMerge(db, plan, { mayDiffer: () => oursPath !== undefined });
    const applied = result.applied && !dryRun;
    db.run(applied ? "COMMIT" : "ROLLBACK");
    return { ...result, applied };
  } catch (error) {
    throw databaseError(error, targetPath);
  }
}
