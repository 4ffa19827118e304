import { copyFileSync, existsSync, lstatSync } from "node:fs";
import { join, relative } from "node:path";
import { exportDatabase } from "../../database/export.ts";
import { bundleChanges } from "../../git/bundle.ts";
import { createGitFolder } from "../../git/git-folder.ts";
import { followIgnoredFiles, importRunHead, isBeyondLink, resultBranch } from "../../git/run-checkout.ts";
import { inCheckout } from "../../git/tree.ts";
import { maskText } from "../../process/mask.ts";
import type { Warning } from "../../protocol/schema.ts";
import { liveChanges, type SandboxChanges, type SandboxSite } from "../../sandbox/changes.ts";
import { artifactTooLarge, finalizeSandbox } from "../../sandbox/finalize.ts";
import { collectOutputs } from "./collect-outputs.ts";
import type { FinalizeJob, Inspection, InspectorJob, Secrets } from "./job.ts";
import { maskChanges } from "./mask-changes.ts";
import { knownSpellings, withholdSecrets } from "./withhold.ts";

export async function inspect({ site: given, secrets, finalize }: InspectorJob): Promise<Inspection> {
  const { checkout } = given;
  if (!existsSync(join(checkout.gitDir, "HEAD"))) {
    await createGitFolder({ gitDir: checkout.gitDir, bare: true, branch: "unused" }, { env: checkout.env });
  }
  const { site, warnings } = withReachableDatabase({ ...given, force: await followIgnoredFiles(checkout) });
  if (finalize) return finish(site, warnings, finalize, secrets);
  const changes = await liveChanges(site, { patchBytes: 0 });
  changes.warnings.push(...warnings);
  return { changes: maskChanges(changes, knownSpellings(secrets)), head_commit: null, withheld: [], warnings: [] };
}

/** A database inside the worktree lies in folders that the run may have replaced with links. */
function withReachableDatabase(site: SandboxSite): { site: SandboxSite; warnings: Warning[] } {
  const path = site.database && relative(site.checkout.worktree, site.database.fork);
  if (!path || path.startsWith("../") || !isBeyondLink(site.checkout.worktree, path)) return { site, warnings: [] };
  const message = "The database's folder is gone or is now a link, so the database was not read.";
  return { site: { ...site, database: undefined }, warnings: [{ code: "database_not_a_file", message }] };
}

async function finish(site: SandboxSite, found: Warning[], job: FinalizeJob, secrets: Secrets): Promise<Inspection> {
  const { folder, outcome, maxArtifactBytes } = job;
  const { head, warnings } = await importRunHead(site.checkout, site.baseCommit);
  const { headCommit, changes } = await finalizeSandbox(site, { head, folder, outcome, maxArtifactBytes });
  changes.warnings.push(...found);

  if (headCommit !== null && headCommit !== site.baseCommit) {
    const commits = { base: site.baseCommit, head: headCommit, branch: resultBranch(outcome.id) };
    const destination = { path: join(folder, "changes.bundle"), maxBytes: maxArtifactBytes };
    const fits = await bundleChanges(commits, destination, inCheckout(site.checkout));
    if (!fits) warnings.push(artifactTooLarge("changes.bundle"));
  }
  if (site.database) warnings.push(...keepDatabase(site.database.fork, changes, job));
  warnings.push(...collectOutputs(site.checkout.worktree, join(folder, "outputs"), job.outputs));

  const { spellings, withheld } = await withholdSecrets({ folder, site, headCommit, changes }, secrets);
  return {
    changes: maskChanges(changes, spellings),
    head_commit: headCommit,
    withheld: withheld.map((name) => maskText(name, spellings)),
    warnings: warnings.map(({ code, message }) => ({ code, message: maskText(message, spellings) })),
  };
}

/** Kept if it changed, and also if that can't be told: a damaged file may still be worth recovering. */
function keepDatabase(fork: string, changes: SandboxChanges, { folder, maxArtifactBytes }: FinalizeJob): Warning[] {
  const stats = lstatSync(fork, { throwIfNoEntry: false });
  if (!stats?.isFile() || changes.warnings.some(({ code }) => code === "database_not_a_file")) return [];
  if (changes.databaseUnchanged) return [];
  if (stats.size > maxArtifactBytes) return [artifactTooLarge("sandbox.db")];
  const destination = join(folder, "sandbox.db");
  if (changes.databaseCompared) exportDatabase(fork, destination);
  else if (stats.mode & 0o400) copyFileSync(fork, destination);
  return [];
}
