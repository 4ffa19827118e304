// Adds submodules, LFS files and uploaded files to a run's checkout, and keeps uploaded and cached
// paths out of its diff.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ignorePaths, overlookTracked, pathsBelow } from "../../git/hide.ts";
import { trustedCheckout } from "../../git/run-checkout.ts";
import { plainPath } from "../../protocol/inputs.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { cachedPaths } from "../cache/key.ts";
import type { Engine } from "../engine.ts";
import type { RunEntry, RunPlan } from "../storage/run-record.ts";
import { placeFile } from "./files.ts";
import { addRepositoryParts, type PartsPlan } from "./repository-parts.ts";

export type InputsPlan = Pick<RunPlan, "placed" | "cached"> & PartsPlan;

export async function addInputs(
  engine: Engine,
  entry: RunEntry,
  request: RunRequest,
  signal: AbortSignal,
): Promise<InputsPlan> {
  const { paths } = entry;
  const { repository, from, files = [] } = request;
  const parts = repository && (await addRepositoryParts({ engine, entry, repository, signal }, from?.submodules));
  for (const file of files) {
    signal.throwIfAborted();
    await placeFile(engine, paths.worktree, file, parts?.changed ?? []);
  }
  const placed = files.map(({ path }) => plainPath(path));
  const cached = cachedPaths(paths, request.cache).flatMap(({ root, path }) => (root === paths.worktree ? path : []));
  if (existsSync(join(paths.worktree, ".git"))) {
    // The run's own commits are part of its result, so its git must pass over these too.
    const top = { checkout: trustedCheckout(paths.worktree, join(paths.worktree, ".git")), prefix: "" };
    for (const { checkout, prefix } of [top, ...(parts?.submodules ?? [])]) {
      ignorePaths(checkout.gitDir, pathsBelow(prefix, [...placed, ...cached]));
      await overlookTracked(checkout, pathsBelow(prefix, placed), signal);
    }
  }
  return { ...parts?.plan, placed, cached };
}
