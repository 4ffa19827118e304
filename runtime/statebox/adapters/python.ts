// What Python's migration tools have in common.
import { join } from "node:path";
import type { UrlFormat } from "../../protocol/request.ts";
import { isFile, leadingExpression, readText, withoutComments } from "./tool-config.ts";

export const MODEL_FILES = ["**/models.py", "**/models/**/*.py"];

/** Without comments and docstrings, which often hold examples of the very settings that are sought. */
export function readPython(...parts: string[]): string {
  return withoutComments(readText(...parts), /#.*/).replace(/"""[\s\S]*?"""|'''[\s\S]*?'''/g, '""');
}

/** The expression that `code` first assigns to `name`. */
export function assigned(code: string, name: string): string | undefined {
  const start = new RegExp(`^[ \\t]*${name}\\s*(?::[^=\\n]+)?=\\s*`, "m").exec(code);
  return start ? leadingExpression(code.slice(start.index + start[0].length)) : undefined;
}

export function findVirtualEnvironment(root: string): string | undefined {
  return [".venv", "venv", "env", ".env"].find((folder) => isFile(join(root, folder, "pyvenv.cfg")));
}

/** os.environ["NAME"], os.getenv("NAME"), and the env("NAME") and config("NAME") of helper packages. */
export const FROM_ENVIRONMENT =
  /\b(?:environ(?:\.get)?|getenv|env(?:\.\w+)?|config)\s*[[(]\s*(?:env\s*=\s*)?["']([A-Z_][A-Z\d_]*)["']/;

/** What a variable of this name is likely to hold. */
export const formatByName = (variable: string): UrlFormat => (/UR[LI]|DSN/.test(variable) ? "sqlite-url" : "path");

/** Compiled files that git does not ignore would be promoted with the code, so a sandbox then writes none. */
export function pythonVariables(root: string): Record<string, string> {
  const ignoresCompiled = /__pycache__|\*\.py[c[]/.test(readText(root, ".gitignore"));
  return ignoresCompiled ? {} : { PYTHONDONTWRITEBYTECODE: "1" };
}
