import { diffArrays } from "diff/lib/diff/array.js";
import type { SchemaChange } from "../../protocol/diff.ts";

const TOKEN = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*.*?(?:\*\/|$)|\s+|\w+|./gs;
const MAX_EDITS = 500;

/** A schema change as the lines of a patch, each starting with a space, `-` or `+`. */
export function schemaLines({ type, before, after }: SchemaChange): string[] {
  const split = (sql: string | null): string[] => sql?.split(/\r?\n/) ?? [];
  if (type === "table") {
    const lines = compare(split(before && oneColumnPerLine(before)), split(after && oneColumnPerLine(after)));
    if (lines.some((line) => !line.startsWith(" "))) return lines;
  }
  return compare(split(before), split(after));
}

function compare(before: string[], after: string[]): string[] {
  // Adding a last column puts a comma after the previous one. Don't show that as a change.
  const comparator = (a: string, b: string): boolean => a === b || `${a},` === b || a === `${b},`;
  const parts = diffArrays(before, after, { comparator, maxEditLength: MAX_EDITS }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return parts.flatMap(({ value, added, removed }) => value.map((line) => (added ? "+" : removed ? "-" : " ") + line));
}

/**
 * SQLite keeps a table's text as typed and splices added columns into its last line, which hides
 * what changed.
 */
function oneColumnPerLine(sql: string): string {
  const lines: string[] = [];
  let line = "";
  let depth = 0;
  const endLine = (): void => {
    if (line.trim()) lines.push((depth > 0 ? "  " : "") + line.trim());
    line = "";
  };
  for (const [token] of sql.matchAll(TOKEN)) {
    if (token === ")" && depth === 1) endLine();
    if (token === "," && depth === 1) {
      // ADD COLUMN puts its comma after whatever space or comment stood before the closing bracket.
      line = line.trimEnd();
      if (line === "" && lines.length > 0) continue;
    }
    line += token.trim() ? token : " ";
    if ((token === "(" && depth === 0) || (token === "," && depth === 1) || token.startsWith("--")) endLine();
    if (token === "(") depth++;
    if (token === ")") depth--;
  }
  endLine();
  return lines.join("\n");
}
