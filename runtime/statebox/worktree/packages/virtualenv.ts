// A Python virtual environment has absolute paths written all through it. A plain copy would go on
// importing the original checkout's code, and its pip would install into the original. This module
// rewrites those paths, for environments made by venv, virtualenv and uv.
import { existsSync, lstatSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { writeFileAtomic } from "../../../files/atomic-write.ts";
import { namesIn, textOf } from "../../../files/missing.ts";
import { shellQuote } from "../../../protocol/wording.ts";

export const VIRTUALENV_MARKER = "pyvenv.cfg";

/** Older kernels cut a #! line here. */
const MAX_SHEBANG_BYTES = 127;
/** Larger files in bin/ are compiled programs. */
const MAX_REWRITTEN_BYTES = 1024 * 1024;
/** Where `activate` says that its environment is. */
const RECORDED_PLACE = /^\s*(?:export )?VIRTUAL_ENV=["']?(\/.*?)["']?$/m;

type PathMove = [from: string, to: string];

export const isVirtualenv = (folder: string): boolean => existsSync(join(folder, VIRTUALENV_MARKER));

export function sitePackages(environment: string): string[] {
  const lib = join(environment, "lib");
  return namesIn(lib)
    .map((python) => join(lib, python, "site-packages"))
    .filter(existsSync);
}

/** The absolute folders that the environment's .pth files add to Python's path, as editable installs do. */
export function importedFolders(environment: string): string[] {
  const files = sitePackages(environment).flatMap((site) => namesIn(site).map((name) => join(site, name)));
  const lines = files.filter((file) => file.endsWith(".pth")).flatMap((file) => textOf(file).split(/\r?\n/));
  return lines.filter((line) => line.startsWith("/"));
}

/**
 * `environment` is in the checkout `to`, and was copied or moved from the same place in the checkout
 * `from`. Safe to repeat.
 */
export function relocateVirtualenv(environment: string, [from, to]: PathMove): void {
  const inner = relative(to, environment);
  const moves: PathMove[] = [[from, to]];
  // It may have been made through a symbolic link, or before the checkout was moved.
  const recorded = RECORDED_PLACE.exec(textOf(join(environment, "bin", "activate")))?.[1];
  if (recorded) moves.push([recorded, environment]);
  if (recorded?.endsWith(`/${inner}`)) moves.push([recorded.slice(0, -inner.length - 1), to]);
  const replace = pathReplacer(moves.filter(([old]) => old !== ""));
  for (const file of filesWithPaths(environment)) rewrite(file, replace);
}

/** Editable installs use .pth files, egg-links, and finder modules whose names differ by build tool. */
function filesWithPaths(environment: string): string[] {
  const bin = join(environment, "bin");
  const installed = sitePackages(environment).flatMap((site) =>
    namesIn(site).flatMap((name) => {
      if (name.endsWith(".dist-info")) return join(site, name, "direct_url.json");
      return /\.(pth|egg-link|py)$/.test(name) ? join(site, name) : [];
    }),
  );
  // `activate` is last, so that a rewrite that was interrupted still finds the old place in it.
  const scripts = namesIn(bin).filter((name) => name !== "activate");
  const inBin = [...scripts, "activate"].map((name) => join(bin, name));
  const files = [join(environment, VIRTUALENV_MARKER), ...installed, ...inBin];
  // Through a linked folder, a rewrite would change another environment.
  return files.filter((file) => !passesLink(environment, dirname(file)));
}

function passesLink(root: string, path: string): boolean {
  if (path === root) return false;
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true || passesLink(root, dirname(path));
}

/** Works on Latin-1 text, which keeps every byte of a file whatever its encoding. */
function pathReplacer(moves: PathMove[]): (text: string) => string {
  const asBytes = (path: string): string => Buffer.from(path).toString("latin1");
  const inShellQuotes = (path: string): string => asBytes(path).replaceAll("'", `'"'"'`);
  const inUrl = (path: string): string => `file://${encodeURI(path)}`;
  const replacements = new Map(
    [inUrl, inShellQuotes, asBytes].flatMap((spell) => moves.map(([from, to]) => [spell(from), spell(to)] as const)),
  );
  const longestFirst = [...replacements.keys()].sort((left, right) => right.length - left.length);
  const pattern = new RegExp(`(?<![\\w.-])(?:${longestFirst.map(RegExp.escape).join("|")})(?=[/"':\\r\\n]|$)`, "g");
  return (text) => text.replace(pattern, (found) => replacements.get(found) ?? found);
}

function rewrite(file: string, replace: (text: string) => string): void {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_REWRITTEN_BYTES) return;
  const before = readFileSync(file, "latin1");
  const after = replace(before);
  if (after === before || before.includes("\0")) return;
  // By rename, since uv's files are hard links into its cache.
  writeFileAtomic(file, Buffer.from(withUsableShebang(after), "latin1"), { mode: stats.mode & 0o777 });
  // Python need not notice that bytecode is older than its source.
  const cache = join(dirname(file), "__pycache__");
  const compiled = namesIn(cache).filter((name) => name.startsWith(`${basename(file, ".py")}.`));
  for (const name of compiled) rmSync(join(cache, name));
}

/** A #! line can't hold a long path or a space. Such a script starts in sh, in lines that Python takes for a string. */
function withUsableShebang(script: string): string {
  const [line, python = "", flags = ""] = /^#!(\/.*\/bin\/(?:python|pypy)[\w.]*)( -\w+)?(?=\n)/.exec(script) ?? [];
  if (line === undefined || (line.length <= MAX_SHEBANG_BYTES && !python.includes(" "))) return script;
  return `#!/bin/sh\n'''exec' ${shellQuote(python)}${flags} "$0" "$@"\n' '''${script.slice(line.length)}`;
}
