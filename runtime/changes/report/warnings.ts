import { aboutDatabase } from "../../protocol/databases.ts";
import { changesByDatabase, type DatabaseChange, type Diff, type TableChange } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import { grouped, plural } from "../../protocol/wording.ts";

const MIGRATION_PATH =
  /(^|\/)(migrations?|migrate|drizzle|alembic)\/|\.(sql|prisma)$|(^|[/.])schema(\.(ts|js|mjs|rb|py)$|\/)/i;

export interface WarningSources {
  diff: Diff;
  warnings?: Warning[] | undefined;
  /** Whether the files hold a migration. Left out, it is guessed from their paths. */
  hasMigration?: boolean | undefined;
}

/** What a reviewer should know before reading on: what was lost, what promote won't repeat, what was not compared. */
export function reviewWarnings({ diff, warnings = [], hasMigration }: WarningSources): Warning[] {
  // What only the other sandbox has was not lost in this one.
  if (diff.against) return [...(diff.warnings ?? []), ...warnings];
  const lost = changesByDatabase(diff).flatMap((database) =>
    lostRows(database).map((warning) => aboutDatabase(database.name, warning)),
  );
  const all = [...lost, ...missingMigration(diff, hasMigration), ...(diff.warnings ?? []), ...warnings];
  return [...new Map(all.map((warning) => [`${warning.code} ${warning.message}`, warning])).values()];
}

function lostRows({ tables, schema }: DatabaseChange): Warning[] {
  const dropped = new Set(schema.filter((item) => item.type === "table" && !item.after).map((item) => item.name));
  const describe = ({ name, deleted, inserted, rows_before, samples }: TableChange): string => {
    if (dropped.has(name)) return `Table ${name} was dropped with its ${plural(deleted, "row")}.`;
    const share = `${grouped(deleted)} of its ${plural(rows_before, "row")}`;
    const keyless = samples.some(({ key }) => Object.keys(key).length === 0);
    return keyless && inserted > 0
      ? `Table ${name} lost or changed ${share}: without a primary key, the two look alike.`
      : `Table ${name} lost ${share}.`;
  };
  // Alembic replaces its row with each migration.
  const isReplaced = ({ name, inserted }: TableChange): boolean => name === "alembic_version" && inserted > 0;
  return tables
    .filter((table) => table.deleted > 0 && !isReplaced(table))
    .map((table) => ({ code: "rows_lost", message: describe(table) }));
}

function missingMigration(diff: Diff, hasMigration: boolean | undefined): Warning[] {
  // The migration may have been written in one step, and run in another.
  if (diff.range) return [];
  if (changesByDatabase(diff).every(({ schema }) => schema.length === 0)) return [];
  if (hasMigration ?? diff.files.some((file) => file.status !== "deleted" && MIGRATION_PATH.test(file.path))) return [];
  const message = "The schema changed with no migration among the files, so merging them won't repeat the change.";
  return [{ code: "schema_without_migration", message }];
}
