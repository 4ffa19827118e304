// Which stored copies of the databases are still needed. To act on an answer, hold the locks `promote` and `baselines`.

import { rmSync } from "node:fs";
import { baselineFiles } from "../../database/baseline.ts";
import { packedForks } from "../ledger/images.ts";
import type { Sandbox } from "../ledger/records.ts";
import { baselineStore, type Project } from "../project.ts";
import { standingPromotions } from "../promote/journal.ts";
import { baselinesOfCheckpoints } from "../timeline/storage.ts";
import { liveSandboxes } from "./lookup.ts";
import { baselineDigests, snapshotPath, storedIn } from "./snapshots.ts";

/** Includes files that the ledger does not list, which a killed command can leave behind. */
function storedBaselines(project: Project): string[] {
  const { snapshots, packedBaselines } = project.ledger;
  const files = baselineFiles(baselineStore(project));
  const packed = packedBaselines.all().map(({ sha256 }) => sha256);
  return [...new Set([...files, ...packed, ...snapshots.all().flatMap(storedIn)])];
}

export function baselinesOfSandboxes(project: Project, sandboxes: Sandbox[]): (string | null)[] {
  return sandboxes.flatMap((sandbox) => [
    ...Object.values(baselineDigests(sandbox)),
    ...baselinesOfCheckpoints(project, sandbox.id),
  ]);
}

/** `leaving` are sandboxes that count as discarded, and `kept` digests that count as used. */
export function unusedBaselines(project: Project, leaving: string[] = [], kept: (string | null)[] = []): string[] {
  const { ledger } = project;
  const staying = liveSandboxes(project).filter(({ id }) => !leaving.includes(id));
  // A create that is still running has not recorded its baseline yet, so any of them may be in use.
  if (staying.some(({ state }) => state === "creating")) return [];
  const named = ledger.snapshots.all().filter(({ name }) => name !== null);
  const undoable = standingPromotions(project).filter(
    ({ step, snapshot_name }) => step !== "done" || named.some(({ name }) => name === snapshot_name),
  );
  const used = new Set([
    ...kept,
    ...named.flatMap(storedIn),
    ...baselinesOfSandboxes(project, staying),
    ...undoable.flatMap(({ databases }) => databases.flatMap((entry) => [entry.before_sha256, entry.after_sha256])),
    ...packedForks(ledger).map(({ baseline }) => baseline),
  ]);
  for (const { sha256, baseline } of ledger.packedBaselines.all()) if (used.has(sha256)) used.add(baseline);
  return storedBaselines(project).filter((sha256) => !used.has(sha256));
}

export function dropBaselines(project: Project, digests: string[]): void {
  if (digests.length === 0) return;
  const { snapshots, packedBaselines, transaction } = project.ledger;
  transaction(() => {
    for (const snapshot of snapshots.all())
      if (storedIn(snapshot).some((sha256) => digests.includes(sha256))) snapshots.remove(snapshot);
    for (const sha256 of digests) packedBaselines.remove({ sha256 });
  });
  for (const sha256 of digests) rmSync(snapshotPath(project, sha256), { force: true });
}
