// The parts of a repository that its commits only point to: submodules and LFS files. Each is
// fetched if the request asks for it, and warned of otherwise.

import { join } from "node:path";
import { adoptSubmoduleWork, applySubmoduleWork } from "../../git/earlier-work.ts";
import { isSubmodule, listEntries } from "../../git/index-entries.ts";
import { findPointers } from "../../git/lfs.ts";
import { trustedCheckout } from "../../git/run-checkout.ts";
import { copyIndex, inCheckout } from "../../git/tree.ts";
import { someOf } from "../../protocol/wording.ts";
import type { RunPlan } from "../storage/run-record.ts";
import type { FetchSite, Module } from "./site.ts";

export type PartsPlan = Pick<RunPlan, "submodule_mirrors" | "has_submodules" | "has_lfs">;

export interface RepositoryParts {
  plan: PartsPlan;
  submodules: Module[];
  /** The paths inside them that an earlier turn changed. */
  changed: string[];
}

/** `earlierWork` is the digest of an earlier turn's patch for the submodules. */
export async function addRepositoryParts(site: FetchSite, earlierWork: string | undefined): Promise<RepositoryParts> {
  const { engine, entry, repository, signal } = site;
  const { run, paths } = entry;
  const checkout = trustedCheckout(paths.worktree, join(paths.worktree, ".git"));
  const top: Module = { checkout, prefix: "", url: repository.url };
  const entries = await listEntries({ ...inCheckout(checkout), signal });

  const { fetched, skipped } = repository.submodules
    ? await (await import("./submodules.ts")).fetchSubmodules(site, top)
    : { fetched: [], skipped: entries.filter(isSubmodule).map(({ path }) => path) };
  if (skipped.length > 0) {
    const reason = repository.submodules ? ".gitmodules does not ask for them" : "repository.submodules is not set";
    run.warnings.push({
      code: "submodules_not_fetched",
      message: `These submodules start empty, since ${reason}: ${someOf(skipped)}.`,
    });
  }
  const changed: string[] = [];
  if (earlierWork) {
    await applySubmoduleWork(checkout, engine.blobs.path(earlierWork), signal);
    for (const module of fetched) {
      for (const path of await adoptSubmoduleWork(module.checkout, signal)) changed.push(module.prefix + path);
    }
  }

  const lfsFiles: string[] = [];
  for (const module of [top, ...fetched]) {
    const options = { ...inCheckout(module.checkout), signal };
    const pointers = await findPointers(module === top ? entries : await listEntries(options), options);
    for (const { path } of pointers) lfsFiles.push(module.prefix + path);
    if (repository.lfs) await (await import("./lfs.ts")).fetchLfsFiles(site, module, pointers);
  }
  if (repository.lfs) copyIndex(checkout.gitDir, paths.trustedGit);
  else if (lfsFiles.length > 0) {
    run.warnings.push({
      code: "lfs_not_fetched",
      message: `These files start as LFS pointers, since repository.lfs is not set: ${someOf(lfsFiles)}.`,
    });
  }
  const plan = {
    submodule_mirrors: fetched.map(({ mirror }) => mirror),
    has_submodules: entries.some(isSubmodule),
    has_lfs: lfsFiles.length > 0,
  };
  return { plan, submodules: fetched, changed };
}
