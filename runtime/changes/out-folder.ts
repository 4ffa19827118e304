// The folder that `run` saves artifacts in. It may be used again, and may hold files of the user's too.
import { accessSync, constants, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { sidecarsOf } from "../database/sidecars.ts";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { nearestExisting } from "../files/missing.ts";
import { sha256OfFile } from "../files/sha256.ts";
import type { Client } from "../protocol/client.ts";
import { errorMessage } from "../protocol/errors.ts";
import { requireFormatVersion } from "../protocol/format-version.ts";
import { relativePathProblem } from "../protocol/request-rules.ts";
import { Artifact, type Run } from "../protocol/run.ts";
import { parseJson } from "../protocol/transport.ts";
import { fieldErrors } from "../protocol/validate.ts";
import { downloadArtifacts } from "../cli/remote/download.ts";
import { usageError } from "../cli/usage.ts";

/** Lists what the last run saved here, so that nothing else is ever removed. */
const MANIFEST = ".tasuku-artifacts.json";
const MANIFEST_VERSION = 1;
const DATABASE = "sandbox.db";

/** Fails before the run, not after it. Creates nothing. */
export function checkOutFolder(folder: string, database: string | undefined): void {
  try {
    accessSync(`${nearestExisting(folder)}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw usageError(`--out: ${folder} can't be written to: ${errorMessage(error)}`);
  }
  const saved = join(folder, DATABASE);
  if (database && existsSync(saved) && realpathSync(saved) === realpathSync(database)) {
    throw usageError(`--db: ${database} would be replaced by this run's artifacts.`, "Give another --out.");
  }
  savedEarlier(folder);
}

function savedEarlier(folder: string): Artifact[] {
  const path = join(folder, MANIFEST);
  if (!existsSync(path)) return [];
  const { version = MANIFEST_VERSION, artifacts } = Object(parseJson(readFileSync(path)));
  requireFormatVersion(version, MANIFEST_VERSION, path);
  if (fieldErrors(Type.Array(Artifact), artifacts).length > 0) return [];
  return (artifacts as Artifact[]).filter(({ name }) => !relativePathProblem(name));
}

/** Replaces an earlier run's artifacts. Returns those that stay, because they were changed since. */
export async function saveArtifacts(client: Client, run: Run, folder: string): Promise<string[]> {
  const sidecars = sidecarsOf(join(folder, DATABASE));
  const hasLog = sidecars.some((path) => !path.endsWith("-shm") && Bun.file(path).size > 0);
  const comesAgain = (name: string): boolean => run.artifacts.some((artifact) => artifact.name === name);
  const changed: string[] = [];
  for (const { name, sha256 } of savedEarlier(folder)) {
    const path = join(folder, name);
    if (!existsSync(path) || !lstatSync(path).isFile()) continue;
    if (!(name === DATABASE && hasLog) && (await sha256OfFile(path)) === sha256) rmSync(path);
    else if (!comesAgain(name)) changed.push(name);
  }
  // SQLite would apply an earlier file's log to the new one.
  if (comesAgain(DATABASE)) for (const path of sidecars) rmSync(path, { force: true });
  if (run.artifacts.length > 0) {
    mkdirSync(folder, { recursive: true });
    const manifest = { version: MANIFEST_VERSION, id: run.id, artifacts: run.artifacts };
    writeFileAtomic(join(folder, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`);
  }
  await downloadArtifacts(client, run, folder);
  return changed;
}
