import { basename } from "node:path";
import { databaseNameProblem, MAIN_DATABASE } from "../../protocol/databases.ts";

/** The key in statebox.yml that describes a database. */
export const databaseKey = (name: string): string => (name === MAIN_DATABASE ? "database" : `databases.${name}`);

/** A name under `databases` for the file at `path`. */
export function suggestName(path: string, taken: string[]): string {
  const words = basename(path)
    .replace(/\.[^.]*$/, "")
    .replace(/[^\w-]+/g, "_");
  const stem = words.replace(/^[^A-Za-z]+/, "").slice(0, 28) || "other";
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}${number}`;
    if (!taken.includes(name) && !databaseNameProblem(name, taken)) return name;
  }
}
