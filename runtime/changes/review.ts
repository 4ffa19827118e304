// A diff as a reviewer reads it. In the JSON, a renamed table is a dropped one and a created one, and a renamed column
// updates every row, because programs rely on those values. Here a rename is one entry, followed by only the rows that
// really changed, and each update has its context. The terminal and the page both show this.
import { fold, tokenize, unquote } from "../database/sql.ts";
import {
  type Changes,
  changesByDatabase,
  type DatabaseChange,
  mapDatabases,
  type Rename,
  type SampleInContext,
  type SchemaChange,
  type Summary,
  summarize,
  type TableChange,
} from "../protocol/diff.ts";

export interface ReviewedSchemaChange extends SchemaChange {
  /** Set for a renamed table. */
  old_name?: string;
  renamed_columns?: Rename[];
  /** Whether the renames are all that changed, so that the SQL says no more. */
  is_only_renamed?: boolean;
  /** Indexes and such that SQLite rewrote for the new names, and that are not listed on their own. */
  followers?: string[];
  /** The values that its columns lost for certain. */
  lost_values?: number;
}

export interface ReviewedTable extends TableChange {
  samples: SampleInContext[];
}

export interface ReviewedDatabase extends Pick<DatabaseChange, "losses" | "compared"> {
  schema: ReviewedSchemaChange[];
  tables: ReviewedTable[];
}

export function reviewDatabase(database: DatabaseChange): ReviewedDatabase {
  const { renames: _renames, renamed_rows: _rows, row_context: _context, ...rest } = database;
  return { ...rest, schema: reviewSchema(database), tables: reviewTables(database) };
}

/** Every database, the main one first. */
export function reviewDatabases(changes: Omit<Changes, "files">): (ReviewedDatabase & { name: string })[] {
  return changesByDatabase(changes).map((database) => ({ name: database.name, ...reviewDatabase(database) }));
}

export interface ReviewTotals extends Omit<Summary, "schema"> {
  schema: Summary["schema"] & { renamed: number };
  lostValues: number;
}

/** The counts of what a reviewer is shown, in which a rename changes no row. */
export function reviewedSummary(changes: Changes): Summary {
  return summarize({ files: changes.files, ...mapDatabases(changes, reviewDatabase) });
}

/** The same, with what only the head of a review shows. */
export function reviewTotals(diff: Changes): ReviewTotals {
  const [summary, databases] = [reviewedSummary(diff), reviewDatabases(diff)];
  const items = databases.flatMap(({ schema }) => schema);
  const renamed = items.filter((item) => changeWord(item) === "renamed").length;
  const schema = { ...summary.schema, altered: summary.schema.altered - renamed, renamed };
  return { ...summary, schema, lostValues: databases.reduce((sum, database) => sum + lostValues(database), 0) };
}

export function changeWord(item: ReviewedSchemaChange): SchemaChange["change"] | "renamed" {
  return item.old_name !== undefined || item.is_only_renamed ? "renamed" : item.change;
}

/** Counted separately, because dropping a column loses values without updating any row. */
function lostValues({ losses = [] }: Pick<DatabaseChange, "losses">, table?: string): number {
  return losses
    .filter((loss) => loss.certain && loss.kind.startsWith("column_"))
    .filter((loss) => table === undefined || fold(loss.table) === fold(table))
    .reduce((sum, { count }) => sum + count, 0);
}

function reviewTables({ schema, tables, renamed_rows = [], row_context = [] }: DatabaseChange): ReviewedTable[] {
  const dropped = new Set(schema.flatMap((item) => (item.type === "table" && !item.after ? fold(item.name) : [])));
  const successors = new Map(renamed_rows.map((table) => [fold(table.name), table]));
  const renamedAway = new Set(renamed_rows.map(({ old_name }) => fold(old_name)).filter((name) => dropped.has(name)));
  const contexts = new Map(row_context.map(({ table, samples }) => [table, samples]));
  return tables
    .filter(({ name }) => !renamedAway.has(fold(name)))
    .map((table): TableChange => successors.get(fold(table.name)) ?? table)
    .filter(({ inserted, updated, deleted }) => inserted + updated + deleted > 0)
    .map((table) => {
      const samples = table.samples.map((sample, at) => {
        const context = contexts.get(table.name)?.[at];
        return context ? { ...sample, context } : sample;
      });
      return { ...table, samples };
    });
}

function reviewSchema(database: DatabaseChange): ReviewedSchemaChange[] {
  const { schema, renames = [] } = database;
  const tables = new Map(schema.flatMap((item) => (item.type === "table" ? [[fold(item.name), item] as const] : [])));
  const moves = renames.filter(({ kind }) => kind === "table");
  const items = schema.flatMap((item): ReviewedSchemaChange[] => {
    if (item.type !== "table") return [item];
    if (!item.after) return moves.some(({ from }) => fold(from) === fold(item.name)) ? [] : [item];
    const old_name = moves.find(({ to }) => fold(to) === fold(item.name))?.from;
    const formerName = old_name ?? item.name;
    const before = tables.get(fold(formerName))?.before ?? null;
    const renamed_columns = renames.filter(({ kind, table }) => kind === "column" && fold(table) === fold(formerName));
    const lost_values = lostValues(database, formerName);
    const reviewed: ReviewedSchemaChange = {
      ...item,
      ...(old_name !== undefined && { old_name, before, change: "altered" }),
      ...(renamed_columns.length > 0 && { renamed_columns }),
      ...(lost_values > 0 && { lost_values }),
    };
    const isRenamed = old_name !== undefined || renamed_columns.length > 0;
    return [isRenamed ? { ...reviewed, is_only_renamed: renamesBehind(reviewed, renames) !== undefined } : reviewed];
  });
  return renames.length === 0 ? items : withoutFollowers(items, renames);
}

function withoutFollowers(items: ReviewedSchemaChange[], renames: Rename[]): ReviewedSchemaChange[] {
  const renamed = items.filter((item) => item.is_only_renamed !== undefined);
  return items.filter((item) => {
    const [cause] = renamed.includes(item) ? [] : (renamesBehind(item, renames) ?? []);
    const leader = cause && renamed.find(({ name, old_name = name }) => fold(old_name) === fold(cause.table));
    if (!leader || item.lost_values) return true;
    leader.followers = [...(leader.followers ?? []), `${item.type} ${item.name}`];
    return false;
  });
}

/** The renames that turn one definition into the other, or undefined if anything else differs. */
function renamesBehind({ before, after }: SchemaChange, renames: Rename[]): Rename[] | undefined {
  if (before === null || after === null) return undefined;
  const [old, now] = [tokenize(before), tokenize(after)];
  if (old.length !== now.length) return undefined;
  const nameOf = (token = ""): string => (token.startsWith("'") ? token : fold(unquote(token)));
  const names = new Set(old.map(nameOf));
  const applicable = renames.filter(({ table }) => names.has(fold(table)));
  const causes = old.flatMap((token, at) => {
    const [was, is] = [nameOf(token), nameOf(now[at])];
    return was === is ? [] : [applicable.find(({ from, to }) => fold(from) === was && fold(to) === is)];
  });
  return causes.every((cause) => cause !== undefined) ? causes : undefined;
}
