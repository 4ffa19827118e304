// The files of a project in which `init` looks for its databases. The search is bounded, and nearer files come first.
import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { realDatabasePath } from "../../../database/fingerprint.ts";
import { hasSqliteHeader } from "../../../database/header.ts";
import { isVirtualenv } from "../../worktree/packages/virtualenv.ts";
import { CONFIG_FILE } from "../config.ts";

export const SQLITE_NAME = /\.(db|sqlite3?|db3)$/i;

const MAX_DEPTH = 4;
const MAX_FILES = 5000;
/** Other people's code, build output, and what only tests or readers use. */
const SKIPPED_FOLDER =
  /^(\.(?!(tmp|data|config|local)$).*|node_modules|vendor|dist|build|target|coverage|__\w+__|tests?|spec|e2e|fixtures|testdata|docs?|examples?|backups?)$/;
const MANIFESTS = [
  ...["package.json", "pyproject.toml", "requirements.txt", "manage.py", "Gemfile", "go.mod"],
  ...["Cargo.toml", "composer.json", CONFIG_FILE],
];

export interface ProjectFiles {
  /** Absolute. None is inside one of `packages`. */
  files: string[];
  /** The folders below the project that have a manifest of their own. */
  packages: string[];
}

function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((left, right) => (left.name < right.name ? -1 : 1));
  } catch {
    return [];
  }
}

export function listProjectFiles(root: string): ProjectFiles {
  const found: ProjectFiles = { files: [], packages: [] };
  const queue = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of queue) {
    for (const entry of entriesIn(folder)) {
      const path = join(folder, entry.name);
      if (!entry.isDirectory()) found.files.push(path);
      else if (SKIPPED_FOLDER.test(entry.name) || isVirtualenv(path) || existsSync(join(path, ".git"))) continue;
      else if (MANIFESTS.some((name) => existsSync(join(path, name)))) found.packages.push(path);
      else if (depth < MAX_DEPTH) queue.push({ folder: path, depth: depth + 1 });
    }
    if (found.files.length > MAX_FILES) break;
  }
  return found;
}

/** By its header, whatever it is called. An empty file is a database too, so there the name decides. */
export function isSqliteFile(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return false;
    if (stats.size === 0) return SQLITE_NAME.test(path);
    return hasSqliteHeader(realDatabasePath(path));
  } catch {
    // It can't be read, or the text that was taken for a path is none.
    return false;
  }
}
