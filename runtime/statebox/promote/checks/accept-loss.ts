// How `--accept-loss` names a loss: TABLE for rows, TABLE.COLUMN for a column's values. A name with a dot or a double
// quote in it is quoted as in SQL, so that `"a.b"` is a table and `a.b` a column.
import { fold, quote, unquote } from "../../../database/sql.ts";

export interface Place {
  table?: string | undefined;
  column?: string | undefined;
}

const PART = /"(?:[^"]|"")*"|[^".]+/.source;
const NAME = new RegExp(`^(${PART})(?:\\.(${PART}))?$`);

const partsOf = ({ table, column }: Place): string[] => [table, column].filter((part) => part !== undefined);

export function nameOfLoss(place: Place): string {
  return partsOf(place)
    .map((part) => (/^[^".]+$/.test(part) ? part : quote(part)))
    .join(".");
}

/** The places that `typed` names. Quotes may be left out where only one place can be meant. */
export function findNamed<Named extends Place>(typed: string, places: Named[]): Named[] {
  const [, table, column] = NAME.exec(typed)?.map((part) => (part?.startsWith('"') ? unquote(part) : part)) ?? [];
  const exact = places.filter((place) => fold(nameOfLoss(place)) === fold(nameOfLoss({ table, column })));
  if (exact.length > 0) return exact;
  const unquoted = places.filter((place) => fold(partsOf(place).join(".")) === fold(typed));
  return unquoted.length === 1 ? unquoted : [];
}
