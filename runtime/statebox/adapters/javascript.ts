// What the configuration files of JavaScript tools have in common.
import { join } from "node:path";
import type { ToolSettings } from "./adapter.ts";
import { readText, stringsIn, valueOfKey, withoutComments } from "./tool-config.ts";

const SCRIPT_ENDINGS = ["ts", "js", "mjs", "cjs", "mts", "cts", "json"];

/** `stem`.ts, `stem`.js and the like, for each stem. */
export const scriptNames = (...stems: string[]): string[] =>
  stems.flatMap((stem) => SCRIPT_ENDINGS.map((ending) => `${stem}.${ending}`));

export const readScript = (root: string, file: string): string =>
  withoutComments(readText(root, file), /\/\/.*|\/\*[\s\S]*?\*\//);

/** The path in `"a/b"` or in `path.join(__dirname, "a", "b")`. */
export function literalPath(expression = ""): string | undefined {
  const parts = stringsIn(expression).map((part) => part.replace(/^\$\{(__dirname|import\.meta\.dirname)\}/, "."));
  if (parts.length === 0) return undefined;
  return /\b(join|resolve)\(/.test(expression) ? join(...parts) : parts.at(-1);
}

/** process.env.NAME, env["NAME"] or env("NAME"). */
const FROM_ENVIRONMENT = /\benv(?:\.get)?(?:\.(\w+)|[[(]\s*["'](\w+)["']\s*[\])])/;

/** Where the database is, by the value of `key` in `section`, which is a part of `script`. */
export function findLocation(script: string, section: string | undefined, key: string): ToolSettings {
  let expression = valueOfKey(section, key) ?? valueOfKey(script, key) ?? "";
  const constant = /^([A-Za-z_]\w*)!?$/.exec(expression)?.[1];
  if (constant) expression = valueOfKey(script, `(?:const|let|var)\\s+${constant}`) ?? "";
  const [, property, argument] = FROM_ENVIRONMENT.exec(expression) ?? [];
  const variable = property ?? argument;
  if (expression.startsWith("`file:${")) return { variable, format: variable ? "path" : undefined };
  const rest = expression.replace(FROM_ENVIRONMENT, "");
  // A string that is passed to some other function need not be the database.
  const isWrittenOut = /^["'`]|(\|\||\?\?)\s*["'`]|\b(join|resolve)\(/.test(rest);
  return { variable, url: isWrittenOut ? literalPath(rest) : undefined };
}
