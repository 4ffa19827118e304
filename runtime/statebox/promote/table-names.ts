import { MAIN } from "../databases.ts";
import type { RowChoice, TableCounts } from "../ledger/records.ts";
import type { Project } from "../project.ts";

export { qualified } from "../../protocol/databases.ts";

/** Marks counts as those of another database than the main one. */
export function countsIn(database: string, tables: TableCounts[]): TableCounts[] {
  return database === MAIN ? tables : tables.map((table) => ({ ...table, database }));
}

/** The part of `--tables` that is about one database. Null for all its tables. */
export function chosenTables({ config }: Project, { tables }: RowChoice, database: string): string[] | null {
  const names = Object.keys(config.databases);
  const split = (typed: string): [string, string] => {
    const other = names.find((name) => typed.startsWith(`${name}:`));
    return other === undefined ? [MAIN, typed] : [other, typed.slice(other.length + 1)];
  };
  if (tables === null) return null;
  return tables.map(split).flatMap(([name, table]) => (name === database ? table : []));
}
