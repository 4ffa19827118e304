import { basename } from "node:path";
import { databaseNameProblem } from "../../protocol/databases.ts";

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
