// Baselines: immutable copies of a database, stored once for each content. A compact copy is rebuilt by VACUUM. A page
// copy is several times quicker to make, but its free pages still hold deleted rows, so it must not leave the machine.

import { chmodSync, copyFileSync, existsSync, readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { isSameFile, tryLink } from "../files/link.ts";
import { sha256OfFile } from "../files/sha256.ts";
import { execProgram } from "../process/exec.ts";
import { selfCommand } from "../process/self.ts";
import type { Code } from "../protocol/codes/catalog.ts";
import { TasukuError, toTasukuError } from "../protocol/errors.ts";
import {
  capturesUnderWay,
  makeCaptureFolder,
  readNote,
  removeDeadCaptures,
  removeStaleNotes,
  writeNote,
} from "./baseline-store.ts";
import { stampDatabase } from "./fingerprint.ts";

export interface Baseline {
  sha256: string;
  path: string;
  bytes: number;
  /** Whether the source was known to be unchanged, so that nothing was copied. */
  reused: boolean;
}

export interface CaptureOptions {
  /** Whether a page copy will do. */
  pageCopy?: boolean | undefined;
  onProgress?(copiedBytes: number, totalBytes: number): void;
  signal?: AbortSignal | undefined;
  /** How long to wait for a writer that has the source locked. */
  busyTimeoutMs?: number | undefined;
}

export interface SnapshotRequest {
  source: string;
  destination: string;
  pageCopy: boolean;
  busyTimeoutMs: number | undefined;
}

interface Snapshot {
  sha256: string;
  /** The source's fingerprint, or null if the source may have changed during the copy. */
  fingerprint: string | null;
}

export type SnapshotReply = Snapshot | { error: { code: Code; message: string; hint: string | undefined } };

const PROGRESS_INTERVAL_MS = 100;

export function baselinePath(storeFolder: string, sha256: string): string {
  return join(storeFolder, `${sha256}.sqlite`);
}

/** The digests of the store's files. */
export function baselineFiles(storeFolder: string): string[] {
  const names = existsSync(storeFolder) ? readdirSync(storeFolder) : [];
  return names.flatMap((name) => /^[0-9a-f]{64}(?=\.sqlite$)/.exec(name) ?? []);
}

const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;

/** The stored baseline that holds what the database holds now, if that is known without reading it. */
export function knownBaseline(
  source: string,
  storeFolder: string,
  { pageCopy }: CaptureOptions = {},
): Baseline | undefined {
  const note = readNote(storeFolder, resolve(source));
  if (note?.fingerprint !== stampDatabase(source).text || (note.pageCopy && !pageCopy)) return undefined;
  const path = baselinePath(storeFolder, note.sha256);
  return sizeOf(path) === note.bytes ? { sha256: note.sha256, path, bytes: note.bytes, reused: true } : undefined;
}

/** Stores the database as it is now. A missing source gives an empty baseline. */
export async function captureBaseline(
  source: string,
  storeFolder: string,
  options: CaptureOptions = {},
): Promise<Baseline> {
  options.signal?.throwIfAborted();
  try {
    await removeDeadCaptures(storeFolder);
    return knownBaseline(source, storeFolder, options) ?? (await capture(resolve(source), storeFolder, options));
  } catch (error) {
    options.signal?.throwIfAborted();
    throw toTasukuError(error, "snapshot_failed");
  }
}

async function capture(source: string, storeFolder: string, options: CaptureOptions): Promise<Baseline> {
  await using scratch = holdCaptureFolder(storeFolder);
  const destination = resolve(scratch.path, "copy");
  const stats = statSync(source, { throwIfNoEntry: false });
  const isEmpty = !stats || (stats.isFile() && stats.size === 0);
  const { sha256, fingerprint } = isEmpty ? writeEmpty(destination) : await runSnapshot(source, destination, options);
  const bytes = statSync(destination).size;
  const path = baselinePath(storeFolder, sha256);
  makeReadOnly(destination, stats?.mode);
  if (sizeOf(path) !== bytes) renameSync(destination, path);
  removeStaleNotes(storeFolder);
  if (fingerprint !== null) writeNote(storeFolder, { source, fingerprint, sha256, bytes, pageCopy: options.pageCopy });
  return { sha256, path, bytes, reused: false };
}

/** A folder for a copy in the making, which `removeDeadCaptures` spares until it is disposed of. */
function holdCaptureFolder(storeFolder: string): AsyncDisposable & { path: string } {
  const path = makeCaptureFolder(storeFolder);
  capturesUnderWay.add(basename(path));
  return {
    path,
    async [Symbol.asyncDispose]() {
      await rm(path, { recursive: true, force: true });
      capturesUnderWay.delete(basename(path));
    },
  };
}

/** Readable by no more users than its source. */
export function makeReadOnly(path: string, sourceMode = 0o444): void {
  chmodSync(path, (sourceMode & 0o444) | 0o400);
}

/**
 * Stores a page copy that the caller has made, and that nothing will write to again, without copying it once more.
 * The file also stays where it is. Returns its digest.
 */
export async function adoptBaseline(file: string, storeFolder: string): Promise<string> {
  const linked = baselineFiles(storeFolder).find((sha256) => isSameFile(file, baselinePath(storeFolder, sha256)));
  if (linked) return linked;
  await using scratch = holdCaptureFolder(storeFolder);
  try {
    const link = join(scratch.path, "copy");
    if (!tryLink(file, link)) copyFileSync(file, link);
    const sha256 = await syncAndHash(link);
    const { mode, size } = statSync(link);
    const path = baselinePath(storeFolder, sha256);
    makeReadOnly(link, mode);
    if (sizeOf(path) !== size) renameSync(link, path);
    return sha256;
  } catch (error) {
    throw toTasukuError(error, "snapshot_failed");
  }
}

/** The disk writes the file while the processor hashes it. */
export async function syncAndHash(path: string): Promise<string> {
  await using file = await open(path, "r");
  const [sha256] = await Promise.all([sha256OfFile(path), file.sync()]);
  return sha256;
}

function writeEmpty(destination: string): Snapshot {
  writeFileSync(destination, "");
  return { sha256: Bun.CryptoHasher.hash("sha256", "", "hex"), fingerprint: null };
}

async function runSnapshot(source: string, destination: string, options: CaptureOptions): Promise<Snapshot> {
  const { onProgress, signal, busyTimeoutMs, pageCopy = false } = options;
  const total = (sizeOf(source) ?? 0) + (sizeOf(`${source}-wal`) ?? 0);
  const report = (): void => onProgress?.(Math.min(sizeOf(destination) ?? 0, total), total);
  const timer = onProgress && setInterval(report, PROGRESS_INTERVAL_MS);
  try {
    const stdin = JSON.stringify({ source, destination, pageCopy, busyTimeoutMs } satisfies SnapshotRequest);
    const child = await execProgram(selfCommand("snapshot"), { env: { TMPDIR: tmpdir() }, stdin, signal });
    if (child.code !== 0) {
      throw new TasukuError(
        "snapshot_failed",
        `Copying ${source} ended with status ${child.code}. ${child.stderr}`.trim(),
      );
    }
    const reply: SnapshotReply = JSON.parse(child.stdout.toString());
    if ("error" in reply) throw new TasukuError(reply.error.code, reply.error.message, { hint: reply.error.hint });
    onProgress?.(total, total);
    return reply;
  } finally {
    clearInterval(timer);
  }
}
