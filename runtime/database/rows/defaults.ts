// Builds the SQL that tests whether a newly added column still holds its default value. A row for
// which it does is not counted as updated.
import type { Connection } from "../connection.ts";
import { isUnsupported } from "../errors.ts";
import type { Column } from "../schema.ts";
import { anyOf, literal, runOne, tokenize, unquote } from "../sql.ts";
import { sameValue } from "./values.ts";

const KEYWORD = /^(null|true|false|current_(time|date|timestamp))$/i;

/** After DEFAULT, a lone name is a string. */
export function defaultExpression({ defaultSql }: Column): string {
  const [token = "", ...more] = tokenize(defaultSql ?? "NULL");
  const isName = more.length === 0 && /^[^\d']/.test(token) && !KEYWORD.test(token);
  return `(${isName ? literal(unquote(token)) : (defaultSql ?? "NULL")}\n)`;
}

function succeeds(db: Connection, statements: string[]): boolean {
  try {
    for (const statement of statements) runOne(db, statement);
    return true;
  } catch (error) {
    if (isUnsupported(error)) return false;
    throw error;
  }
}

/**
 * Has SQLite evaluate the default in the temporary table `name`, and returns a function that builds
 * the SQL test for it. A default such as CURRENT_TIMESTAMP varies, so no value matches it.
 */
export function prepareDefault(db: Connection, column: Column, name: string): (value: string) => string {
  const table = `temp.${name}`;
  const expression = defaultExpression(column);
  db.run(`DROP TABLE IF EXISTS ${table}; CREATE TABLE ${table} (seed); INSERT INTO ${table} VALUES (0)`);
  // A row older than the column and a row inserted later can differ: TEXT DEFAULT 1.50 gives '1.50' and '1.5'.
  // A generated column stands for the insert, since it refuses an expression that is not deterministic.
  const ways = { older: `DEFAULT ${expression}`, later: `AS ${expression}` };
  const known = Object.entries(ways).filter(([way, definition]) =>
    succeeds(db, [`ALTER TABLE ${table} ADD ${way} ${column.affinity} ${definition}`, `SELECT ${way} FROM ${table}`]),
  );
  return (value) => anyOf(known.map(([way]) => sameValue(value, `(SELECT ${way} FROM ${table})`)));
}
