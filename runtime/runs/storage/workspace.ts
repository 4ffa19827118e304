// Opens the workspace: the one folder in which a server stores everything. It is locked, because
// two servers would delete each other's files.
import { Database } from "bun:sqlite";
import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";
import { parseJson } from "../../protocol/transport.ts";

export const WORKSPACE_VERSION = 1;

export interface Workspace {
  root: string;
  blobs: string;
  uploads: string;
  mirrors: string;
  /** What setup steps left: see cache/store.ts. */
  caches: string;
  runs: string;
  /** Paths that are being deleted: see trash.ts. */
  trash: string;
  unlock(): void;
}

export function openWorkspace(path: string): Workspace {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
    const root = realpathSync(path);
    const marker = join(root, "workspace.json");
    if (existsSync(marker)) {
      const { version } = (parseJson(readFileSync(marker)) ?? {}) as { version?: unknown };
      requireFormatVersion(version, WORKSPACE_VERSION, `The workspace ${root}`);
    } else refuseForeignFolder(root);
    const unlock = lock(root);
    if (!existsSync(marker)) writeFileAtomic(marker, `${JSON.stringify({ version: WORKSPACE_VERSION })}\n`);
    const folders = FOLDERS.map((name) => join(root, name)) as Folders;
    const [blobs, uploads, mirrors, caches, runs, trash] = folders;
    for (const folder of folders) mkdirSync(folder, { recursive: true, mode: 0o700 });
    return { root, blobs, uploads, mirrors, caches, runs, trash, unlock };
  } catch (error) {
    if (error instanceof TasukuError) throw error;
    throw unusable(`${path} can't be used: ${errorMessage(error)}`);
  }
}

const FOLDERS = ["blobs", "uploads", "mirrors", "setup-caches", "runs", "trash"];
type Folders = [string, string, string, string, string, string];

/**
 * Retention deletes from these folders, so a folder that already has one of the user's is refused.
 */
function refuseForeignFolder(root: string): void {
  const taken = FOLDERS.find((name) => existsSync(join(root, name)));
  if (taken) throw unusable(`${root} is not a workspace, yet it holds a folder "${taken}". Choose an empty folder.`);
}

function unusable(reason: string): TasukuError {
  return new TasukuError("invalid_setting", `TASUKU_RUNTIME_WORKSPACE: ${reason}`, { kind: "usage" });
}

/** Uses SQLite's file lock, because the kernel releases it however the process ends. */
function lock(root: string): () => void {
  const database = new Database(join(root, "workspace.lock"));
  try {
    database.run("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
  } catch (error) {
    database.close();
    if (errorCode(error) !== "SQLITE_BUSY") throw error;
    throw new TasukuError("workspace_in_use", `Another server is using the workspace ${root}.`, {
      hint: "Stop it, or set TASUKU_RUNTIME_WORKSPACE to another folder.",
    });
  }
  return () => database.close();
}
