// Replaces the LFS pointers of a run's checkout with their content, from an upload or the LFS server.
import { existsSync, lstatSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { lfsEndpoint } from "../../git/gitmodules.ts";
import { type LfsPointer, pointerOnDisk, recordAsUnchanged } from "../../git/lfs.ts";
import { inCheckout } from "../../git/tree.ts";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { copyIntoWorktree } from "./files.ts";
import { askForObjects, download } from "./lfs-client.ts";
import { type FetchSite, keep, type Module, recordGrant, wasGranted } from "./site.ts";

/** What git-lfs itself asks for at once, and so what every server accepts. */
const BATCH_SIZE = 100;
const PARALLEL_DOWNLOADS = 8;

export async function fetchLfsFiles(site: FetchSite, module: Module, all: LfsPointer[]): Promise<void> {
  const { engine, repository, signal } = site;
  const { worktree } = module.checkout;
  const options = { ...inCheckout(module.checkout), signal };
  // An earlier turn may have changed a file inside a submodule.
  const pointers = all.filter(({ path, oid }) => pointerOnDisk(worktree, path)?.oid === oid);
  if (pointers.length === 0) return;
  const uploaded = new Set(repository.lfs_objects);
  const remote = [...new Map(pointers.map((each) => [each.oid, each])).values()].filter(
    ({ oid }) => !uploaded.has(oid),
  );
  const endpoint = await lfsEndpoint(module.url, options);
  // The stored name includes the LFS server. Otherwise a commit could name a server of its own, claim any
  // oid there, and get another repository's file from our store.
  const stored = (oid: string): string =>
    uploaded.has(oid)
      ? engine.blobs.path(oid)
      : join(engine.workspace.mirrors, `lfs-${Bun.SHA256.hash(`${endpoint} ${oid}`, "hex")}`);
  for (let start = 0; start < remote.length; start += BATCH_SIZE) {
    await fetchBatch(site, remote.slice(start, start + BATCH_SIZE), { endpoint, stored, prefix: module.prefix });
  }

  // Backdate the files. Git rereads a file that is as new as the index, and would report it as modified.
  const earlier = new Date(Date.now() - 2000);
  for (const { path, oid } of pointers) {
    signal.throwIfAborted();
    const destination = join(worktree, path);
    await copyIntoWorktree(engine, stored(oid), destination, lstatSync(destination).mode);
    utimesSync(destination, earlier, earlier);
  }
  await recordAsUnchanged(
    pointers.map(({ path }) => path),
    options,
  );
}

/** The server is asked even for objects that are stored, so that nobody gets one without access to it. */
async function fetchBatch(
  site: FetchSite,
  batch: LfsPointer[],
  { endpoint, stored, prefix }: { endpoint: string | undefined; stored(oid: string): string; prefix: string },
): Promise<void> {
  const { engine } = site;
  const failed = new AbortController();
  const signal = AbortSignal.any([site.signal, failed.signal]);
  let offers: ReturnType<typeof askForObjects> | undefined;
  const fetchOne = async (pointer: LfsPointer): Promise<void> => {
    const { maxBlobBytes } = engine.settings;
    if (endpoint === undefined) throw new Error("it was not uploaded, and the repository names no LFS server");
    if (pointer.size > maxBlobBytes)
      throw new Error(`it has ${pointer.size} bytes, and a blob may have ${maxBlobBytes}`);
    const path = stored(pointer.oid);
    keep(site, path);
    if (wasGranted(site, basename(path)) && existsSync(path)) return;
    offers ??= askForObjects({ ...site, signal }, endpoint, batch);
    const offer = (await offers).get(pointer.oid);
    if (typeof offer !== "object") throw new Error(`the server does not offer it. ${offer?.slice(0, 200) ?? ""}`);
    if (!existsSync(path)) await download({ ...site, signal }, offer, pointer, path);
    recordGrant(site, basename(path));
  };

  const pending = batch.values();
  const work = async (): Promise<void> => {
    for (const pointer of pending) {
      if (signal.aborted) return;
      await fetchOne(pointer).catch((error: unknown) => {
        const reason = errorMessage(error).replace(/[.\s]*$/, ".");
        const message = `The LFS file "${prefix}${pointer.path}" was not fetched: ${reason}`;
        failed.abort(errorCode(error) === "disk_full" ? error : new TasukuError("lfs_unavailable", message));
      });
    }
  };
  await Promise.all(Array.from({ length: PARALLEL_DOWNLOADS }, work));
  signal.throwIfAborted();
}
