// Stores what setup left, and copies it into later runs. A cache is a folder with a copy of each
// path, named by its index, and a manifest. It appears by rename and never changes. A run always
// gets a copy, never a hard link, so that its writes can't reach the cache or another run.
//
// Some tools write the absolute path of the run into what they install, as a Python environment does
// in each script's #! line. Run folders differ only in a name of fixed length, so the files that hold
// that name are noted when they are saved, and get the new run's name when they are restored.
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { bytesOnDisk, listTree, removeTree } from "../../files/folders.ts";
import { blockedParent, isBeyondLink } from "../../git/run-checkout.ts";
import type { Engine } from "../engine.ts";
import type { RunPaths } from "../storage/paths.ts";
import { copyTree } from "./copy.ts";
import type { CachedPath } from "./key.ts";
import { findInFile } from "./search.ts";

export interface CacheSite {
  engine: Engine;
  paths: RunPaths;
  /** The stored cache's folder. */
  folder: string;
  cached: CachedPath[];
  signal: AbortSignal;
}

interface Manifest {
  bytes: number;
  /** The indexes of the paths that existed after setup. */
  present: number[];
  /** The name of the saving run's folder, and the files and links that hold it. Paths are Latin-1. */
  run_folder: string;
  mentions: { path: string; offsets: number[] }[];
}

const MANIFEST = "manifest.json";

/** Throws, with a reason that completes "The cache was not saved: ". No process of the run may be alive. */
export async function saveCache(site: CacheSite, secrets: readonly Buffer[]): Promise<void> {
  const { engine, paths, folder, cached, signal } = site;
  const sources = new Map<number, string>();
  for (const [index, { root, path }] of cached.entries()) {
    requireReachable({ root, path });
    const source = join(root, path);
    if (!isBeyondLink(root, path) && lstatSync(source, { throwIfNoEntry: false })) sources.set(index, source);
  }
  if (sources.size === 0) throw new Error("setup made none of its paths");
  const bytes = await bytesOnDisk(...sources.values());
  const { maxBlobBytes } = engine.settings;
  if (bytes > maxBlobBytes) throw new Error(`it has ${bytes} bytes, and a blob may have ${maxBlobBytes}`);

  // Searched before it is copied, so that a secret is never written outside the sandbox.
  const run_folder = basename(paths.folder);
  const mentions: Manifest["mentions"] = [];
  for (const [index, source] of sources) {
    for await (const { path, stats } of listTree(source)) {
      signal.throwIfAborted();
      const target = stats.isSymbolicLink() ? readlinkSync(path, "buffer") : Buffer.alloc(0);
      const below = path.subarray(Buffer.byteLength(source));
      const found = stats.isFile() ? await findInFile(path, stats.size, run_folder, secrets) : undefined;
      if (found?.hasSecret || secrets.some((secret) => below.includes(secret) || target.includes(secret))) {
        throw new Error(`${JSON.stringify(`${cached[index]?.path}${below}`)} holds a secret`);
      }
      if (target.includes(run_folder) || found?.offsets.length) {
        mentions.push({ path: `${index}${below.toString("latin1")}`, offsets: found?.offsets ?? [] });
      }
    }
  }

  await engine.makeSpareRoom(bytes);
  const partial = join(engine.workspace.uploads, crypto.randomUUID());
  mkdirSync(partial, { mode: 0o700 });
  try {
    for (const [index, source] of sources) await copyTree(source, join(partial, String(index)), signal);
    const manifest: Manifest = { bytes, present: [...sources.keys()], run_folder, mentions };
    writeFileSync(join(partial, MANIFEST), JSON.stringify(manifest));
    // Of two runs that missed at the same time, the first to finish is kept.
    if (!existsSync(folder)) renameSync(partial, folder);
  } finally {
    await removeTree(partial);
  }
}

/** Copies the cache into the sandbox, but not yet into its paths. If this throws, setup can still run. */
export async function stageCache({ engine, paths, folder, signal }: CacheSite): Promise<string> {
  const manifest: Manifest = JSON.parse(readFileSync(join(folder, MANIFEST), "utf8"));
  await engine.makeRoom(manifest.bytes);
  const staged = join(paths.work, "cache");
  mkdirSync(staged);
  try {
    for (const name of manifest.present.map(String)) await copyTree(join(folder, name), join(staged, name), signal);
    for (const { path, offsets } of manifest.mentions) {
      const file = Buffer.concat([Buffer.from(`${staged}/`), Buffer.from(path, "latin1")]);
      await renameRunFolder(file, offsets, manifest.run_folder, basename(paths.folder));
    }
    return staged;
  } catch (error) {
    await removeTree(staged);
    throw error;
  }
}

/** Makes each cached path what it was after setup, which may be absent. */
export async function placeStaged({ cached }: CacheSite, staged: string): Promise<void> {
  for (const [index, { root, path }] of cached.entries()) {
    const [from, to] = [join(staged, String(index)), join(root, path)];
    await removeTree(to);
    const stats = lstatSync(from, { throwIfNoEntry: false });
    if (!stats) continue;
    mkdirSync(dirname(to), { recursive: true });
    // A read-only folder, such as Go makes, can't be moved to another parent.
    if (stats.isDirectory()) chmodSync(from, 0o700);
    renameSync(from, to);
    if (stats.isDirectory()) chmodSync(to, stats.mode);
  }
}

export function requireReachable({ root, path }: CachedPath): void {
  const parent = blockedParent(root, path);
  if (parent !== undefined) throw new Error(`"${path}" lies below "${parent}", which is a link or a file`);
}

async function renameRunFolder(path: Buffer, offsets: number[], from: string, to: string): Promise<void> {
  const stats = lstatSync(path);
  if (stats.isSymbolicLink()) {
    const target = readlinkSync(path, "latin1").replaceAll(from, to);
    const folder = path.subarray(0, path.lastIndexOf("/"));
    const { mode } = lstatSync(folder);
    chmodSync(folder, 0o700);
    unlinkSync(path);
    symlinkSync(Buffer.from(target, "latin1"), path);
    chmodSync(folder, mode);
    return;
  }
  chmodSync(path, 0o600);
  await using file = await open(path, "r+");
  for (const offset of offsets) await file.write(to, offset);
  chmodSync(path, stats.mode);
  // Build tools compare these times.
  utimesSync(path, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}
