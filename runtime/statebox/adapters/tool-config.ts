// Reading a tool's configuration, which is often a program. It is searched as text and never run,
// so what is found is only a proposal.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { textOf } from "../../files/missing.ts";

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** The first of `files` that exists. */
export function firstFile(root: string, files: string[]): string | undefined {
  return files.find((file) => isFile(join(root, file)));
}

export const readText = (...parts: string[]): string => textOf(join(...parts));

export const existing = (root: string, paths: string[]): string[] =>
  paths.filter((path) => existsSync(join(root, path)));

/** The innermost folder that holds all of these relative folders. */
export function commonFolder([first = ".", ...others]: string[]): string {
  const partsOf = (folder: string): string[] => folder.split("/").filter((part) => part !== "" && part !== ".");
  const parts = partsOf(first);
  const differs = (part: string, index: number): boolean => others.some((other) => partsOf(other)[index] !== part);
  const end = parts.findIndex(differs);
  return parts.slice(0, end === -1 ? undefined : end).join("/") || ".";
}

/** A string literal of JavaScript, Python or Ruby. */
const STRING = /"""[\s\S]*?"""|'''[\s\S]*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`/;

/** The contents of each string literal in `code`. */
export function stringsIn(code: string): string[] {
  return [...code.matchAll(new RegExp(STRING, "g"))].map(([literal]) => literal.slice(1, -1));
}

/** Takes out what `comment` matches, except inside strings. */
export function withoutComments(code: string, comment: RegExp): string {
  return code.replace(new RegExp(`(${STRING.source})|${comment.source}`, "g"), "$1");
}

/** The expression at the start of `code`: up to the comma, bracket or line break that ends it. */
export function leadingExpression(code: string): string {
  // A line that ends in an operator, or whose next line starts with one, goes on.
  const tokens = new RegExp(`${STRING.source}|[|?:+]\\s*\\n|\\n\\s*[|?:+.]|[()[\\]{},;\\n]`, "g");
  let depth = 0;
  for (const { 0: token, index } of code.matchAll(tokens)) {
    if (/^[([{]$/.test(token)) depth++;
    else if (depth === 0 && /^[)\]},;\n]$/.test(token)) return code.slice(0, index).trim();
    else if (/^[)\]}]$/.test(token)) depth--;
  }
  return code.trim();
}

/** The expression after the first `key:` or `key =`. `key` is a pattern. */
export function valueOfKey(code: string | undefined, key: string): string | undefined {
  const start = new RegExp(`(?<![\\w./-])(?:${key})["']?\\s*[:=](?!=)\\s*`).exec(code ?? "");
  return code && start ? leadingExpression(code.slice(start.index + start[0].length)) : undefined;
}
