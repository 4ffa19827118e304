// The problems in `databases` and `variables` that a schema can't see: bad names, and two settings
// that claim the same file or variable.

import { dirname, normalize } from "node:path";
import { databaseNameProblem, MAIN_DATABASE as MAIN } from "../../protocol/databases.ts";
import type { FieldError } from "../../protocol/errors.ts";
import { pointer } from "../../protocol/pointer.ts";
import { templateProblem } from "../../protocol/templates.ts";
import { type Config, type DatabaseConfig, RESERVED_VARIABLES, VARIABLE_NAME } from "./config.ts";
import { databaseKey } from "./database-names.ts";

type Named = DatabaseConfig & { name: string };

export function findConflicts(config: Config): FieldError[] {
  const others = Object.entries(config.databases).map(([name, database]) => ({ ...database, name }));
  const all = [{ ...config.database, name: MAIN }, ...others];
  return [
    ...others.flatMap((database, index) => databaseConflict(database, all.slice(0, index + 1)) ?? []),
    ...Object.entries(config.variables).flatMap(([name, template]) => {
      const message = variableProblem(name, all) ?? templateProblem(template);
      return message ? { path: pointer("variables", name), message } : [];
    }),
  ];
}

function databaseConflict(database: Named, earlier: Named[]): FieldError | undefined {
  const { name, path, variables } = database;
  const at = (message: string, ...keys: string[]): FieldError => ({
    path: pointer("databases", name, ...keys),
    message,
  });
  const nameProblem = databaseNameProblem(
    name,
    earlier.map((other) => other.name),
  );
  if (nameProblem) return at(`the name ${nameProblem}`);
  const twin = earlier.find((other) => normalize(other.path) === normalize(path));
  if (twin) return at(`is the file of the database ${twin.name} already`, "path");
  for (const other of earlier.filter((candidate) => !shareFolder(candidate, database))) {
    const shared = variables.find((variable) => other.variables.includes(variable));
    if (shared) return at(`${shared} leads to the database ${other.name} already`, "sandbox_path_env");
  }
}

/** One variable can then lead to both. */
export function shareFolder(one: DatabaseConfig, other: DatabaseConfig): boolean {
  const areFolders = one.format === "directory" && other.format === "directory";
  return areFolders && dirname(normalize(one.path)) === dirname(normalize(other.path));
}

function variableProblem(name: string, databases: Named[]): string | undefined {
  const reserved = [...RESERVED_VARIABLES, "SANDBOX_DB_PATH"];
  if (!VARIABLE_NAME.test(name) || reserved.includes(name)) {
    return `must be the name of a variable, and none of ${reserved.join(", ")}`;
  }
  const owner = databases.find(({ variables }) => variables.includes(name));
  if (!owner) return undefined;
  return `leads to a database already; to set it here, leave it out of ${databaseKey(owner.name)}.sandbox_path_env, which may be []`;
}
