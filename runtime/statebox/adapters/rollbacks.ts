// Tells the files that undo a migration from those that make one, by the names that tools give them.
import { basename } from "node:path";
import { numberOf } from "./order.ts";

const WORD = "(?:down|downgrade|rollback|undo|revert)";
/** down.sql, 1_a.down.sql, 1_a.rollback.sql, 1.undo.a.sql, down/1_a.sql, and Flyway's U1__a.sql. */
const CERTAIN = [new RegExp(`(^|[./])${WORD}(\\.|s?/)`, "i"), /(^|\/)U\d[\d._]*__[^/]*$/];
/** 1_a_down.sql or rollback-1.sql, but also 7_add_thumbs_down.sql. */
const POSSIBLE = new RegExp(`(^|[-_. ])${WORD}(?=[-_. ])`, "i");
const FORWARD = /\.(up|do)\./i;

/** What a migration and its rollback have in common: the number, or else the rest of the name. */
function subject(path: string): string {
  const name = basename(path).replace(POSSIBLE, "");
  const words = name.toLowerCase().split(/[-_. ]/);
  return numberOf(name) ?? words.filter((word) => word && word !== "up").join(" ");
}

/** A name that may be either counts as a rollback only if a neighbour is the migration that it undoes. */
export function isRollback(path: string, neighbours: string[]): boolean {
  if (CERTAIN.some((pattern) => pattern.test(path))) return true;
  if (!POSSIBLE.test(basename(path)) || FORWARD.test(path)) return false;
  const undoes = (other: string): boolean => {
    const isForward = !POSSIBLE.test(basename(other)) || /[-_.]up\.\w+$/i.test(other);
    // 7_thumbs_down.sql is the forward half of 7_thumbs_down_rollback.sql.
    const isShorter = basename(path).startsWith(basename(other).replace(/\.\w+$/, "_"));
    return other !== path && (isForward || isShorter) && subject(other) === subject(path);
  };
  return !/[-_]up\.\w+$/i.test(path) && neighbours.some(undoes);
}
