// The inspector's work: compares a sandbox with its base and, for a finished run, writes the
// artifacts. This code runs in the inspector process (inspector-process.ts), never in the server.
import { copyFileSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { liveChanges, type SandboxChanges, type SandboxSite } from "../../changes/changes.ts";
import { artifactTooLarge, finalizeSandbox } from "../../changes/finalize.ts";
import { exportDatabase } from "../../database/export.ts";
import { bundleChanges } from "../../git/bundle.ts";
import { createGitFolder, removeStaleLocks } from "../../git/git-folder.ts";
import { followIgnoredFiles, importRunHead, isBeyondLink, resultBranch } from "../../git/run-checkout.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { maskText } from "../../secrets/mask.ts";
import { collectOutputs } from "./collect-outputs.ts";
import { type FinalizeJob, type Inspection, type InspectorJob, knownSpellings, type Secrets } from "./job.ts";
import { maskChanges } from "./mask-changes.ts";
import { withholdSecrets } from "./withhold-secrets.ts";

export async function inspect(job: InspectorJob): Promise<Inspection> {
  await openTrustedGit(job.site.checkout);
  const overrides = join(job.site.checkout.gitDir, "info", "attributes");
  rmSync(overrides, { force: true });
  try {
    return await inspectOnce(job, []);
  } catch (error) {
    // Git has one exit status for every fatal error, so an encoding error is recognised by its
    // text.
    if (errorCode(error) !== "git_failed" || !/\bBOM\b|failed to encode|encoding/.test(errorMessage(error)))
      throw error;
    mkdirSync(dirname(overrides), { recursive: true });
    writeFileSync(overrides, "* !working-tree-encoding\n");
    const message = "A file is not in the encoding that .gitattributes names, so changed files were taken as they are.";
    return inspectOnce(job, [{ code: "encoding_ignored", message }]);
  }
}

async function inspectOnce({ site: given, secrets, finalize }: InspectorJob, found: Warning[]): Promise<Inspection> {
  const { site, warnings } = withReachableDatabase({ ...given, force: await followIgnoredFiles(given.checkout) });
  warnings.push(...found);
  if (finalize) return finish(site, warnings, finalize, secrets);
  const changes = await liveChanges(site, { patchBytes: 0 });
  changes.warnings.push(...warnings);
  return { changes: maskChanges(changes, knownSpellings(secrets)), head_commit: null, withheld: [], warnings: [] };
}

/**
 * An earlier inspector may have been killed at any point, as a live diff is when its run ends. So
 * stale locks are removed, and a new git folder appears by an atomic rename.
 */
async function openTrustedGit({ gitDir, env }: Checkout): Promise<void> {
  if (existsSync(gitDir)) return removeStaleLocks(gitDir);
  const partial = `${gitDir}-${crypto.randomUUID()}`;
  await createGitFolder({ gitDir: partial, bare: true, branch: "unused" }, { env });
  renameSync(partial, gitDir);
}

/**
 * The run may have replaced a parent folder of a database in the worktree with a link, which must
 * not be followed.
 */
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

/**
 * The database is kept if it changed, and also if it could not be compared: a damaged file may
 * still be worth recovering.
 */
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
