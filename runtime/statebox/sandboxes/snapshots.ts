// Stored copies of the real database. Each sandbox is forked from one, its baseline. A copy with a
// name is a snapshot, which prune keeps until the name is deleted.

import { existsSync, statSync } from "node:fs";
import { baselinePath, captureBaseline } from "../../database/baseline.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import { signalForChildren } from "../context.ts";
import { MAIN } from "../databases.ts";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import { baselineStore, lock, now, type Project, refusal } from "../project.ts";
import { checkName } from "./lookup.ts";

export const snapshotPath = (project: Project, sha256: string): string => baselinePath(baselineStore(project), sha256);

/** If the database's lock timed out, nothing was written, so the error counts as a refusal. */
export function asRefusal(error: unknown): unknown {
  if (!(error instanceof TasukuError) || errorCode(error) !== "database_locked") return error;
  return refusal(error.code, error.message, error.hint);
}

/** Stores the real database as it is now. */
export async function takeSnapshot(project: Project, name: string | null = null): Promise<Snapshot> {
  if (name !== null) checkName(name, "snapshot");
  using _ = await lock(project, "baselines");
  const sha256 = await storeDatabase(project, project.database);
  return recordSnapshot(project, snapshotOf(project, name, { [MAIN]: sha256 }));
}

/** Puts a compact copy of a database in the store, and returns its digest. Hold a lock that keeps `prune` out. */
export async function storeDatabase(project: Project, path: string): Promise<string> {
  const progress = project.reporter.progress("Copying the database");
  try {
    const options = { onProgress: progress.update, signal: signalForChildren(project) };
    return (await captureBaseline(path, baselineStore(project), options)).sha256;
  } catch (error) {
    throw asRefusal(error);
  } finally {
    progress.finish();
  }
}

/** `digests` has each database's stored copy, by the database's name. */
function snapshotOf(project: Project, name: string | null, digests: Record<string, string>): Snapshot {
  const sha256 = digests[MAIN] as string;
  return { name, sha256, bytes: statSync(snapshotPath(project, sha256)).size, created_at: now() };
}

/** Records stored copies as a snapshot, under the first free name that starts with `stem`. */
export function nameSnapshot(
  project: Project,
  stem: string,
  digests: Record<string, string>,
): Snapshot & { name: string } {
  const name = freeSnapshotName(project, stem);
  return { ...recordSnapshot(project, snapshotOf(project, name, digests)), name };
}

export function recordSnapshot({ ledger }: Project, snapshot: Snapshot): Snapshot {
  const { name, sha256 } = snapshot;
  const [known] = ledger.snapshots.all(name === null ? { sha256 } : { name });
  if (known?.sha256 === sha256) return known;
  if (known) {
    const hint = `Choose another name, or run statebox snapshot delete ${name} first.`;
    throw refusal("snapshot_exists", `There is a snapshot ${name} already, with other content.`, hint);
  }
  ledger.transaction(() => {
    ledger.snapshots.remove({ sha256, name: null });
    ledger.snapshots.insert(snapshot);
  });
  return snapshot;
}

/** `stem`, or stem-2, stem-3… */
export function freeSnapshotName({ ledger }: Project, stem: string): string {
  const short = stem
    .replace("@", "-")
    .slice(0, 58)
    .replace(/\.(lock)?$/, "");
  for (let number = 1; ; number++) {
    const name = number === 1 ? short : `${short}-${number}`;
    if (ledger.snapshots.all({ name }).length === 0) return name;
  }
}

/** By name, or by the start of its digest. */
export function findSnapshot(project: Project, typed: string): Snapshot {
  const all = project.ledger.snapshots.all();
  const byDigest = all.filter(({ sha256 }) => typed.length >= 4 && sha256.startsWith(typed));
  const isUnique = new Set(byDigest.map(({ sha256 }) => sha256)).size === 1;
  const found = all.find(({ name }) => name === typed) ?? (isUnique ? byDigest[0] : undefined);
  if (found) return found;
  const message = byDigest.length > 0 ? `${typed} is the start of several digests.` : `There is no snapshot ${typed}.`;
  throw new TasukuError("snapshot_not_found", message, { hint: "statebox snapshot list shows them.", kind: "usage" });
}

export const baselineOf = (project: Project, { id, baseline_sha256 }: Sandbox): string =>
  existingSnapshotPath(project, baseline_sha256 ?? "", `the baseline of ${id}`);

export function existingSnapshotPath(project: Project, sha256: string, label: string): string {
  const path = snapshotPath(project, sha256);
  if (existsSync(path)) return path;
  throw refusal(
    "baseline_missing",
    `The file of ${label} is gone: ${path}.`,
    "Put it back from a backup, if you have one.",
  );
}

export function snapshotLabel({ name, sha256 }: Snapshot): string {
  return `snapshot ${name ?? sha256.slice(0, 12)}`;
}
