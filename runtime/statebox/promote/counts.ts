// Counts of changed rows, as promote and undo report them.

import { grouped } from "../../protocol/wording.ts";
import type { RowCounts, TableCounts } from "../ledger/records.ts";
import { qualified } from "./table-names.ts";

export const OPERATIONS = ["inserted", "updated", "deleted"] as const;

export const totalRows = (tables: RowCounts[]): number =>
  tables.reduce((sum, { inserted, updated, deleted }) => sum + inserted + updated + deleted, 0);

/** Such as "users: 1 inserted, 2 deleted". */
export function describeCounts(table: TableCounts): string {
  const operations = OPERATIONS.filter((operation) => table[operation] > 0);
  const counts = operations.map((operation) => `${grouped(table[operation])} ${operation}`);
  return `${qualified(table.database, table.name)}: ${counts.join(", ") || "changed"}`;
}

/** One entry for each table. */
export function sumByTable(tables: TableCounts[]): TableCounts[] {
  return [...Map.groupBy(tables, ({ name }) => name)].map(([name, parts]) => {
    const sum = (operation: keyof RowCounts): number => parts.reduce((total, part) => total + part[operation], 0);
    return { name, inserted: sum("inserted"), updated: sum("updated"), deleted: sum("deleted") };
  });
}
