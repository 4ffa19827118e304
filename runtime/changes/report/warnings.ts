// The warnings at the head of a review, for the terminal and the page alike.
import { bookkeepingTest } from "../../database/bookkeeping.ts";
import { lossCode } from "../../database/loss/types.ts";
import { aboutDatabase } from "../../protocol/databases.ts";
import { changesByDatabase, type DatabaseChange, type Diff, type Loss } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import { grouped, plural } from "../../protocol/wording.ts";
import { unmigratedWarnings } from "../unmigrated.ts";
import { indexPatch } from "./patch.ts";

const IN_MIGRATIONS_FOLDER =
  /(^|\/)(migrations?|migrate|drizzle|alembic)\/.*\.([cm]?[jt]s|py|rb|go|rs|php|java|kt|cs|exs|xml)$/i;
const SCHEMA_FILE = /\.(sql|prisma)$|(^|[/.])schema(\.(ts|js|mjs|rb|py)$|\/)/i;

export interface WarningSources {
  diff: Diff;
  patch?: string | undefined;
  patchTruncated?: boolean | undefined;
  /**
   * The adapter's warnings about migrations, which statebox passes even when there are none. Without this and
   * `hasMigration`, as on a server, migrations are recognised by their paths.
   */
  warnings?: Warning[] | undefined;
  hasMigration?: boolean | undefined;
}

/** What a reviewer should know before reading on: what was lost, what promote won't repeat, what was not compared. */
export function reviewWarnings(sources: WarningSources): Warning[] {
  const { diff, warnings = [] } = sources;
  // What only the other sandbox has was not lost in this one.
  if (diff.against) return [...(diff.warnings ?? []), ...warnings];
  const lost = changesByDatabase(diff).flatMap((database) =>
    lossWarnings(database).map((warning) => aboutDatabase(database.name, warning)),
  );
  const all = [...lost, ...missingMigration(sources), ...(diff.warnings ?? []), ...warnings];
  return [...new Map(all.map((warning) => [`${warning.code} ${warning.message}`, warning])).values()];
}

function lossWarnings(database: DatabaseChange): Warning[] {
  const { losses = deletedRows(database), tables, renamed_rows = [] } = database;
  return losses.map(({ kind, table, count, message }) => {
    const renamed = renamed_rows.find(({ old_name }) => old_name === table);
    if (kind === "table_dropped" && !renamed) {
      return { code: "rows_lost", message: `Table ${table} was dropped with its ${plural(count, "row")}.` };
    }
    const rows = (renamed ?? tables.find(({ name }) => name === table))?.rows_before;
    if (kind === "rows_deleted" && rows !== undefined) {
      return { code: "rows_lost", message: `Table ${table} lost ${grouped(count)} of its ${plural(rows, "row")}.` };
    }
    return { code: lossCode(kind), message: `${message.charAt(0).toUpperCase()}${message.slice(1)}.` };
  });
}

/** For a diff that an earlier release stored, of which only the counts are left. */
function deletedRows({ tables, schema }: DatabaseChange): Omit<Loss, "certain">[] {
  const dropped = new Set(schema.filter((item) => item.type === "table" && !item.after).map((item) => item.name));
  const isBookkeeping = bookkeepingTest();
  return tables
    .filter(({ name, deleted }) => deleted > 0 && !isBookkeeping(name))
    .map(({ name, deleted }) => {
      return { kind: dropped.has(name) ? "table_dropped" : "rows_deleted", table: name, count: deleted, message: "" };
    });
}

function missingMigration({ diff, patch = "", patchTruncated, warnings, hasMigration }: WarningSources): Warning[] {
  // In a range, the migration may have been written in one step, and run in another.
  if (diff.range || warnings || hasMigration) return [];
  if (changesByDatabase(diff).every(({ schema }) => schema.length === 0)) return [];
  const candidates = (hasMigration === false ? [] : diff.files).filter(
    ({ path, status }) => status !== "deleted" && (IN_MIGRATIONS_FOLDER.test(path) || SCHEMA_FILE.test(path)),
  );
  const patchOf = indexPatch(patchTruncated ? "" : patch);
  const scripts = candidates.map((file) => {
    if (file.status !== "added" || file.binary || !/\.sql$/i.test(file.path)) return undefined;
    const lines = file.additions === 0 ? [] : patchOf(file)?.hunks.split("\n");
    const added = lines?.flatMap((line) => (line.startsWith("+") ? line.slice(1) : []));
    return added?.join("\n").replace(/^\ufeff/, "");
  });
  return scripts.every((script) => script !== undefined) ? unmigratedWarnings(diff, scripts, bookkeepingTest()) : [];
}
