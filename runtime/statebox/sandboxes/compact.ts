// Compaction moves automatic snapshots and the forks of discarded sandboxes into the chunk store. One copy of each
// database stays a file, its anchor, and the others are kept as their differences from that. A file is removed only
// once its image is on the disk and in the ledger, so a kill or a full disk loses nothing.

import { existsSync, lstatSync, rmSync } from "node:fs";
import { hasChangedSince, takeFingerprint } from "../../database/fingerprint.ts";
import type { Image } from "../../database/images/image.ts";
import { sidecarsOf } from "../../database/sidecars.ts";
import { sha256OfFile } from "../../files/sha256.ts";
import { isOpenInAnotherProcess } from "../../process/open-files.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { packedForks } from "../ledger/images.ts";
import type { Sandbox, Snapshot } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { unfinishedPromotions } from "../promote/journal.ts";
import { baselinesOfSandboxes } from "./baseline-use.ts";
import { allForks } from "./forks.ts";
import { liveSandboxes } from "./lookup.ts";
import { isPacked, packFile, savedForkPath } from "./packed.ts";
import { digestsOf, snapshotPath, storedIn } from "./snapshots.ts";

/** A file that compaction would move. */
export interface Movable {
  path: string;
  bytes: number;
  database: string;
  anchor: string;
  /** A snapshot's digest, or the sandbox whose discard saved it. */
  owner: string | Sandbox;
}

export const totalBytes = (files: Movable[]): number => files.reduce((sum, { bytes }) => sum + bytes, 0);

function packedCopies({ ledger }: Project): { database: string; baseline: string | null }[] {
  return [...packedForks(ledger), ...ledger.packedBaselines.all()];
}

/** The anchor of each database: the one in use, or else its newest page copy, which is most like those to come. */
function findAnchors(project: Project, leaving: string[]): Map<string, string> {
  const { ledger } = project;
  const snapshots = [...ledger.snapshots.all({ method: "vacuum" }), ...ledger.snapshots.all({ method: "pages" })];
  const unpacked = snapshots
    .flatMap((snapshot) => Object.entries(digestsOf(snapshot)))
    .filter(([, sha256]) => !isPacked(project, sha256));
  const inUse = packedCopies(project).map(({ database, baseline }): [string, string] => [database, baseline ?? ""]);
  const isUsable = ([, sha256]: [string, string]): boolean =>
    !leaving.includes(sha256) && existsSync(snapshotPath(project, sha256));
  return new Map([...unpacked, ...inUse].filter(isUsable));
}

/** `leaving` are baselines that count as dropped. */
export function findMovable(project: Project, leaving: string[] = []): Movable[] {
  const { ledger } = project;
  const live = liveSandboxes(project);
  // These may be reading any snapshot's file.
  if (live.some(({ state }) => state === "creating") || unfinishedPromotions(project).length > 0) return [];
  const anchors = findAnchors(project, leaving);
  const ofPromotes = new Set(ledger.promotions.all().map(({ snapshot_name }) => snapshot_name));
  const snapshots = ledger.snapshots
    .all()
    .filter((snapshot) => !storedIn(snapshot).some((one) => leaving.includes(one)));
  const isAutomatic = ({ name, method }: Snapshot): boolean =>
    name !== null && (method === "pages" || (ofPromotes.has(name) && name.startsWith("before-promote-")));
  const staying = new Set([
    ...anchors.values(),
    ...packedCopies(project).map(({ baseline }) => baseline),
    ...baselinesOfSandboxes(project, live),
    ...snapshots.filter((snapshot) => !isAutomatic(snapshot)).flatMap(storedIn),
  ]);
  const ofSnapshots = snapshots
    .flatMap((snapshot) => Object.entries(digestsOf(snapshot)))
    .filter(([, sha256]) => !staying.has(sha256))
    .map(([database, sha256]) => ({ path: snapshotPath(project, sha256), database, owner: sha256 }));
  const ofForks = ledger.sandboxes.all({ state: "discarded", purged_at: null }).flatMap((owner) =>
    allForks(project, owner).map(({ name }) => ({
      path: savedForkPath(project, owner, name),
      database: name,
      owner,
    })),
  );
  const byPath = new Map([...ofSnapshots, ...ofForks].map((file) => [file.path, file]));
  return [...byPath.values()].flatMap((file) => {
    const [stats, anchor] = [lstatSync(file.path, { throwIfNoEntry: false }), anchors.get(file.database)];
    return stats?.isFile() && anchor ? { ...file, bytes: stats.size, anchor } : [];
  });
}

/** Returns the files that were moved. Hold the locks `promote` and `baselines`. */
export async function compact(project: Project): Promise<Movable[]> {
  const files = findMovable(project);
  for (const anchor of new Set(files.map((file) => file.anchor))) await requireIntact(project, anchor);
  const moved: Movable[] = [];
  for (const file of files) {
    project.signal.throwIfAborted();
    const { path, anchor } = file;
    // A saved fork is the user's to open and change. With a log beside it, the file is not the whole database.
    const isInUse = (): boolean =>
      typeof file.owner !== "string" &&
      (sidecarsOf(path).some((one) => existsSync(one)) || isOpenInAnotherProcess(path));
    if (!existsSync(path) || isInUse()) continue;
    const fingerprint = await takeFingerprint(path);
    await packFile(project, path, anchor, (image) => recordImage(project, file, image));
    if (isInUse() || hasChangedSince(path, fingerprint)) continue;
    rmSync(path);
    moved.push(file);
  }
  return moved;
}

/** Whatever is stored against a damaged anchor could never be read back. */
async function requireIntact(project: Project, anchor: string): Promise<void> {
  const path = snapshotPath(project, anchor);
  if ((await sha256OfFile(path)) === anchor) return;
  const hint = "Put it back from a backup, if you have one.";
  throw new TasukuError("checkpoint_damaged", `${path} does not match its digest, so nothing was compacted.`, { hint });
}

function recordImage({ ledger }: Project, { owner, database, anchor }: Movable, image: Image): void {
  ledger.transaction(() => {
    if (typeof owner === "string") {
      ledger.packedBaselines.remove({ sha256: owner });
      ledger.packedBaselines.insert({ sha256: owner, database, baseline: anchor, root: image.root });
      return;
    }
    const match = { id: owner.id, created_at: owner.created_at };
    const [present] = ledger.sandboxes.all(match);
    ledger.sandboxes.update(match, { packed_forks: { ...present?.packed_forks, [database]: image } });
  });
}
