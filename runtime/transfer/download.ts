// Saves a run's artifacts from a server, and checks each one's name, size and digest.
import { mkdirSync, renameSync, rmSync, statfsSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDatabaseArtifact } from "../protocol/databases.ts";
import { TasukuError } from "../protocol/errors.ts";
import { relativePathProblem } from "../protocol/path-rules.ts";
import { DEFAULT_RETRY, withRetries } from "../protocol/retry.ts";
import type { Artifact, Run } from "../protocol/run.ts";
import { connectionError } from "../protocol/transport.ts";
import type { Transfer } from "./transfer.ts";

/**
 * Only known names are saved. Otherwise a server could put a Makefile or .envrc in the `--out`
 * folder, and have it run.
 */
const ARTIFACT_NAME =
  /^(outputs\/.+|[a-z][a-z.-]*\.(diff|bundle|db)|(db\.diff|summary|metadata)\.json|report\.html|session\.jsonl)$/s;

export async function downloadArtifacts(transfer: Transfer, { id, artifacts }: Run, folder: string): Promise<void> {
  for (const artifact of artifacts) {
    if (relativePathProblem(artifact.name))
      throw new TasukuError("invalid_reply", `The server named an artifact ${JSON.stringify(artifact.name)}.`);
    const isKnown = ARTIFACT_NAME.test(artifact.name) || isDatabaseArtifact(artifact.name);
    if (isKnown) await downloadArtifact(transfer, id, artifact, join(folder, artifact.name));
  }
}

/** The file appears only if it has the size and digest that the run lists. */
export async function downloadArtifact(
  transfer: Transfer,
  id: string,
  { name, bytes, sha256 }: Artifact,
  path: string,
): Promise<void> {
  const { client, signal } = transfer;
  mkdirSync(dirname(path), { recursive: true });
  const { bavail, bsize, blocks } = statfsSync(dirname(path));
  if (blocks > 0 && bytes > bavail * bsize) {
    throw new TasukuError("disk_full", `${name} has ${bytes} bytes, and the disk has room for ${bavail * bsize}.`);
  }
  const partial = join(dirname(path), `.download-${crypto.randomUUID()}`);
  const progress = transfer.progress(`Downloading ${name}`);
  const attempt = async (): Promise<void> => {
    const response = await client.artifact(id, name, { signal });
    await using file = await open(partial, "w");
    const hasher = new Bun.CryptoHasher("sha256");
    const reader = response.body?.getReader();
    let received = 0;
    while (reader && received <= bytes) {
      const { done, value } = await reader.read().catch((error: unknown) => Promise.reject(connectionError(error)));
      if (done) break;
      received += value.length;
      hasher.update(value);
      await file.writeFile(value);
      progress.update(received, bytes);
    }
    await reader?.cancel();
    if (received !== bytes || hasher.digest("hex") !== sha256) {
      throw new TasukuError(
        "digest_mismatch",
        `The artifact ${name} is not what the run lists: its size or SHA-256 differs.`,
      );
    }
  };
  try {
    await withRetries(attempt, DEFAULT_RETRY, signal);
    renameSync(partial, path);
  } finally {
    progress.finish();
    rmSync(partial, { force: true });
  }
}
