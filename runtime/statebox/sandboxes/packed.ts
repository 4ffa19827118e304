// Moves whole copies of a database into the checkpoints' chunk store, and back out. A packed copy takes only the space
// of the pages in which it differs from a baseline.
import { existsSync, fsyncSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { baselinePath, makeReadOnly } from "../../database/baseline.ts";
import { makeCaptureFolder } from "../../database/baseline-store.ts";
import { withFile } from "../../database/copy.ts";
import { type Image, storeImage, writeImage } from "../../database/images/image.ts";
import { fileSource } from "../../database/images/sources.ts";
import { databaseArtifact } from "../../protocol/databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { baselineStore, lock, type Project } from "../project.ts";
import { openImageStore } from "../timeline/storage.ts";
import { sandboxPaths } from "./lookup.ts";

/** `record` must put the image in the ledger. Until it has, the lock keeps its chunks from being freed. */
export async function packFile(
  project: Project,
  file: string,
  baseline: string | null,
  record: (image: Image) => void,
): Promise<void> {
  using _ = await lock(project, "chunks");
  using store = openImageStore(project);
  using source = fileSource(file);
  record(storeImage(store, source, baseline));
}

/** For a file that is thrown away after use. */
export function unpackImage(project: Project, image: Image, destination: string): string {
  mkdirSync(dirname(destination), { recursive: true });
  using store = openImageStore(project);
  writeImage(store, image, destination);
  return destination;
}

export function isPacked({ ledger }: Project, sha256: string): boolean {
  return ledger.packedBaselines.all({ sha256 }).length > 0;
}

/** Makes a packed baseline a file again, until the next compaction. Does nothing for any other. */
export function unpackBaseline(project: Project, sha256: string): void {
  const store = baselineStore(project);
  const path = baselinePath(store, sha256);
  const [packed] = existsSync(path) ? [] : project.ledger.packedBaselines.all({ sha256 });
  if (!packed) return;
  const folder = makeCaptureFolder(store);
  try {
    const copy = unpackImage(project, packed, join(folder, "copy"));
    withFile(copy, fsyncSync);
    makeReadOnly(copy, statSync(baselinePath(store, packed.baseline)).mode);
    renameSync(copy, path);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function savedForkPath(project: Project, sandbox: Sandbox, name: string): string {
  return join(sandboxPaths(project, sandbox).artifacts, databaseArtifact(name));
}

/** The fork that a discard saved, if it saved one. A packed one is written into the folder `scratch`. */
export function savedFork(project: Project, sandbox: Sandbox, name: string, scratch: string): string | undefined {
  if (sandbox.purged_at !== null) return undefined;
  const path = savedForkPath(project, sandbox, name);
  if (existsSync(path)) return path;
  const image = new Map(Object.entries(sandbox.packed_forks ?? {})).get(name);
  return image && unpackImage(project, image, join(scratch, "saved.sqlite"));
}
