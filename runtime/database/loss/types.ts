// What a change did to the data that a database held, as plain data. The rules are in docs/promote-checks.md.
import type { Code } from "../../protocol/codes/catalog.ts";
import type { Rename } from "../../protocol/diff.ts";

/** The kinds of loss. An uncertain one may well be intended, or lose little, so it only gives a warning. */
export const IS_CERTAIN = {
  table_dropped: true,
  rows_deleted: true,
  rows_renumbered: true,
  column_dropped: true,
  column_emptied: true,
  column_collapsed: true,
  values_cleared: false,
  values_overwritten: false,
  values_shifted: false,
  rows_moved: false,
  not_compared: false,
} as const;

export interface Loss {
  kind: keyof typeof IS_CERTAIN;
  /** Names are those from before the change. */
  table: string;
  column?: string;
  /** Of rows, or of the column's values. */
  count: number;
  /** A clause without a full stop. */
  message: string;
}

const WARNING_CODES: Partial<Record<string, Code>> = {
  values_cleared: "values_cleared",
  values_overwritten: "values_overwritten",
  values_shifted: "values_overwritten",
  rows_moved: "rows_moved",
  not_compared: "table_not_compared",
};

export const lossCode = (kind: string): Code => WARNING_CODES[kind] ?? "data_loss";

export type { Rename };

export interface Verdict {
  losses: Loss[];
  /** Only those that the values show: an empty table or column has none. */
  renames: Rename[];
}

export interface LossScope {
  isBookkeeping(table: string): boolean;
  /** False only if the table's rows are known not to have been written. Its definition may still have changed. */
  mayHaveChanged(table: string): boolean;
}
