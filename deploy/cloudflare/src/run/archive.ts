// Copies a finished run's artifacts and diff from its container to R2, before the container is
// destroyed. The container is untrusted, so names, sizes and digests are all checked.
import type { Client } from "../../../../runtime/protocol/client.ts";
import { errorCode, errorMessage } from "../../../../runtime/protocol/errors.ts";
import { relativePathProblem } from "../../../../runtime/protocol/path-rules.ts";
import { DEFAULT_RETRY, withRetries } from "../../../../runtime/protocol/retry.ts";
import { type Artifact, isFinished, type Run } from "../../../../runtime/protocol/run.ts";
import { connectionError } from "../../../../runtime/protocol/transport.ts";
import type { RunAddress } from "../durable-objects.ts";
import { putChecked } from "../store/objects.ts";
import { badReply } from "./reply-limits.ts";

const MAX_ARTIFACTS = 2000;
/** A Durable Object value can hold 2 MB, and a character may take two bytes. */
const MAX_RUN_CHARACTERS = 768 * 1024;

export const runPrefix = ({ key }: RunAddress): string => `runs/${key}/`;
export const diffKey = (address: RunAddress): string => `${runPrefix(address)}diff.json`;
/** Keyed by digest, so that a name that the run chose never becomes part of a key. */
export const artifactKey = (address: RunAddress, { sha256 }: Artifact): string =>
  `${runPrefix(address)}artifacts/${sha256}`;

export interface ArchiveTarget {
  store: R2Bucket;
  address: RunAddress;
  id: string;
  maxArtifactBytes: number;
  signal: AbortSignal;
}

function checkRun(run: Run, id: string): void {
  if (run.id !== id || !isFinished(run.state)) throw badReply("its last event is not this run's end");
  if (run.artifacts.length > MAX_ARTIFACTS) throw badReply(`it lists more than ${MAX_ARTIFACTS} artifacts`);
  if (JSON.stringify(run).length > MAX_RUN_CHARACTERS) throw badReply("its description of the run is too large");
  const names = run.artifacts.map(({ name }) => name);
  const isUnsafe = (name: string): boolean =>
    !!relativePathProblem(name) || !name.isWellFormed() || name.split("/").some((part) => part === "" || part === ".");
  if (names.some(isUnsafe) || new Set(names).size < names.length) throw badReply("an artifact has an unsafe name");
}

/** Resolves to the run with the artifacts that are now in R2. */
export async function archiveRun(client: Client, run: Run, target: ArchiveTarget): Promise<Run> {
  const { store, address, id, maxArtifactBytes, signal } = target;
  checkRun(run, id);
  const artifacts: Artifact[] = [];
  const warnings = [...run.warnings];
  let bytesLeft = maxArtifactBytes;
  const dropped: string[] = [];
  for (const { name, bytes, sha256 } of run.artifacts) {
    if (bytes > bytesLeft) {
      dropped.push(name);
      continue;
    }
    await withRetries(() => copyArtifact(client, { name, bytes, sha256 }, target), DEFAULT_RETRY, signal);
    artifacts.push({ name, bytes, sha256 });
    bytesLeft -= bytes;
  }
  if (dropped.length > 0) {
    const message = `Not kept, as a run's artifacts may hold ${maxArtifactBytes} bytes in all: ${dropped.join(", ")}`;
    warnings.push({ code: "artifact_too_large", message: message.slice(0, 2000) });
  }
  // A run that failed early has no diff. The diff route then answers diff_unavailable, as a server
  // does.
  const diff = await client.diff(id, { signal }).catch(() => signal.throwIfAborted());
  if (diff) await store.put(diffKey(address), JSON.stringify({ ...diff, id, live: false }));
  return { ...run, artifacts, warnings };
}

async function copyArtifact(client: Client, artifact: Artifact, target: ArchiveTarget): Promise<void> {
  const { store, address, id, signal } = target;
  const { body } = await client.artifact(id, artifact.name, { signal });
  await putChecked(store, artifactKey(address, artifact), body ?? [], artifact).catch((error: unknown) => {
    const isMismatch = errorCode(error) === "wrong_length" || errorCode(error) === "digest_mismatch";
    if (!isMismatch) throw connectionError(error, "the container or R2");
    throw badReply(`${artifact.name} is not as listed. ${errorMessage(error).replace(/\.$/, "")}`);
  });
}
