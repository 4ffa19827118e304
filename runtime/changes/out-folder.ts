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
import { databaseArtifact, isDatabaseArtifact } from "../protocol/databases.ts";
import { errorMessage, usageError } from "../protocol/errors.ts";
import { requireFormatVersion } from "../protocol/format-version.ts";
import { relativePathProblem } from "../protocol/path-rules.ts";
import { Artifact, Run } from "../protocol/run.ts";
import { parseJson } from "../protocol/transport.ts";
import { fieldErrors } from "../protocol/validate.ts";

const MANIFEST = ".tasuku-artifacts.json";
const MANIFEST_VERSION = 1;

/**
 * Call this before the run, so that an unusable folder fails early. It creates nothing.
 * `databases` has the files that the run is given, by name.
 */
export function checkOutFolder(folder: string, databases: Map<string, string>): void {
  try {
    accessSync(`${nearestExisting(folder)}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    const message = `--out: ${folder} can't be written to: ${errorMessage(error)}`;
    throw usageError(message);
  }
  const saved = [...databases.keys()]
    .map((name) => join(folder, databaseArtifact(name)))
    .filter((path) => existsSync(path));
  for (const database of databases.values()) {
    if (!saved.some((path) => realpathSync(path) === realpathSync(database))) continue;
    const message = `The database ${database} would be replaced by this run's artifacts.`;
    throw usageError(message, "Give another --out.");
  }
  readManifest(folder);
}

/** The run whose artifacts were last saved in the folder. */
export function readSavedRun(folder: string): Run | undefined {
  if (readManifest(folder).length === 0) return undefined;
  const { run } = Object(parseJson(readFileSync(join(folder, MANIFEST))));
  return fieldErrors(Run, run).length === 0 ? run : undefined;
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
  const hasLog = (name: string): boolean =>
    isDatabaseArtifact(name) &&
    sidecarsOf(join(folder, name)).some((path) => !path.endsWith("-shm") && Bun.file(path).size > 0);
  const isInThisRun = (name: string): boolean => run.artifacts.some((artifact) => artifact.name === name);
  const changed: string[] = [];
  for (const { name, sha256 } of readManifest(folder)) {
    const path = join(folder, name);
    if (!existsSync(path) || !lstatSync(path).isFile()) continue;
    if (!hasLog(name) && (await sha256OfFile(path)) === sha256) rmSync(path);
    else if (!isInThisRun(name)) changed.push(name);
  }
  // SQLite would apply an earlier database's WAL or journal to the new one.
  const databases = run.artifacts.filter(({ name }) => isDatabaseArtifact(name));
  for (const path of databases.flatMap(({ name }) => sidecarsOf(join(folder, name)))) rmSync(path, { force: true });
  if (run.artifacts.length > 0) {
    mkdirSync(folder, { recursive: true });
    const manifest = { version: MANIFEST_VERSION, id: run.id, artifacts: run.artifacts, run };
    writeFileAtomic(join(folder, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
  }
  return changed;
}
