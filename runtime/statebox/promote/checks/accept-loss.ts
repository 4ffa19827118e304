// How `--accept-loss` names a loss: TABLE for rows, TABLE.COLUMN for a column's values. A name with a dot or a double
// quote in it is quoted as in SQL, so that `"a.b"` is a table and `a.b` a column. In another database than the
// main one, it starts with that database's name and a colon.

import { fold, quote, unquote } from "../../../database/sql.ts";
import { qualified } from "../table-names.ts";

export interface Place {
  database?: string | undefined;
  table?: string | undefined;
  column?: string | undefined;
}

const PART = /"(?:[^"]|"")*"|[^".]+/.source;
const NAME = new RegExp(`^(${PART})(?:\\.(${PART}))?$`);

const partsOf = ({ table, column }: Place): string[] => [table, column].filter((part) => part !== undefined);

export function nameOfLoss(place: Place): string {
  const parts = partsOf(place).map((part) => (/^[^".]+$/.test(part) ? part : quote(part)));
  return qualified(place.database, parts.join("."));
}

/** The places that `typed` names. Quotes may be left out where only one place can be meant. */
export function findNamed<Named extends Place>(typed: string, places: Named[]): Named[] {
  const database = places.find((place) => place.database && typed.startsWith(`${place.database}:`))?.database;
  const inDatabase = places.filter((place) => place.database === database);
  return findInDatabase(database ? typed.slice(database.length + 1) : typed, database, inDatabase);
}

function findInDatabase<Named extends Place>(typed: string, database: string | undefined, places: Named[]): Named[] {
  const [, table, column] = NAME.exec(typed)?.map((part) => (part?.startsWith('"') ? unquote(part) : part)) ?? [];
  const exact = places.filter((place) => fold(nameOfLoss(place)) === fold(nameOfLoss({ database, table, column })));
  if (exact.length > 0) return exact;
  const unquoted = places.filter((place) => fold(partsOf(place).join(".")) === fold(typed));
  return unquoted.length === 1 ? unquoted : [];
}
