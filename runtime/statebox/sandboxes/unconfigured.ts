// Finds SQLite files that a sandbox or a rehearsal made or changed, and that statebox.yml does not name.
// Such a database is not forked, compared or migrated, so the user must hear of it.

import { type Dirent, existsSync, lstatSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { visible } from "../../changes/report/text.ts";
import { lastChangedMs } from "../../database/fingerprint.ts";
import { hasSqliteHeader } from "../../database/header.ts";
import { nulSeparated } from "../../git/nul.ts";
import { tryGit } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import type { Warning } from "../../protocol/schema.ts";
import { isThrowawayDatabase } from "../adapters/migrations.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { suggestName } from "../config/database-names.ts";
import { type DatabaseFiles, realDatabases } from "../databases.ts";
import type { Project } from "../project.ts";
import { beforeLinking } from "../worktree/database-links.ts";
import { preparedAt } from "../worktree/prepare.ts";
import { dataChanges, dataFolders } from "./data-folders.ts";
import { pathsToDatabase } from "./database-paths.ts";

/** Folders of packages, build output, editors and agents. Many keep a cache in SQLite. */
const TOOL_FOLDERS = `node_modules site-packages __pycache__ __pypackages__ .git .statebox .venv .tox .nox .hypothesis
  .cache cache .next .nuxt .output .svelte-kit .angular .astro .turbo .nx .yarn .pnpm-store .gradle .terraform .direnv
  .dart_tool .build .vs .vscode .idea .ropeproject .claude .codex .cursor .opencode .crush`.split(/\s+/);
const TOOL_PATTERN = /^(\.\w+[_-]cache|\.aider.*|\.coverage(\..*)?|\.testmondata|\.?mutmut-cache)$/;
/** Cargo, pytest and others tag their caches, and Python marks a virtual environment. */
const TOOL_MARKS = ["CACHEDIR.TAG", "pyvenv.cfg"];
/** Wrangler keeps its own state in SQLite too. Only D1's files are an app's databases. */
const WRANGLER_OWN = /(^|\/)(\.wrangler\/(?!.*\/d1\/)|miniflare-\w+\/metadata\.sqlite$)/;
/** Skipped by name, which saves a system call for most files. */
const NEVER_DATABASE =
  /\.([cm]?[jt]sx?|map|json|css|html|md|pyc?|rb|go|rs|[cho]|class|png|jpe?g|gif|svg|webp|log|tmp)$/i;
/** Keeps a diff quick beside a huge ignored folder. The search is breadth first, so deep files are the ones missed. */
const MAX_ENTRIES = 10_000;
const SMALLEST_PAGE = 512;
const MAX_WARNINGS = 10;
const LIST_UNTRACKED = ["ls-files", "-z", "--others", "--directory"];

const belongsToTool = (name: string): boolean => TOOL_FOLDERS.includes(name) || TOOL_PATTERN.test(name);

export interface Unconfigured {
  /** Where the real one is, or would be. */
  real: string;
  file: string;
  /** For a file in a copy's folder, not in the worktree: that database, and the file's path in the folder. */
  beside?: { name: string; path: string };
}

/** One warning for each file, with the lines to add. Takes the arguments of `findUnconfigured`. */
export async function unconfiguredDatabases(
  project: Project,
  checkout: Checkout,
  files: DatabaseFiles,
  changed?: Promise<string[]>,
): Promise<Warning[]> {
  const found = await findUnconfigured(project, checkout, files, changed);
  const names = realDatabases(project).map(({ name }) => name);
  const paths = [...new Set(found.map(({ real }) => real))].sort();
  return paths.slice(0, MAX_WARNINGS).map((path) => {
    const name = suggestName(path, names);
    names.push(name);
    return warningFor(project, relative(project.root, path), name, changed ? "the sandbox" : "the rehearsal");
  });
}

/**
 * `files` are the copies that the worktree leads to. A sandbox passes the files that its diff found `changed`.
 * A rehearsal has no such list, so every tracked file is looked at.
 */
export async function findUnconfigured(
  project: Project,
  checkout: Checkout,
  files: DatabaseFiles,
  changed?: Promise<string[]>,
): Promise<Unconfigured[]> {
  const { worktree } = checkout;
  const which = changed ? ["--ignored", "--exclude-standard"] : ["--cached"];
  const listing = tryGit([...LIST_UNTRACKED, ...which], inCheckout(checkout));
  const [{ stdout }, alsoChanged = []] = await Promise.all([listing, changed]);
  const since = preparedAt(checkout);
  const wasWritten = (path: string): boolean =>
    since === undefined ? !existsSync(join(project.top, path)) : lastChangedMs(join(worktree, path)) > since;
  const inWorktree = [
    ...filesBelow(worktree, nulSeparated(stdout)).filter(
      (path) => hasWholePages(join(worktree, path)) && wasWritten(path),
    ),
    ...filesBelow(worktree, alsoChanged),
  ].map((path) => ({ real: join(project.top, beforeLinking(path)), file: join(worktree, path) }));
  return [...inWorktree, ...besideCopies(project, files)].filter(
    ({ real, file }) => hasSqliteHeader(file) && isForgotten(project, real),
  );
}

/** The untracked ones in the project's own folder, whoever wrote them. */
export async function unconfiguredInCheckout(project: Project): Promise<string[]> {
  const { root } = project;
  const { stdout } = await tryGit(LIST_UNTRACKED, { cwd: root });
  return filesBelow(root, nulSeparated(stdout))
    .map((path) => join(root, path))
    .filter((path) => hasWholePages(path) && hasSqliteHeader(path) && isForgotten(project, path));
}

/** Whether the real file at `path` is neither configured, nor wrangler's own, nor one that tests make anew. */
function isForgotten(project: Project, path: string): boolean {
  const fromRoot = relative(project.root, path);
  if (WRANGLER_OWN.test(fromRoot) || isThrowawayDatabase(project, fromRoot)) return false;
  return !realDatabases(project).some((database) => pathsToDatabase(database.path).includes(path));
}

/** A database is a whole number of pages, which rules out nearly every other file with one system call. */
function hasWholePages(path: string): boolean {
  const size = sizeOf(path);
  return size > 0 && size % SMALLEST_PAGE === 0;
}

/** `paths` as git lists them, with a slash after a folder. Follows no link. */
function filesBelow(top: string, paths: string[]): string[] {
  const listed = paths.filter((path) => !path.split("/").some(belongsToTool));
  const files = listed.filter((path) => !path.endsWith("/"));
  const folders = listed.filter((path) => path.endsWith("/"));
  let budget = MAX_ENTRIES;
  for (const folder of folders) {
    if (budget <= 0) break;
    const entries = entriesOf(join(top, folder));
    if (entries.some(({ name }) => TOOL_MARKS.includes(name))) continue;
    for (const entry of entries.slice(0, budget).filter(({ name }) => !belongsToTool(name))) {
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
      else if (entry.isFile()) files.push(join(folder, entry.name));
    }
    budget -= entries.length;
  }
  return files.filter((path) => !NEVER_DATABASE.test(path));
}

/** 0 for anything but a regular file that can be reached. */
function sizeOf(path: string): number {
  try {
    const stats = lstatSync(path);
    return stats.isFile() ? stats.size : 0;
  } catch {
    return 0;
  }
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** An app may derive a second database's path from the first one's. */
function besideCopies(project: Project, files: DatabaseFiles): Unconfigured[] {
  const copies = Object.values(files);
  const filled = dataFolders(project, files);
  const searched = new Set<string>();
  return realDatabases(project).flatMap(({ name, path: real }) => {
    const copy = dirname(files[name] ?? real);
    if (copy === dirname(real) || searched.has(copy)) return [];
    searched.add(copy);
    const folder = filled.find((candidate) => candidate.copy === copy);
    const written = folder
      ? dataChanges(folder, copies).map(({ path }) => path)
      : entriesOf(copy).map((entry) => entry.name);
    return filesBelow(copy, written)
      .filter((path) => !copies.includes(join(copy, path)))
      .map((path) => ({ real: join(dirname(real), path), file: join(copy, path), beside: { name, path } }));
  });
}

function warningFor({ config }: Project, path: string, name: string, writer: string): Warning {
  const hasOthers = Object.keys(config.databases).length > 0;
  const place = hasOthers ? `under databases in ${CONFIG_FILE}` : `to ${CONFIG_FILE}`;
  const value = /^[\w./-]+$/.test(path) ? `./${path}` : JSON.stringify(`./${path}`);
  const lines = [
    `${visible(path)} is a SQLite database that ${writer} made or changed. It is not configured, so it is not forked, compared or migrated. If the app uses it, add ${place}:`,
    ...(hasOthers ? [] : ["databases:"]),
    `  ${name}:`,
    `    path: ${value}`,
  ];
  return { code: "database_not_configured", message: lines.join("\n") };
}
