// Locks between processes. They are SQLite's file locks, so the kernel releases them however the holder dies.
import { Database } from "bun:sqlite";
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode, TasukuError } from "../protocol/errors.ts";

const POLL_MS = 10;
const NOTICE_MS = 1000;
const MAX_WAIT_MS = 10 * 60_000;
const PROBE_MS = 50;

const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

function tryLock(path: string, statement: string, busyMs = 0): Database | undefined {
  let db: Database | undefined;
  try {
    db = new Database(path, { readwrite: true, create: false });
    db.run(`PRAGMA busy_timeout = ${busyMs}`);
    db.run("PRAGMA journal_mode = MEMORY");
    for (const part of statement.split(";")) db.run(part);
    return db;
  } catch (error) {
    db?.close();
    const isTakenOrRemoved = /^SQLITE_(BUSY|READONLY_DBMOVED)/.test(errorCode(error) ?? "") || !existsSync(path);
    if (isTakenOrRemoved) return undefined;
    throw error;
  }
}

function ensureFile(path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  try {
    // Never opens a file that exists: closing it would drop this process's lock.
    writeFileSync(path, "", { flag: "wx" });
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
}

export interface Waiting {
  signal: AbortSignal;
  /** Called once, if the wait is long enough to notice. */
  onWait(message: string): void;
}

/** Waits for its turn. `what` names the other holder, such as "another promote". */
export async function takeLock(path: string, what: string, { signal, onWait }: Waiting): Promise<Disposable> {
  const start = performance.now();
  for (let announced = false; ; await Bun.sleep(POLL_MS)) {
    signal.throwIfAborted();
    ensureFile(path);
    const inode = inodeOf(path);
    const db = tryLock(path, "BEGIN IMMEDIATE");
    // Each holder deletes the file on release, so check that we locked the file that is there now.
    if (db && inode !== undefined && inodeOf(path) === inode) {
      return {
        [Symbol.dispose](): void {
          rmSync(path, { force: true });
          db.close();
        },
      };
    }
    db?.close();
    const waited = performance.now() - start;
    if (waited > MAX_WAIT_MS) {
      const hint = "Let it finish, or end it, and try again.";
      throw new TasukuError("busy", `Gave up waiting for ${what}.`, { hint, kind: "refused" });
    }
    if (waited > NOTICE_MS && !announced) onWait(`Waiting for ${what}…`);
    announced = waited > NOTICE_MS;
  }
}

/** Takes a shared lock, which `isLocked` reports. Any number of processes can hold one. */
export function markInUse(path: string): Disposable {
  ensureFile(path);
  const db = tryLock(path, "BEGIN; SELECT count(*) FROM sqlite_master", MAX_WAIT_MS);
  return { [Symbol.dispose]: (): void => db?.close() };
}

function isHeld(path: string, busyMs: number): boolean {
  if (!existsSync(path)) return false;
  const db = tryLock(path, "BEGIN EXCLUSIVE", busyMs);
  db?.close();
  return db === undefined && existsSync(path);
}

/** Another process's probe holds the lock for a moment too, so this waits briefly before it says yes. */
export function isLocked(path: string): boolean {
  return isHeld(path, PROBE_MS);
}

/** Never waits, and so may take another process's probe for a holder. */
export const isLockedNow = (path: string): boolean => isHeld(path, 0);

/** The same answer as `isLocked`, without blocking the thread, so that many can be probed at once. */
export async function probeLock(path: string): Promise<boolean> {
  for (let waited = 0; isHeld(path, 0); waited += POLL_MS) {
    if (waited >= PROBE_MS) return true;
    // At a random interval, so that two probes do not keep colliding.
    await Bun.sleep(POLL_MS * (0.5 + Math.random()));
  }
  return false;
}
