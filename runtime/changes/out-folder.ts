// The folder in which `tasuku-runtime run` saves artifacts. It can be reused, and may contain the
// user's own files too, so a manifest lists what the last run saved and only those files are ever
// removed.
import { accessSync, constants, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { sidecarsOf } from "../database/sidecars.ts";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { nearestExisting } from "../files/missing.ts";
import { sha256OfFile } from "../files/sha256.ts";
import { errorMessage, TasukuError } from "../protocol/errors.ts";
import { requireFormatVersion } from "../protocol/format-version.ts";
import { relativePathProblem } from "../protocol/request-rules.ts";
import { Artifact, type Run } from "../protocol/run.ts";
import { parseJson } from "../protocol/transport.ts";
import { fieldErrors } from "../protocol/validate.ts";

const MANIFEST = ".tasuku-artifacts.json";
const MANIFEST_VERSION = 1;
const DATABASE = "sandbox.db";

/** Call this before the run, so that an unusable folder fails early. It creates nothing. */
export function checkOutFolder(folder: string, database: string | undefined): void {
  try {
    accessSync(`${nearestExisting(folder)}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    const message = `--out: ${folder} can't be written to: ${errorMessage(error)}`;
    throw new TasukuError("bad_usage", message, { kind: "usage" });
  }
  const saved = join(folder, DATABASE);
  if (database && existsSync(saved) && realpathSync(saved) === realpathSync(database)) {
    const message = `--db: ${database} would be replaced by this run's artifacts.`;
    throw new TasukuError("bad_usage", message, { kind: "usage", hint: "Give another --out." });
  }
  readManifest(folder);
}

function readManifest(folder: string): Artifact[] {
  const path = join(folder, MANIFEST);
  if (!existsSync(path)) return [];
  const { version = MANIFEST_VERSION, artifacts } = Object(parseJson(readFileSync(path)));
  requireFormatVersion(version, MANIFEST_VERSION, path);
  if (fieldErrors(Type.Array(Artifact), artifacts).length > 0) return [];
  return (artifacts as Artifact[]).filter(({ name }) => !relativePathProblem(name));
}

/**
 * Removes an earlier run's artifacts, and lists this run's in the manifest, ready for their download.
 * Returns the earlier ones that were kept because they have been modified.
 */
export async function prepareOutFolder(run: Run, folder: string): Promise<string[]> {
  const sidecars = sidecarsOf(join(folder, DATABASE));
  const hasLog = sidecars.some((path) => !path.endsWith("-shm") && Bun.file(path).size > 0);
  const isInThisRun = (name: string): boolean => run.artifacts.some((artifact) => artifact.name === name);
  const changed: string[] = [];
  for (const { name, sha256 } of readManifest(folder)) {
    const path = join(folder, name);
    if (!existsSync(path) || !lstatSync(path).isFile()) continue;
    if (!(name === DATABASE && hasLog) && (await sha256OfFile(path)) === sha256) rmSync(path);
    else if (!isInThisRun(name)) changed.push(name);
  }
  // SQLite would apply an earlier database's WAL or journal to the new one.
  if (isInThisRun(DATABASE)) for (const path of sidecars) rmSync(path, { force: true });
  if (run.artifacts.length > 0) {
    mkdirSync(folder, { recursive: true });
    const manifest = { version: MANIFEST_VERSION, id: run.id, artifacts: run.artifacts };
    writeFileAtomic(join(folder, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
  }
  return changed;
}
