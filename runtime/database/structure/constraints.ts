// The parts of a table's constraints that no pragma shows, read from its SQL: conflict clauses, deferral and collation.
// A clause that only spells out what SQLite does anyway counts as absent.
import { fold, unquote } from "../sql.ts";
import { outerWords, splitList } from "./tokens.ts";

/** The clause that begins at `at` or, after a list of columns and a sort order, soon after. */
function conflictClause(words: string[], at: number): string[] {
  const [on, conflict, action] = words.slice(at).filter((word) => !["", "key", "asc", "desc"].includes(word));
  return on === "on" && conflict === "conflict" && action !== "abort" ? [`on conflict ${action}`] : [];
}

/** `definition` is the tokens of one column. */
export function notNullConflict(definition: string[]): string[] {
  const words = outerWords(definition);
  const at = words.findLastIndex((word, index) => word === "null" && words[index - 1] === "not");
  return at < 0 ? [] : conflictClause(words, at + 1);
}

export function collationOf(definition: string[]): string[] {
  const at = outerWords(definition).lastIndexOf("collate");
  return at < 0 ? [] : collateClause(unquote(definition[at + 1] ?? ""));
}

export const collateClause = (name: string): string[] => (fold(name) === "binary" ? [] : [`collate ${fold(name)}`]);

/**
 * Gives the conflict clause of the primary key or unique constraint on some columns.
 * `parts` are those of the table's SQL, of which the first `columnCount` define columns.
 */
export function keyConflicts(parts: string[][], columnCount: number): (columns: string[]) => string[] {
  const found = parts.flatMap((part, index) => {
    const words = outerWords(part);
    return words.flatMap((word, at) => {
      if (word !== "primary" && word !== "unique") return [];
      const keyParts = index < columnCount ? [part] : splitList(part.slice(at)).parts;
      const columns = keyParts.map(([name = ""]) => fold(unquote(name))).join("\0");
      return conflictClause(words, at + 1).map((clause) => ({ columns, clause }));
    });
  });
  return (columns) => {
    const clauses = found.filter((one) => one.columns === fold(columns.join("\0"))).map(({ clause }) => clause);
    return [...new Set(clauses)].sort();
  };
}

/** Whether each foreign key is deferred, by its id in `PRAGMA foreign_key_list`, which counts from the last one. */
export function deferredKeys(tokens: string[]): boolean[] {
  const words = tokens.map(fold);
  const deferred: boolean[] = [];
  for (const [at, word] of words.entries()) {
    if (word === "references") deferred.unshift(false);
    if (word === "deferrable" && deferred.length > 0) {
      deferred[0] = words[at - 1] !== "not" && words[at + 1] === "initially" && words[at + 2] === "deferred";
    }
  }
  return deferred;
}
