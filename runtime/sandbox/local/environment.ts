// The variables that lead an application to a database other than the real one.
import { realDatabasePath } from "../../database/fingerprint.ts";
import { withoutRepositoryVariables } from "../../git/run.ts";
import { readDotenvFiles } from "../config/dotenv.ts";
import { databaseLocation } from "../variables.ts";
import type { Project } from "./project.ts";

const queryOf = (value = ""): string => /\?[^/]*=.*$|\?\w+$/s.exec(value)?.[0] ?? "";

export function databaseVariables({ config, root }: Project, database: string): Record<string, string> {
  const dotenv = readDotenvFiles(root);
  const location = (name: string): string =>
    databaseLocation(database, config.database.format, queryOf(process.env[name] ?? dotenv.get(name)));
  return {
    ...Object.fromEntries(config.database.variables.map((name) => [name, location(name)])),
    SANDBOX_DB_PATH: database,
  };
}

/** Gives a variable's new value: the configured ones lead to `to`, as does any other that holds the path `from`. */
export function redirection({ config }: Project, from: string, to: string): (name: string, value: string) => string {
  const spellings = [from, realDatabasePath(from)].flatMap((path) => [path, encodeURI(path)]);
  const pattern = new RegExp(`(?<![\\w.-])(?:${spellings.map(RegExp.escape).join("|")})(?![\\w./-])`, "g");
  return (name, value) => {
    if (name === "SANDBOX_DB_PATH") return to;
    if (!config.database.variables.includes(name)) return value.replace(pattern, () => to);
    return databaseLocation(to, config.database.format, queryOf(value));
  };
}

/** The user's environment for a command that must reach only the database of `variables`. */
export function commandEnvironment(project: Project, variables: Record<string, string>): Record<string, string> {
  const redirect = redirection(project, project.database, variables.SANDBOX_DB_PATH ?? project.database);
  const inherited = Object.entries(withoutRepositoryVariables(process.env));
  return { ...Object.fromEntries(inherited.map(([name, value]) => [name, redirect(name, value)])), ...variables };
}
