// Reading a database's location out of a setting's value.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { SQLITE_SCHEME } from "../dotenv.ts";
import { SQLITE_NAME } from "./project-files.ts";

/** The file that a variable's value names, if it looks like a SQLite database. */
export function pathInValue(value: string): string | undefined {
  const [prefix = "", scheme, slashes = ""] = SQLITE_SCHEME.exec(value) ?? /^(file:)(\/*)/i.exec(value) ?? [];
  const rest = value.slice(prefix.length).replace(/\?.*$/s, "");
  if (/^[a-z][\w+.-]*:|^:|\$/i.test(rest)) return undefined;
  if (scheme === undefined) return SQLITE_NAME.test(rest) ? rest : undefined;
  // After sqlite:/// SQLAlchemy reads a relative path, and other drivers an absolute one.
  const isThere = existsSync(`/${rest}`) || (/^[^.][^/]*\/[^/]+\//.test(rest) && existsSync(dirname(`/${rest}`)));
  const isRelative = [0, 2].includes(slashes.length) || (slashes.length === 3 && !/^file/i.test(scheme) && !isThere);
  return rest && !isRelative ? `/${rest}` : rest || undefined;
}
