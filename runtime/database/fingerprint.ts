// Tells from sizes and times whether a database was written to, without reading it.
// Only `stat` is used here: closing a descriptor of a database would drop this process's locks on it.
import { type BigIntStats, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { ignoreMissing } from "../files/missing.ts";

/** File times advance in ticks: at most 10 ms if they have fractions of a second, and otherwise 2 s. */
const FINE_TICK_MS = 20;
const COARSE_TICK_MS = 2020;

/** SQLite keeps its -wal and -journal beside the file that a link leads to. */
export function realDatabasePath(path: string): string {
  try {
    // realpath opens its argument, which would drop our locks, so call it on folders only.
    return resolveLinks(resolve(path));
  } catch (error) {
    return ignoreMissing(error) ?? resolve(path);
  }
}

function resolveLinks(path: string): string {
  let current = path;
  for (let hops = 0; hops < 40 && lstatSync(current).isSymbolicLink(); hops++) {
    current = resolve(realpathSync(dirname(current)), readlinkSync(current));
  }
  return current;
}

function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch (error) {
    return ignoreMissing(error);
  }
}

function msUntilNextTick(timeNs: bigint): number {
  const tick = timeNs % 1_000_000_000n === 0n ? COARSE_TICK_MS : FINE_TICK_MS;
  const age = Date.now() - Number(timeNs / 1_000_000n);
  return Math.abs(age) < tick ? tick - age : 0;
}

export interface Stamp {
  text: string;
  /** A write within this time could leave the stamp as it is. Any later one changes it. */
  unsettledMs: number;
}

/** The state of the database file and of the given files beside it. */
export function stampDatabase(path: string, sidecars: string[] = ["-wal", "-journal"]): Stamp {
  const real = realDatabasePath(path);
  const main = statOf(real);
  if (!main) return { text: "missing", unsettledMs: 0 };
  const parts = [`${main.dev}:${main.ino}:${main.size}:${main.mtimeNs}:${main.ctimeNs}`];
  const times = [main.mtimeNs, main.ctimeNs];
  for (const suffix of sidecars) {
    // A reader alone can create an empty WAL and, as root, change the ctime of a full one. Ignore both.
    const stats = statOf(real + suffix);
    if (!stats?.size) continue;
    parts.push(`${suffix}:${stats.ino}:${stats.size}:${stats.mtimeNs}`);
    times.push(stats.mtimeNs);
  }
  return { text: parts.join(" "), unsettledMs: Math.max(...times.map(msUntilNextTick)) };
}

/**
 * A value by which `hasChangedSince` notices any write made after this resolves. If the file was written
 * a moment ago, that takes a wait for the file system's clock to move on. Safe to call while holding a lock.
 */
export async function takeFingerprint(path: string): Promise<string> {
  const { text, unsettledMs } = stampDatabase(path);
  if (unsettledMs > 0) await Bun.sleep(unsettledMs);
  return text;
}

export function hasChangedSince(path: string, fingerprint: string | null): boolean {
  return stampDatabase(path).text !== fingerprint;
}

/** When the database or its WAL was last written, or the file was put in its place. 0 if there is none. */
export function lastChangedMs(path: string): number {
  const real = realDatabasePath(path);
  const wal = statOf(`${real}-wal`);
  return Math.max(Number(statOf(real)?.ctimeNs ?? 0), Number(wal?.size ? wal.mtimeNs : 0)) / 1e6;
}
