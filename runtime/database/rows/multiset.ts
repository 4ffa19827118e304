// Rows with no key to match them by: equal rows cancel out, and what remains was inserted or deleted.
import type { RowSample } from "../../protocol/diff.ts";
import { type Column, findColumn } from "../schema.ts";
import { joinTerms, selectEach, selectNumber } from "../sql.ts";
import { hasWholeKey, wholeRowSample } from "./keyed.ts";
import { type Alias, cellOf, keyOf, type Pair, type Run, sameRow, type Window } from "./pair.ts";
import { encodeCells, exactType, toRow } from "./values.ts";

/** With `nullKeysOnly`, compares just the rows that have a NULL in their primary key, which SQLite allows. */
export function compareAsMultiset(pair: Pair, { nullKeysOnly }: { nullKeysOnly: boolean }): Run[] {
  const { db, compared } = pair;
  const values = [...compared.map((_, at) => `v${at}`), "types"].join(", ");
  db.run("DROP TABLE IF EXISTS temp.net");
  // SQLite sorts in temporary files, so memory stays bounded.
  db.run(
    `CREATE TABLE temp.net AS
     SELECT ${values}, sum(weight) AS weight, max(only_a) AS only_a, max(only_b) AS only_b
     FROM (${selectSide(pair, "a", nullKeysOnly)} UNION ALL ${selectSide(pair, "b", nullKeysOnly)})
     GROUP BY ${values} HAVING sum(weight) <> 0 ORDER BY ${values}`,
  );
  const inserted = selectNumber(db, "SELECT sum(weight) FROM temp.net WHERE weight > 0");
  const deleted = selectNumber(db, "SELECT -sum(weight) FROM temp.net WHERE weight < 0");
  return [
    { op: "insert", count: inserted, read: (window) => sampleSide(pair, "a", nullKeysOnly, window) },
    { op: "delete", count: deleted, read: (window) => sampleSide(pair, "b", nullKeysOnly, window) },
  ];
}

function ownColumns({ before, after }: Pair, alias: Alias): Column[] {
  const [table, other] = alias === "a" ? [after, before] : [before, after];
  return table.columns.filter(({ name }) => !findColumn(other, name));
}

function selectSide(pair: Pair, alias: Alias, nullKeysOnly: boolean): string {
  const { before, after, compared, scope } = pair;
  const cells = compared.map(({ column, old, same }) => {
    const value = cellOf(alias, column);
    if (old) return { value: `+${value}`, type: exactType(value) };
    if (alias === "b") return { value: "NULL", type: "'default'" };
    const unlessDefault = (marker: string, otherwise: string): string =>
      `CASE WHEN ${same} THEN ${marker} ELSE ${otherwise} END`;
    return { value: unlessDefault("NULL", value), type: unlessDefault("'default'", exactType(value)) };
  });
  const own = encodeCells(ownColumns(pair, alias).map((column) => cellOf(alias, column)));
  const conditions = [nullKeysOnly ? `NOT ${hasWholeKey(alias === "a" ? after : before, alias)}` : "1"];
  if (before.rowid && after.rowid) {
    // Most rows are still at their rowid, and cancel out here without being sorted.
    const other = alias === "a" ? `${before.ref} AS b` : `${after.ref} AS a`;
    conditions.push(
      `NOT EXISTS (SELECT 1 FROM ${other} WHERE a.${after.rowid} = b.${before.rowid} AND ${sameRow(pair)})`,
    );
  }
  const outputs = [
    ...cells.map(({ value }, at) => `${value} COLLATE BINARY AS v${at}`),
    `${joinTerms(
      cells.map(({ type }) => `substr(${type}, 1, 1)`),
      "||",
      "''",
    )} COLLATE BINARY AS types`,
    alias === "a" ? `1 AS weight, ${own} AS only_a, NULL AS only_b` : `-1 AS weight, NULL AS only_a, ${own} AS only_b`,
  ];
  return `SELECT ${outputs.join(", ")} FROM ${scope[alias].from} WHERE ${conditions.join(" AND ")}`;
}

function* sampleSide(pair: Pair, alias: Alias, keyed: boolean, { offset, limit }: Window): Iterable<RowSample> {
  const { db, compared, encoding } = pair;
  const table = alias === "a" ? pair.after : pair.before;
  const shared = compared.flatMap(({ column, old }, at) => (old ? [{ column: alias === "a" ? column : old, at }] : []));
  const columns = [...shared.map(({ column }) => column), ...ownColumns(pair, alias)];
  const groups = selectEach<{ cells: string; copies: number; earlier: number }>(
    db,
    `SELECT ${encodeCells(shared.map(({ at }) => `v${at}`))} || only_${alias} AS cells, copies, earlier
     FROM (SELECT rowid AS id, abs(weight) AS copies, sum(abs(weight)) OVER (ORDER BY rowid ROWS UNBOUNDED PRECEDING) - abs(weight) AS earlier
           FROM temp.net WHERE weight ${alias === "a" ? ">" : "<"} 0 ORDER BY rowid LIMIT ${offset + limit})
     CROSS JOIN temp.net ON net.rowid = id WHERE earlier + copies > ${offset}`,
  );
  for (const { cells, copies, earlier } of groups) {
    if (earlier >= offset + limit) return;
    const values = toRow(cells, columns, encoding);
    const row = Object.fromEntries(table.columns.map(({ name }) => [name, values[name] ?? null]));
    for (let at = Math.max(earlier, offset); at < Math.min(earlier + copies, offset + limit); at++) {
      yield wholeRowSample(alias, keyed ? keyOf(table, row) : {}, row);
    }
  }
}
