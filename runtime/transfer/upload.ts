// Sends a local repository and database to a server. Bundles and snapshots are cached, so that what has not changed
// keeps its digest, and is neither made nor sent again.
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { captureBaseline } from "../database/baseline.ts";
import { sha256OfFile } from "../files/sha256.ts";
import { bundleHistory } from "../git/bundle.ts";
import { resolveCommit, tryGit } from "../git/run.ts";
import { usageError } from "../protocol/errors.ts";
import type { RepositoryRequest } from "../protocol/request.ts";
import type { Transfer } from "./transfer.ts";

const HOUR_MS = 3_600_000;
const UNUSED_SOURCE_MS = 7 * 24 * HOUR_MS;
/** The branch of a bundle whose commit was not asked for by a branch's name. */
const UNNAMED_BRANCH = "sandbox";

export async function uploadFile(transfer: Transfer, label: string, path: string, sha256: string): Promise<void> {
  const { client, signal } = transfer;
  const progress = transfer.progress(`Uploading the ${label}`);
  await client.putBlob(sha256, Bun.file(path), { signal, onProgress: progress.update }).finally(progress.finish);
}

/** Sends only commits, never uncommitted or ignored files. */
export async function uploadRepository(
  transfer: Transfer,
  folder: string,
  { ref = "HEAD", extra_refs = [] }: Pick<RepositoryRequest, "ref" | "extra_refs">,
): Promise<RepositoryRequest> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw usageError(`--repo: there is no folder ${folder}.`);
  const cwd = realpathSync(folder);
  const probe = await tryGit(["rev-parse", "--git-dir"], { cwd });
  if (probe.code !== 0) throw usageError(`--repo: git can't use ${folder} as a repository: ${probe.stderr.trim()}`);

  const refs: Record<string, string> = {};
  const add = async (name: string, unnamed: string): Promise<string> => {
    const commit = await resolveCommit(name, { cwd });
    if (!commit) throw usageError(`${folder} has no branch, tag or commit "${name}".`);
    const full = (await tryGit(["rev-parse", "--verify", "--symbolic-full-name", name], { cwd })).stdout.trim();
    const bundled = full.startsWith("refs/") ? full : unnamed;
    refs[bundled] = commit;
    return bundled;
  };
  const base = await add(ref, `refs/heads/${UNNAMED_BRANCH}`);
  const extras: string[] = [];
  for (const name of extra_refs) extras.push(await add(name, `refs/remotes/origin/${name}`));
  const branch = base.startsWith("refs/heads/") ? base.slice("refs/heads/".length) : UNNAMED_BRANCH;
  refs[`refs/heads/${branch}`] = String(refs[base]);

  const path = join(cacheFolder(cwd), `${Bun.SHA256.hash(JSON.stringify([branch, refs]), "hex")}.bundle`);
  if (!existsSync(path)) {
    const partial = `${path}.${crypto.randomUUID()}.tmp`;
    await bundleHistory(cwd, refs, branch, partial);
    renameSync(partial, path);
  }
  dropSuperseded(path, ".bundle");
  const bundle = await sha256OfFile(path);
  await uploadFile(transfer, "repository", path, bundle);
  return { bundle, ref: `refs/heads/${branch}`, ...(extras.length > 0 ? { extra_refs: extras } : {}) };
}

/** Returns the digest of a consistent snapshot, which holds what is still in the WAL too. */
export async function uploadDatabase(transfer: Transfer, file: string): Promise<string> {
  const progress = transfer.progress("Copying the database");
  const { path, sha256 } = await captureBaseline(file, cacheFolder(realpathSync(file)), {
    onProgress: progress.update,
  }).finally(progress.finish);
  dropSuperseded(path, ".sqlite");
  await uploadFile(transfer, "database", path, sha256);
  return sha256;
}

/** One folder for each source. Those of sources that nobody has sent for a week are removed. */
function cacheFolder(source: string): string {
  const root = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tasuku-runtime", "uploads");
  const folder = join(root, Bun.SHA256.hash(source, "hex").slice(0, 32));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  utimesSync(folder, new Date(), new Date());
  removeOlder(root, UNUSED_SOURCE_MS, () => true);
  return folder;
}

/** Old files are kept for an hour, because another command may be uploading one. */
function dropSuperseded(current: string, extension: string): void {
  removeOlder(dirname(current), HOUR_MS, (path) => path !== current && path.includes(extension));
}

function removeOlder(folder: string, ageMs: number, mayRemove: (path: string) => boolean): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const modified = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (mayRemove(path) && Date.now() - modified > ageMs) rmSync(path, { recursive: true, force: true });
  }
}
