// Wording that the terminal and the page share.
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import { type Changes, changesByDatabase, type Diff, type FileChange, type TableChange } from "../../protocol/diff.ts";
import { someOf } from "../../protocol/wording.ts";

/**
 * Control characters, line separators, direction overrides and zero-width characters. Joiners are
 * kept, because some writing systems need them.
 */
const HIDDEN = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\u200b\u2060-\u2064\ufeff]/gu;
const NAMED: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/**
 * Escapes each character that a terminal or a browser would act on or hide. The result is one line.
 */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return NAMED[character] ?? (hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`);
  });
}

/** The same for a line of code, whose tabs are indentation. */
export function visibleCode(line: string): string {
  return line.split("\t").map(visible).join("\t");
}

/** These lay out a list on lines of their own, and have escaped the names in it. */
const LAID_OUT = ["database_not_configured", "data_folder_changed"];

/** A warning's lines, not yet escaped. In most warnings, a line break can only come from a user's text. */
export function warningLines({ code, message }: { code: string; message: string }): string[] {
  return LAID_OUT.includes(code) ? message.split("\n") : [message];
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** For plain text. A terminal may swap right-to-left names around an arrow, but not around a Latin word. */
export function renameLabel(from: string | undefined, to: string): string {
  if (from === undefined) return to;
  return RIGHT_TO_LEFT.test(from + to) ? `${from} to ${to}` : `${from} → ${to}`;
}

export function fileLabel({ path, old_path }: FileChange): string {
  return renameLabel(old_path, path);
}

export function followersNote({ followers }: { followers?: string[] }): string | undefined {
  return followers && `also in ${someOf(followers)}`;
}

export const NOT_COMPARED_NOTE =
  "The database was not compared, so anything in it may have changed. A warning says why.";

export function notComparedLabel(database: string): string {
  return database === MAIN_DATABASE ? "database not compared" : `database ${database} not compared`;
}

export function changedRows({
  inserted,
  updated,
  deleted,
}: Pick<TableChange, "inserted" | "updated" | "deleted">): number {
  return inserted + updated + deleted;
}

export function isEmpty(changes: Changes): boolean {
  const databases = changesByDatabase(changes);
  return changes.files.length === 0 && databases.every(({ schema, tables }) => schema.length + tables.length === 0);
}

/** For an empty diff. */
export function noChangesNote(diff: Diff): string {
  const isPartial = diff.warnings?.length || changesByDatabase(diff).some(({ compared }) => compared === false);
  return isPartial ? "No changes in what could be compared." : "No changes.";
}

/** A section's title names its database only where there are several. */
export function sectionTitle(title: "Schema" | "Rows", database: string, { databases }: Changes): string {
  return databases ? `${title} of ${database}` : title;
}

/**
 * Hides the CRs if every line ends in CRLF, where they would only be noise. Mixed line endings are
 * shown.
 */
export function withoutUniformCr(lines: string[]): string[] {
  const uniform = lines.every((line, at) => /^[@\\]|\r$/.test(line) || lines[at + 1]?.startsWith("\\"));
  return uniform ? lines.map((line) => line.replace(/\r$/, "")) : lines;
}
