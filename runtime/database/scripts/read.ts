// Reads a migration file as a list of statements. Many tools keep a migration and its rollback in
// one file, each under a comment that marks it. Only the migration, the "up" half, is read.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TasukuError } from "../../protocol/errors.ts";
import { decodeText } from "../../protocol/text.ts";
import { type Statement, splitStatements } from "./split.ts";

/** goose, sql-migrate, dbmate and Play, in this order. */
const TOOL_MARKER = /^(?:--+|#\s*-+)\s*(?:\+goose\s+|\+migrate\s+|migrate:\s*|!)(up|down)s?\b/i;
/** MyBatis and tern mark only where the rollback starts. */
const DOWN_MARKER = /^--\s*\/\/\s*@UNDO\b|^-+ create above \/ drop below -+/i;
/** "-- Down" or "-- Down Migration". Inside a statement this is an ordinary comment, as on a column. */
const PLAIN_MARKER = /^--[-=\s]*(up|down)(?: migration)?[-=:\s]*$/i;
/** Strings, quoted names and block comments are matched whole, so that no marker is seen inside one. */
const PIECE = /(?:--|(?<![^\r\n])#)[^\r\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|\w+|\S/g;
const MAY_HAVE_MARKER = /(?:--|#)[^\r\n]{0,80}?(?:down|undo|drop below|envsub)/i;

function directionOf(comment: string, isBetweenStatements: boolean): string | undefined {
  if (DOWN_MARKER.test(comment)) return "down";
  const marker = TOOL_MARKER.exec(comment) ?? (isBetweenStatements ? PLAIN_MARKER.exec(comment) : null);
  return marker?.[1]?.toLowerCase();
}

/** The script without its rollback. Every line break stays, so that line numbers are the file's. */
function upHalf(script: string, file: string): string {
  if (!MAY_HAVE_MARKER.test(script)) return script;
  const sections = [{ direction: "up", start: 0 }];
  let [isBetweenStatements, previousEnd] = [true, 0];
  for (const { 0: piece, index } of script.matchAll(PIECE)) {
    const startsLine = previousEnd === 0 || /[\r\n]/.test(script.slice(previousEnd, index));
    previousEnd = index + piece.length;
    if (!/^(--|#|\/\*)/.test(piece)) isBetweenStatements = piece === ";";
    else if (startsLine) {
      if (/^--\s*\+goose\s+envsub\s+on\b/i.test(piece) && sections.at(-1)?.direction === "up") {
        const message = `${file} asks goose to fill in environment variables, which statebox does not do.`;
        throw new TasukuError("migration_failed", message, { hint: "Set migrations.apply to run goose itself." });
      }
      const direction = directionOf(piece, isBetweenStatements);
      if (direction) sections.push({ direction, start: index });
      if (direction) isBetweenStatements = true;
    }
  }
  const texts = sections.map(({ direction, start }, at) => {
    const text = script.slice(start, sections[at + 1]?.start);
    // The semicolon ends a last statement of the up half that has none.
    return direction === "up" ? text : `;${text.replace(/[^\r\n]+/g, "")}`;
  });
  return texts.join("");
}

export function readStatements(folder: string, file: string): Statement[] {
  return statementsOf(decodeText(readFileSync(join(folder, file)), file), file);
}

export function statementsOf(script: string, file: string): Statement[] {
  return splitStatements(upHalf(script, file), file);
}

/** Whether everything in the file is under a down marker, so that running it does nothing. */
export function holdsOnlyRollback(folder: string, file: string): boolean {
  try {
    const script = decodeText(readFileSync(join(folder, file)), file);
    const up = upHalf(script, file);
    return up !== script && splitStatements(up, file).length === 0 && splitStatements(script, file).length > 0;
  } catch {
    // Running a file that can't be read says what is wrong with it.
    return false;
  }
}
