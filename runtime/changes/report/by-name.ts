// A diff's schema changes and tables under the names by which several sandboxes are lined up, for the
// terminal and the browser alike. The names are not yet escaped.
import { qualified } from "../../protocol/databases.ts";
import { changesByDatabase, type Diff } from "../../protocol/diff.ts";
import { type ReviewedSchemaChange, type ReviewedTable, reviewDatabases } from "../review.ts";

type DatabaseLoss = NonNullable<Diff["losses"]>[number] & { database: string };

/** The losses in all databases. If `isJudged` is false, there may be others. */
export function lossesOf(diff: Diff | null): { losses: DatabaseLoss[]; isJudged: boolean } {
  const databases = diff ? changesByDatabase(diff) : [];
  return {
    losses: databases.flatMap(({ name, losses = [] }) => losses.map((loss) => ({ database: name, ...loss }))),
    isJudged: diff !== null && databases.every(({ losses }) => losses),
  };
}

export function schemaByName(diff: Diff): [name: string, change: string][] {
  return reviewDatabases(diff).flatMap((database) =>
    database.schema.map((item): [string, string] => [
      `${item.type} ${qualified(database.name, item.old_name ?? item.name)}`,
      describeChange(item),
    ]),
  );
}

function describeChange(item: ReviewedSchemaChange): string {
  const columns = (item.renamed_columns ?? []).map(({ from, to }) => `column ${from} renamed to ${to}`);
  if (item.old_name !== undefined) return [`renamed to ${item.name}`, ...columns].join(", ");
  return [...(item.is_only_renamed ? [] : [item.change]), ...columns].join(", ");
}

export function rowsByName(diff: Diff): [name: string, table: ReviewedTable & { database: string }][] {
  return reviewDatabases(diff).flatMap((database) =>
    database.tables.map((table): [string, ReviewedTable & { database: string }] => [
      qualified(database.name, table.name),
      { ...table, database: database.name },
    ]),
  );
}

export function differenceLabel({
  kind,
  database,
  name,
}: {
  kind: string;
  database: string | null;
  name: string;
}): string {
  if (kind === "file") return name;
  if (kind === "schema") return name.replace(/(?<= ).*/s, (object) => qualified(database ?? undefined, object));
  return `${kind === "rows" ? "rows of" : "data file"} ${qualified(database ?? undefined, name)}`;
}
