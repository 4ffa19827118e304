// Edits a worktree's own dotenv files, so that an app which loads them gets the sandbox's values.
import { lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { appendToDotenv, DOTENV_FILES, isDotenvFile, parseDotenv, rewriteDotenv } from "../config/dotenv.ts";
import { realFiles } from "../databases.ts";
import { type Project, projectIn } from "../project.ts";
import { type Move, redirection, type Target } from "../sandboxes/environment.ts";
import { linkOutOf } from "./includes.ts";

const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true;

function edit(file: string, change: (bytes: Buffer) => Buffer): void {
  // By rename, so that a link is replaced and not written through.
  if (isFile(file)) writeFileAtomic(file, change(readFileSync(file)), { mode: statSync(file).mode & 0o777 });
}

export function rewriteDotenvFiles(project: Project, files: string[], move: Move): void {
  const redirect = redirection(project, move);
  for (const file of files) edit(file, (bytes) => rewriteDotenv(bytes, redirect));
}

/**
 * Gives the variables `names` the target's values. One that the target lacks gets back the value that the
 * checkout's file has, or is removed.
 */
export function setDotenvVariables(
  project: Project,
  worktree: string,
  files: string[],
  target: Target,
  names: string[],
): void {
  if (names.length === 0) return;
  const values = new Map(Object.entries(target.variables).filter(([name]) => names.includes(name)));
  const redirect = redirection(project, {
    from: realFiles(project),
    to: target.files,
    checkouts: [project.top, worktree],
  });
  const inProject = (name: string): string => join(projectIn(project, worktree), name);
  // A variable that no file has goes in the one that the app most likely loads, and in Wrangler's.
  const receivers = [DOTENV_FILES.map(inProject).findLast((file) => files.includes(file)), inProject(".dev.vars")];
  for (const file of files) {
    const source = join(project.top, relative(worktree, file));
    const originals = isFile(source) ? parseDotenv(readFileSync(source)) : new Map<string, string>();
    const valueFor = (name: string, present: string): string | null => {
      if (!names.includes(name)) return present;
      const original = originals.get(name);
      return values.get(name) ?? (original === undefined ? null : redirect(name, original));
    };
    edit(file, (bytes) => {
      const present = parseDotenv(bytes);
      const missing = receivers.includes(file) ? [...values].filter(([name]) => !present.has(name)) : [];
      return appendToDotenv(rewriteDotenv(bytes, valueFor), missing);
    });
  }
}

type OwnFiles = Record<"dotenvFiles" | "links" | "folders", string[]>;

/** What lies among and below a sandbox's `excluded` paths, which statebox set up. Skips node_modules. */
export function findOwnFiles(worktree: string, excluded: string[]): OwnFiles {
  const found: OwnFiles = { dotenvFiles: [], links: [], folders: [] };
  const visit = (path: string): void => {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory() && basename(path) !== "node_modules") {
      found.folders.push(path);
      for (const name of readdirSync(path)) visit(join(path, name));
    } else if (stats?.isFile() && isDotenvFile(path)) found.dotenvFiles.push(path);
    else if (stats?.isSymbolicLink()) found.links.push(path);
  };
  for (const path of excluded) if (!linkOutOf(worktree, dirname(path))) visit(join(worktree, path));
  return found;
}
