// Baselines: compact, immutable copies of a database, stored once for each content.

import { chmodSync, renameSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { execProgram } from "../process/exec.ts";
import { selfCommand } from "../process/self.ts";
import type { Code } from "../protocol/codes/catalog.ts";
import { TasukuError, toTasukuError } from "../protocol/errors.ts";
import { makeCaptureFolder, readNote, removeDeadCaptures, removeStaleNotes, writeNote } from "./baseline-store.ts";
import { stampDatabase } from "./fingerprint.ts";

export interface Baseline {
  sha256: string;
  path: string;
  bytes: number;
  /** Whether the source was known to be unchanged, so that nothing was copied. */
  reused: boolean;
}

export interface CaptureOptions {
  onProgress?(copiedBytes: number, totalBytes: number): void;
  signal?: AbortSignal | undefined;
  /** How long to wait for a writer that has the source locked. */
  busyTimeoutMs?: number | undefined;
}

export interface SnapshotRequest {
  source: string;
  destination: string;
  busyTimeoutMs: number | undefined;
}

interface Snapshot {
  sha256: string;
  /** The source's fingerprint, or null if the source may have changed during the copy. */
  fingerprint: string | null;
}

export type SnapshotReply = Snapshot | { error: { code: Code; message: string; hint: string | undefined } };

const PROGRESS_INTERVAL_MS = 100;
const capturesUnderWay = new Set<string>();

export function baselinePath(storeFolder: string, sha256: string): string {
  return join(storeFolder, `${sha256}.sqlite`);
}

const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;

/** The stored baseline that holds what the database holds now, if that is known without reading it. */
export function knownBaseline(source: string, storeFolder: string): Baseline | undefined {
  const note = readNote(storeFolder, resolve(source));
  if (note?.fingerprint !== stampDatabase(source).text) return undefined;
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
    await removeDeadCaptures(storeFolder, capturesUnderWay);
    return knownBaseline(source, storeFolder) ?? (await capture(resolve(source), storeFolder, options));
  } catch (error) {
    options.signal?.throwIfAborted();
    throw toTasukuError(error, "snapshot_failed");
  }
}

async function capture(source: string, storeFolder: string, options: CaptureOptions): Promise<Baseline> {
  const folder = makeCaptureFolder(storeFolder);
  capturesUnderWay.add(basename(folder));
  try {
    const destination = resolve(folder, "copy");
    const stats = statSync(source, { throwIfNoEntry: false });
    const isEmpty = !stats || (stats.isFile() && stats.size === 0);
    const { sha256, fingerprint } = isEmpty ? writeEmpty(destination) : await runSnapshot(source, destination, options);
    const bytes = statSync(destination).size;
    const path = baselinePath(storeFolder, sha256);
    // Read-only, and readable by no more users than its source.
    chmodSync(destination, ((stats?.mode ?? 0o444) & 0o444) | 0o400);
    if (sizeOf(path) !== bytes) renameSync(destination, path);
    removeStaleNotes(storeFolder);
    if (fingerprint !== null) writeNote(storeFolder, { source, fingerprint, sha256, bytes });
    return { sha256, path, bytes, reused: false };
  } finally {
    await rm(folder, { recursive: true, force: true });
    capturesUnderWay.delete(basename(folder));
  }
}

function writeEmpty(destination: string): Snapshot {
  writeFileSync(destination, "");
  return { sha256: Bun.CryptoHasher.hash("sha256", "", "hex"), fingerprint: null };
}

async function runSnapshot(source: string, destination: string, options: CaptureOptions): Promise<Snapshot> {
  const { onProgress, signal, busyTimeoutMs } = options;
  const total = (sizeOf(source) ?? 0) + (sizeOf(`${source}-wal`) ?? 0);
  const report = (): void => onProgress?.(Math.min(sizeOf(destination) ?? 0, total), total);
  const timer = onProgress && setInterval(report, PROGRESS_INTERVAL_MS);
  try {
    const stdin = JSON.stringify({ source, destination, busyTimeoutMs } satisfies SnapshotRequest);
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
