// Stored copies of the real databases. Each sandbox is forked from one set, its baseline. A set with a
// name is a snapshot, which prune keeps until the name is deleted.

import { existsSync, statSync } from "node:fs";
import { adoptBaseline, baselinePath, captureBaseline, knownBaseline } from "../../database/baseline.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import { signalForChildren } from "../context.ts";
import { type DatabaseFiles, databaseLabel, MAIN, realDatabases } from "../databases.ts";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import { baselineStore, lock, now, type Project, refusal } from "../project.ts";
import { checkName } from "./lookup.ts";
import { isPacked, unpackBaseline } from "./packed.ts";

export const snapshotPath = (project: Project, sha256: string): string => baselinePath(baselineStore(project), sha256);

/** If the database's lock timed out, nothing was written, so the error counts as a refusal. */
export function asRefusal(error: unknown): unknown {
  if (!(error instanceof TasukuError) || errorCode(error) !== "database_locked") return error;
  return refusal(error.code, error.message, error.hint);
}

/** The baseline of a sandbox that has a provider's profile will be sent to another machine. */
export const methodFor = (profile: string | null | undefined): Snapshot["method"] => (profile ? "vacuum" : "pages");

/** Stores the real databases as they are now. */
export async function takeSnapshot(
  project: Project,
  method: Snapshot["method"] = "pages",
  name: string | null = null,
): Promise<Snapshot> {
  if (name !== null) checkName(name, "snapshot");
  using _ = await lock(project, "baselines");
  const digests: Record<string, string> = {};
  for (const database of realDatabases(project))
    digests[database.name] = await storeDatabase(project, database.path, method);
  return recordSnapshot(project, { ...snapshotOf(project, name, digests), method });
}

/** Puts a copy of a database in the store, and returns its digest. Hold a lock that keeps `prune` out. */
export async function storeDatabase(
  project: Project,
  path: string,
  method: Snapshot["method"] = "pages",
): Promise<string> {
  const progress = project.reporter.progress("Copying the database");
  try {
    const options = { onProgress: progress.update, signal: signalForChildren(project), pageCopy: method === "pages" };
    return (await captureBaseline(path, baselineStore(project), options)).sha256;
  } catch (error) {
    throw asRefusal(error);
  } finally {
    progress.finish();
  }
}

/** The digest of a stored copy that is known to hold what the database holds now. */
export function storedCopyOf(project: Project, path: string): string | undefined {
  return knownBaseline(path, baselineStore(project), { pageCopy: true })?.sha256;
}

/** Like `storeDatabase`, for a page copy of ours that nothing will write to again. */
export const storeCopy = (project: Project, file: string): Promise<string> =>
  adoptBaseline(file, baselineStore(project));

/** Whether a stored copy is known to hold no deleted rows. */
export function isVacuumed({ ledger }: Project, sha256: string): boolean {
  return ledger.snapshots.all({ method: "vacuum" }).some((snapshot) => storedIn(snapshot).includes(sha256));
}

/** `digests` has each database's stored copy, by the database's name. */
function snapshotOf(project: Project, name: string | null, digests: Record<string, string>): Snapshot {
  const { [MAIN]: sha256 = "", ...others } = digests;
  // Sorted, because the ledger compares them as text.
  const databases = Object.fromEntries(Object.entries(others).sort(([one], [other]) => (one < other ? -1 : 1)));
  const bytes = Object.values(digests).reduce(
    (sum, digest) => sum + statSync(existingSnapshotPath(project, digest, "a snapshot")).size,
    0,
  );
  return { name, sha256, databases, bytes, created_at: now(), method: "pages" };
}

/** Each database's stored copy, by the database's name. */
export function digestsOf({ sha256, databases }: Snapshot): Record<string, string> {
  return { [MAIN]: sha256, ...databases };
}

export const storedIn = (snapshot: Snapshot): string[] => Object.values(digestsOf(snapshot));

/** Tells snapshots apart by the content of all their databases. With only one, it is that one's digest. */
export function snapshotDigest(snapshot: Snapshot): string {
  if (Object.keys(snapshot.databases).length === 0) return snapshot.sha256;
  return Bun.CryptoHasher.hash("sha256", JSON.stringify(digestsOf(snapshot)), "hex");
}

/**
 * The snapshot's files of the databases that are configured now. It warns of each database that only one of
 * the two has. `instead` says what becomes of a database that the snapshot lacks.
 */
export function snapshotFiles(project: Project, snapshot: Snapshot, instead: string): DatabaseFiles {
  const label = snapshotLabel(snapshot);
  const digests = new Map(Object.entries(digestsOf(snapshot)));
  const configured = realDatabases(project).map(({ name }) => name);
  const warn = (message: string): void => project.reporter.warn({ code: "snapshot_databases_differ", message });
  const files: DatabaseFiles = {};
  for (const name of new Set([...configured, ...digests.keys()])) {
    const sha256 = digests.get(name);
    if (sha256 === undefined) warn(`The database ${name} was not configured when ${label} was taken. ${instead}`);
    else if (!configured.includes(name))
      warn(`The database ${name} of ${label} is no longer in statebox.yml, and is left out.`);
    else
      files[name] = existingSnapshotPath(
        project,
        sha256,
        name === MAIN ? label : `the ${databaseLabel(name)} of ${label}`,
      );
  }
  return files;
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
  const { name, sha256, databases } = snapshot;
  const [known] = ledger.snapshots.all(name === null ? { sha256, databases } : { name });
  if (known && snapshotDigest(known) === snapshotDigest(snapshot)) {
    if (snapshot.method === "vacuum") ledger.snapshots.update(known, { method: "vacuum" });
    return known;
  }
  if (known) {
    const hint = `Choose another name, or run statebox snapshot delete ${name} first.`;
    throw refusal("snapshot_exists", `There is a snapshot ${name} already, with other content.`, hint);
  }
  ledger.transaction(() => {
    ledger.snapshots.remove({ sha256, databases, name: null });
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
  const starting = (digest: (snapshot: Snapshot) => string): Snapshot[] =>
    all.filter((snapshot) => typed.length >= 4 && digest(snapshot).startsWith(typed));
  const whole = starting(snapshotDigest);
  // A sandbox's `baseline_sha256` is the digest of the main database alone.
  const byDigest = whole.length > 0 ? whole : starting(({ sha256 }) => sha256);
  const isUnique = new Set(byDigest.map(snapshotDigest)).size === 1;
  const found = all.find(({ name }) => name === typed) ?? (isUnique ? byDigest[0] : undefined);
  if (found) return found;
  const message = byDigest.length > 0 ? `${typed} is the start of several digests.` : `There is no snapshot ${typed}.`;
  throw new TasukuError("snapshot_not_found", message, { hint: "statebox snapshot list shows them.", kind: "usage" });
}

export function isStored(project: Project, sha256: string): boolean {
  return existsSync(snapshotPath(project, sha256)) || isPacked(project, sha256);
}

export const baselineOf = (project: Project, { id, baseline_sha256 }: Sandbox): string =>
  existingSnapshotPath(project, baseline_sha256 ?? "", `the baseline of ${id}`);

export function existingSnapshotPath(project: Project, sha256: string, label: string): string {
  unpackBaseline(project, sha256);
  const path = snapshotPath(project, sha256);
  if (existsSync(path)) return path;
  throw refusal(
    "baseline_missing",
    `The file of ${label} is gone: ${path}.`,
    "Put it back from a backup, if you have one.",
  );
}

export function snapshotLabel(snapshot: Snapshot): string {
  return `snapshot ${snapshot.name ?? snapshotDigest(snapshot).slice(0, 12)}`;
}

/** The digests that a sandbox's forks are compared with, by the database's name. */
export function baselineDigests({ baseline_sha256, databases }: Sandbox): Record<string, string | null> {
  return { [MAIN]: baseline_sha256, ...Object.fromEntries(databases.map((fork) => [fork.name, fork.baseline_sha256])) };
}
