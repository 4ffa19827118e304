// The bookkeeping files of a baseline store: a note of which baseline each source database last
// matched, and a folder for each capture in progress.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomic } from "../files/atomic-write.ts";
import { isLocked } from "../files/lock.ts";
import { isAlive } from "../process/alive.ts";

interface SourceNote {
  version: 1;
  source: string;
  fingerprint: string;
  sha256: string;
  bytes: number;
  pageCopy?: boolean | undefined;
}

/** The names of the folders in which this process is capturing. */
export const capturesUnderWay = new Set<string>();

const NOTES = ".sources";
const CAPTURE = /^\.capture-(\d+)-/;

function notePath(storeFolder: string, source: string): string {
  return join(storeFolder, NOTES, `${Bun.CryptoHasher.hash("sha256", source, "hex")}.json`);
}

/** A note is only a cache, so one that is damaged or of another version is ignored. */
function parseNote(path: string): SourceNote | undefined {
  try {
    const note: SourceNote = JSON.parse(readFileSync(path, "utf8"));
    return note.version === 1 && /^[0-9a-f]{64}$/.test(note.sha256) ? note : undefined;
  } catch {
    return undefined;
  }
}

export function readNote(storeFolder: string, source: string): SourceNote | undefined {
  return parseNote(notePath(storeFolder, source));
}

export function writeNote(storeFolder: string, note: Omit<SourceNote, "version">): void {
  mkdirSync(join(storeFolder, NOTES), { recursive: true });
  writeFileAtomic(notePath(storeFolder, note.source), JSON.stringify({ version: 1, ...note }));
}

export function makeCaptureFolder(storeFolder: string): string {
  mkdirSync(storeFolder, { recursive: true });
  return mkdtempSync(join(storeFolder, `.capture-${process.pid}-`));
}

/** A lock on this file shows that a folder is in use, also to a process that can't see its owner's pid, as in Codex's sandbox. */
export const captureMark = (folder: string): string => join(folder, ".in-use");

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** Removes the folders of captures whose process has died. `ownFolders` are this process's live ones. */
export async function removeDeadCaptures(storeFolder: string, ownFolders = capturesUnderWay): Promise<void> {
  for (const name of namesIn(storeFolder)) {
    const pid = Number(CAPTURE.exec(name)?.[1]);
    // In a container, a restarted server has the pid of the one that was killed.
    if (!pid || (pid === process.pid ? ownFolders.has(name) : isAlive(pid))) continue;
    if (isLocked(captureMark(join(storeFolder, name)))) continue;
    await rm(join(storeFolder, name), { recursive: true, force: true }).catch(() => {});
  }
}

export function removeStaleNotes(storeFolder: string): void {
  for (const name of namesIn(join(storeFolder, NOTES))) {
    const path = join(storeFolder, NOTES, name);
    const writer = Number(/\.(\d+)\.tmp$/.exec(name)?.[1]);
    if (writer ? !isAlive(writer) : !existsSync(parseNote(path)?.source ?? "")) rmSync(path, { force: true });
  }
}
