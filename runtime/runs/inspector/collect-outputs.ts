// Copies the worktree files that match a run's `outputs` globs to its artifacts. Symbolic links are
// never followed, at any depth.

import { constants, copyFileSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Code } from "../../protocol/codes/catalog.ts";
import { toTasukuError } from "../../protocol/errors.ts";
import { relativePathProblem } from "../../protocol/path-rules.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { FinalizeJob } from "./job.ts";

const MAX_WARNINGS = 20;
/** A name must fit in a URL, and in a path on the client. */
const MAX_NAME_BYTES = 1024;

export function collectOutputs(
  worktree: string,
  destination: string,
  { globs, maxFiles, maxBytes }: FinalizeJob["outputs"],
): Warning[] {
  const patterns = globs.map(parsePattern);
  const unmatched = new Set(patterns);
  const warnings: Warning[] = [];
  const warn = (code: Code, path: string, reason: string): void => {
    if (warnings.length < MAX_WARNINGS)
      warnings.push({ code, message: `${JSON.stringify(path)} was not kept: ${reason}.` });
  };
  let files = 0;
  let bytes = 0;

  const visit = (path: string): void => {
    const stats = lstatSync(join(worktree, path));
    const matchingBelow = patterns.filter((pattern) => pattern.mayBeBelow(path));
    if (stats.isDirectory()) {
      if (matchingBelow.length === 0) return;
      if (Buffer.byteLength(path) < MAX_NAME_BYTES) walk(path);
      else warn("output_bad_name", path, "it lies too deep");
      return;
    }
    const named = stats.isSymbolicLink() ? matchingBelow.filter((pattern) => pattern.names(path)) : [];
    const matching = [...patterns.filter(({ glob }) => glob.match(path)), ...named];
    if (matching.length === 0) return;
    for (const pattern of matching) unmatched.delete(pattern);
    if (!stats.isFile()) warn("output_not_a_file", path, "it is a link or another special file");
    else if (relativePathProblem(path) || Buffer.byteLength(path) > MAX_NAME_BYTES)
      warn("output_bad_name", path, "its name can't be an artifact's");
    else if (files >= maxFiles) warn("output_too_large", path, `a run keeps at most ${maxFiles} outputs`);
    else if (bytes + stats.size > maxBytes) warn("output_too_large", path, `outputs may total ${maxBytes} bytes`);
    else {
      mkdirSync(dirname(join(destination, path)), { recursive: true });
      copyFileSync(join(worktree, path), join(destination, path), constants.COPYFILE_FICLONE);
      files++;
      bytes += stats.size;
    }
  };
  const walk = (folder: string): void => {
    for (const name of readdirSync(join(worktree, folder)).sort()) {
      try {
        if (name !== ".git") visit(join(folder, name));
      } catch (thrown) {
        const error = toTasukuError(thrown);
        if (error.code === "disk_full") throw error;
        if (patterns.some(({ glob, mayBeBelow }) => glob.match(join(folder, name)) || mayBeBelow(join(folder, name)))) {
          warn("unreadable_file", join(folder, name), "it can't be read");
        }
      }
    }
  };
  if (patterns.length > 0) walk("");
  for (const { text } of unmatched)
    warnings.push({ code: "output_not_found", message: `No file matches ${JSON.stringify(text)}.` });
  return warnings;
}

interface Pattern {
  text: string;
  glob: Bun.Glob;
  /** Whether a file below this folder could match. This avoids walking all of node_modules. */
  mayBeBelow(folder: string): boolean;
  /** Whether the pattern names this folder literally, without a wildcard. */
  names(folder: string): boolean;
}

function parsePattern(text: string): Pattern {
  // "report/" means everything in that folder. A leading "!" is part of the name, not a negation.
  const source = text
    .replace(/^(\.\/)+/, "")
    .replace(/\/$/, "/**")
    .replace(/^!/, "\\!");
  const segments = source.split("/");
  const firstWild = segments.findIndex((segment) => /[*?[{\\]/.test(segment));
  const literal = segments.slice(0, firstWild === -1 ? -1 : firstWild);
  const depth = /\*\*|\{/.test(source) ? Infinity : segments.length - 1;
  return {
    text,
    glob: new Bun.Glob(source),
    mayBeBelow(folder) {
      const parts = folder.split("/");
      return parts.length <= depth && parts.every((part, index) => index >= literal.length || part === literal[index]);
    },
    names: (folder) => folder.split("/").length <= literal.length,
  };
}
