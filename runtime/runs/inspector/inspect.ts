// The inspector's work: compares a sandbox with its base and, for a finished run, writes the
// artifacts. This code runs in the inspector process (inspector-process.ts), never in the server.

import { copyFileSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isUnchanged, liveChanges, type SandboxSite } from "../../changes/changes.ts";
import { type DatabaseChanges, NOT_COMPARED } from "../../changes/database-changes.ts";
import { databaseSites, type SiteDatabases, siteDatabases } from "../../changes/database-sites.ts";
import { artifactTooLarge, finalizeSandbox } from "../../changes/finalize.ts";
import { exportDatabase } from "../../database/export.ts";
import { bundleChanges } from "../../git/bundle.ts";
import { createGitFolder, removeStaleLocks } from "../../git/git-folder.ts";
import { ignorePaths } from "../../git/hide.ts";
import { contentMeantForLfs, keptPointers } from "../../git/lfs.ts";
import { followIgnoredFiles, importRunHead, isBeyondLink, resultBranch } from "../../git/run-checkout.ts";
import { type Checkout, type IndexEntry, inCheckout } from "../../git/tree.ts";
import { databaseArtifact } from "../../protocol/databases.ts";
import type { FileChange } from "../../protocol/diff.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import { SESSION_ARTIFACT } from "../../protocol/from.ts";
import { SUBMODULES_ARTIFACT } from "../../protocol/inputs.ts";
import type { Warning } from "../../protocol/schema.ts";
import { someOf } from "../../protocol/wording.ts";
import { maskText } from "../../secrets/mask.ts";
import { collectOutputs } from "./collect-outputs.ts";
import { type FinalizeJob, type Inspection, type InspectorJob, knownSpellings, type Secrets } from "./job.ts";
import { maskChanges } from "./mask-changes.ts";
import { type ChangedSubmodule, findSubmoduleWork, writeSubmodulePatch } from "./submodule-work.ts";
import { withholdSecrets } from "./withhold-secrets.ts";

export async function inspect(job: InspectorJob): Promise<Inspection> {
  await openTrustedGit(job.site.checkout);
  rmSync(join(job.site.checkout.gitDir, "info", "exclude"), { force: true });
  ignorePaths(job.site.checkout.gitDir, job.site.ignored);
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

async function inspectOnce(job: InspectorJob, warnings: Warning[]): Promise<Inspection> {
  const { secrets, finalize } = job;
  const { checkout, hasLfs } = job.site;
  const force = await followIgnoredFiles(checkout);
  using submodules = await findSubmoduleWork(job.site);
  const pointers = hasLfs ? await keptPointers(checkout) : [];
  const moreWarnings = async (files: Promise<FileChange[]>): Promise<Warning[]> => [
    ...submodules.warnings,
    ...(await lfsWarnings(checkout, await files, pointers)),
  ];
  const site = { ...job.site, ...checkReach(job), force, pinned: [...submodules.pinned, ...pointers], moreWarnings };
  if (finalize) return await finish(site, submodules.changed, warnings, finalize, secrets);
  const changes = await liveChanges(site, { patchBytes: 0 });
  changes.warnings.push(...warnings);
  return { changes: maskChanges(changes, knownSpellings(secrets)), head_commit: null, withheld: [], warnings: [] };
}

/**
 * The server can't upload to an LFS server, and a pointer to content that exists nowhere would lose
 * the work. So new content stays in the result as it is.
 */
async function lfsWarnings(checkout: Checkout, files: FileChange[], pointers: IndexEntry[]): Promise<Warning[]> {
  const asPointers = new Set(pointers.map(({ path }) => path));
  const written = files.map(({ path }) => path).filter((path) => !asPointers.has(path));
  const paths = await contentMeantForLfs(checkout, written);
  const message = `Git LFS should store these files, and the result holds their content: ${someOf(paths)}.`;
  return paths.length > 0 ? [{ code: "lfs_content_committed", message }] : [];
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

/** The run may have replaced a parent folder of a database with a link, which must not be followed. */
function checkReach({ site, databaseFolder }: InspectorJob): SiteDatabases {
  const sites = databaseSites(site);
  for (const [name, database] of sites) {
    const top = database.fork.startsWith(`${databaseFolder}/`) ? databaseFolder : site.checkout.worktree;
    sites.set(name, { ...database, isOutOfReach: isBeyondLink(top, relative(top, database.fork)) });
  }
  return siteDatabases(sites);
}

async function finish(
  site: SandboxSite,
  submodules: ChangedSubmodule[],
  found: Warning[],
  job: FinalizeJob,
  secrets: Secrets,
): Promise<Inspection> {
  const { folder, outcome, maxArtifactBytes } = job;
  const { head, warnings } = await importRunHead(site.checkout, site.baseCommit);
  const { headCommit, changes } = await finalizeSandbox(site, {
    head,
    folder,
    outcome,
    maxArtifactBytes,
    allowPlaintext: true,
  });
  changes.warnings.push(...found);

  if (headCommit !== null && headCommit !== site.baseCommit) {
    const commits = { base: site.baseCommit, head: headCommit, branch: resultBranch(outcome.id) };
    const destination = { path: join(folder, "changes.bundle"), maxBytes: maxArtifactBytes };
    const fits = await bundleChanges(commits, destination, inCheckout(site.checkout));
    if (!fits) warnings.push(artifactTooLarge("changes.bundle"));
  }
  if (!(await writeSubmodulePatch(submodules, join(folder, SUBMODULES_ARTIFACT), maxArtifactBytes))) {
    warnings.push(artifactTooLarge(SUBMODULES_ARTIFACT));
  }
  for (const [name, { fork }] of databaseSites(site)) {
    warnings.push(...keepDatabase(fork, databaseArtifact(name), changes.comparisons.get(name) ?? NOT_COMPARED, job));
  }
  warnings.push(...collectOutputs(site.checkout.worktree, join(folder, "outputs"), job.outputs));
  // The server left it beside the folder, so that it is searched for secrets like any other artifact.
  const session = join(dirname(folder), SESSION_ARTIFACT);
  if (existsSync(session)) {
    if (lstatSync(session).size > maxArtifactBytes)
      warnings.push({ ...artifactTooLarge(SESSION_ARTIFACT), code: "session_not_kept" });
    else copyFileSync(session, join(folder, SESSION_ARTIFACT));
  }

  const { spellings, withheld } = await withholdSecrets({ folder, site, headCommit, changes, submodules }, secrets);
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
function keepDatabase(
  fork: string,
  artifact: string,
  changes: DatabaseChanges,
  { folder, maxArtifactBytes }: FinalizeJob,
): Warning[] {
  if (isUnchanged(changes) || changes.warnings.some(({ code }) => code === "database_not_a_file")) return [];
  const stats = lstatSync(fork, { throwIfNoEntry: false });
  if (!stats?.isFile()) return [];
  if (stats.size > maxArtifactBytes) return [artifactTooLarge(artifact)];
  const destination = join(folder, artifact);
  if (changes.databaseCompared) exportDatabase(fork, destination);
  else if (stats.mode & 0o400) copyFileSync(fork, destination);
  return [];
}
