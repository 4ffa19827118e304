// Looks up a run, its diff and its artifacts for a client, with the right error for each way that
// one can be missing.
import { join } from "node:path";
import type { Diff } from "../protocol/diff.ts";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import type { Artifact } from "../protocol/run.ts";
import { notRunning, requireArtifactName, requireFilePath } from "../protocol/run-files.ts";
import type { Registry } from "./registry.ts";
import type { RunEntry } from "./storage/run-record.ts";

export function findRun({ entries }: Registry, id: string): RunEntry {
  const entry = entries.get(id);
  if (!entry) throw runNotFound(id);
  return entry;
}

export function runNotFound(id: string): TasukuError {
  return new TasukuError("run_not_found", `This server has no run "${id}".`);
}

export async function readDiff(entry: RunEntry): Promise<Diff> {
  const live = await entry.active?.liveDiff();
  if (live) return live;
  await entry.active?.finished;
  const { readFrozenChanges, toDiff } = await import("../changes/artifacts.ts");
  const { id, state, summary, error } = entry.run;
  if (entry.removed) throw runNotFound(id);
  if (!summary)
    throw new TasukuError("diff_unavailable", `The run "${id}" has no diff. ${error?.message ?? ""}`.trim());
  try {
    return toDiff(readFrozenChanges(entry.paths.folder), { id, state, live: false });
  } catch (thrown) {
    const hint = errorCode(thrown) === "format_too_new" ? "Upgrade tasuku-runtime." : undefined;
    throw new TasukuError("diff_unavailable", `The run's stored diff can't be read: ${errorMessage(thrown)}`, { hint });
  }
}

export function readFile({ active }: RunEntry, path: string, signal: AbortSignal): Promise<Buffer<ArrayBuffer>> {
  requireFilePath(path);
  if (!active) throw notRunning(true);
  return active.readFile(path, signal);
}

/** A client's name becomes a path only if it is in the run's list of artifacts. */
export function findArtifact({ run, paths, active }: RunEntry, name: string): Artifact & { path: string } {
  requireArtifactName(name);
  const artifact = run.artifacts.find((candidate) => candidate.name === name);
  if (artifact) return { ...artifact, path: join(paths.artifacts, artifact.name) };
  if (run.withheld_artifacts?.includes(name)) {
    throw new TasukuError("artifact_withheld", `"${name}" held a secret, and was not kept.`);
  }
  const reason = active ? "has no artifacts until it has finished" : `has no artifact "${name}"`;
  throw new TasukuError("artifact_not_found", `The run "${run.id}" ${reason}.`);
}
