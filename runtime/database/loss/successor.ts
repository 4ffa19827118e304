// Which new table, if any, is a dropped table under another name. SQLite keeps no record of a rename, and a
// migration may also copy the rows to a new table, so the values decide.
import { cellOf } from "../rows/pair.ts";
import { type Column, findColumn, type Table } from "../schema.ts";
import { selectNumber } from "../sql.ts";
import { hasFewEdits } from "./edited-renames.ts";
import { columnsWithValues, isKey } from "./moved-rows.ts";
import { holdsAsMany } from "./moved-values.ts";
import { judgeTable, type TableVerdict } from "./table.ts";
import type { Versions } from "./versions.ts";

export interface Successor extends TableVerdict {
  /** Whether it only resembles the old table. That is enough to show a rename, and not to rule out a loss. */
  isUnproven?: boolean;
}

export function findSuccessor(versions: Versions, old: Table, created: Table[]): Successor | undefined {
  const { countRows } = versions;
  const likeness = (table: Table): number =>
    old.columns.filter(({ name }) => findColumn(table, name)).length / old.columns.length +
    Number(countRows(table) === countRows(old));
  const candidates = created
    .filter((table) => countRows(table) > 0)
    .sort((one, other) => likeness(other) - likeness(one));
  if (candidates.length === 0) return undefined;
  // Any two tables may have the ids 1, 2 and 3, so those are no evidence.
  const content = columnsWithValues(versions, old).filter((column) => !(old.keyIsRowid && isKey(old, column)));
  let partial: TableVerdict | undefined;
  const others: TableVerdict[] = [];
  for (const table of candidates) {
    const verdict = judgeTable(versions, old, table);
    if (!isSameTable(versions, verdict, content)) others.push(verdict);
    else if (verdict.losses.length === 0) return verdict;
    else partial ??= verdict;
  }
  if (partial) return partial;
  const edited = others.find((verdict) => hasFewEdits(versions, verdict, content));
  return edited && { ...edited, isUnproven: true };
}

function isSameTable(versions: Versions, { pairing, changed, losses }: TableVerdict, content: Column[]): boolean {
  const { old, now, link } = pairing;
  if (content.length === 0) return losses.length === 0 && now.columns.length === old.columns.length;
  const isIntact = (column: Column): boolean => {
    const namesake = findColumn(now, column.name);
    return (
      !changed.includes(column) && (!!link || !namesake || holdsAsMany({ versions, pairing, column }, now, namesake))
    );
  };
  const intact = content.filter(isIntact);
  const isRewritten = (column: Column): boolean => !intact.includes(column) && !!findColumn(now, column.name);
  if (intact.length === 0) return false;
  if (!content.some(isRewritten)) return losses.length === 0 || intact.length * 2 >= content.length;
  // Other values in a column of the same name may mean other rows altogether, unless some column tells the rows apart.
  return intact.length * 2 >= content.length && intact.some((column) => identifiesRows(versions, old, column));
}

function identifiesRows({ db, countRows }: Versions, table: Table, column: Column): boolean {
  const query = `SELECT count(DISTINCT ${cellOf("b", column)} COLLATE BINARY) FROM ${table.ref} AS b NOT INDEXED`;
  return countRows(table) > 1 && selectNumber(db, query) === countRows(table);
}
