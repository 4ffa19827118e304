// Finds the columns that hold random values or timestamps: those that differ between two runs of
// the same migrations on the same database.
import type { Connection } from "../../../database/connection.ts";
import { diffDatabases } from "../../../database/diff.ts";
import { attachImmutable } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { readObjects, readTable, type Table, tablesByName } from "../../../database/schema.ts";
import { fold, quote, selectNumber } from "../../../database/sql.ts";

/** Folded column names, by folded table name. */
export type VaryingColumns = Map<string, Set<string>>;

export function findVaryingColumns(firstRun: string, secondRun: string | undefined): VaryingColumns {
  const varying: VaryingColumns = new Map();
  if (secondRun === undefined) return varying;
  const differing = diffDatabases(firstRun, secondRun, { samples: 0 }).tables;
  if (differing.length === 0) return varying;
  readImmutable(firstRun, ({ db }) => {
    attachImmutable(db, secondRun, "second");
    const objects = tablesByName(readObjects(db));
    for (const { name } of differing) {
      const object = objects.get(fold(name));
      if (object) varying.set(fold(name), varyingIn(db, readTable(db, object)));
    }
  });
  return varying;
}

function varyingIn(db: Connection, table: Table): Set<string> {
  const differ = (names: string[]): boolean => {
    const cells = names.map((name) => `${quote(name)} COLLATE BINARY`);
    const rows = (schema: string): string =>
      `SELECT ${cells}, count(*) FROM ${schema}.${quote(table.name)} GROUP BY ${cells}`;
    return selectNumber(db, `SELECT EXISTS (${rows("main")} EXCEPT ${rows("second")})`) > 0;
  };
  // Pairing a value with its row's key also catches the same values in another order.
  const key = table.key.map(({ name }) => name).filter((name) => !differ([name]));
  return new Set(table.columns.filter(({ name }) => differ([...key, name])).map(({ name }) => fold(name)));
}
