// The schemas of a diff (changed files, schema objects and rows) and of its summary. docs/diff.md
// explains them.
import { Type } from "@sinclair/typebox";
import { MAIN_DATABASE } from "./databases.ts";
import { Count, Nullable, OneOf, Warning } from "./schema.ts";

export const CellValue = Type.Union([
  Type.Null(),
  Type.Number(),
  Type.String(),
  Type.Object({ integer: Type.String() }, { description: "An integer past 2^53, as digits" }),
  Type.Object(
    { real: Type.String() },
    { description: "A real that a JSON number would misstate: an infinity, or 1.0 where the other side holds 1" },
  ),
  Type.Object({ blob: Type.String(), bytes: Count }, { description: "A blob's leading bytes in hex, and its length" }),
  Type.Object(
    { text: Type.String(), bytes: Count, truncated: Type.Literal(true) },
    { description: "The start of a long text, and its whole length" },
  ),
]);
export type CellValue = typeof CellValue.static;

const Row = Type.Record(Type.String(), CellValue);

export const RowSample = Type.Object({
  op: OneOf("insert", "update", "delete"),
  /** The primary key; empty for a table without one. */
  key: Row,
  /** The changed columns of an update, the whole row of a delete, and null for an insert. */
  before: Nullable(Row),
  /** The changed columns of an update, the whole row of an insert, and null for a delete. */
  after: Nullable(Row),
});
export type RowSample = typeof RowSample.static;

export const Hunk = Type.Object({
  offset: Type.Integer({ minimum: 0, description: "Where `lead` starts in the earlier value" }),
  lead: Type.String(),
  removed: Type.String(),
  added: Type.String(),
  trail: Type.String(),
  /** What follows: nothing, unchanged content, or more of this change. */
  next: OneOf("end", "same", "changed"),
});
export type Hunk = typeof Hunk.static;

export const Excerpt = Type.Object(
  {
    type: OneOf("text", "blob"),
    lengths: Type.Array(Count, { description: "Before and after" }),
    hunks: Type.Array(Hunk),
    more: Type.Integer({ minimum: 0, description: "Changed parts that are left out" }),
  },
  { description: "The changed parts of a long value. A text is counted in UTF-16 units; a blob in bytes, and is hex" },
);
export type Excerpt = typeof Excerpt.static;

export const RowContext = Type.Object({
  /** A few cells by which to know an updated row. */
  unchanged: Row,
  excerpts: Type.Optional(Type.Record(Type.String(), Excerpt)),
});
export type RowContext = typeof RowContext.static;

/** In a diff's JSON the two are kept apart, so that `tables` has the values that it always had. */
export type SampleInContext = RowSample & { context?: RowContext };

export const TableChange = Type.Object({
  name: Type.String(),
  rows_before: Count,
  rows_after: Count,
  inserted: Count,
  updated: Count,
  deleted: Count,
  samples: Type.Array(RowSample),
});
export type TableChange = typeof TableChange.static;

export const SchemaChange = Type.Object({
  type: OneOf("table", "index", "view", "trigger", "pragma"),
  name: Type.String(),
  change: OneOf("created", "altered", "dropped"),
  before: Nullable(Type.String()),
  after: Nullable(Type.String()),
});
export type SchemaChange = typeof SchemaChange.static;

export const FileChange = Type.Object({
  path: Type.String(),
  status: OneOf("added", "modified", "deleted", "renamed"),
  additions: Count,
  deletions: Count,
  old_path: Type.Optional(Type.String({ description: "Where a renamed file was" })),
  binary: Type.Optional(Type.Boolean()),
});
export type FileChange = typeof FileChange.static;

export const Loss = Type.Object({
  kind: Type.String({ description: "Such as table_dropped, rows_deleted, column_dropped or values_overwritten" }),
  table: Type.String({ description: "Its name before the change" }),
  column: Type.Optional(Type.String({ description: "Its name before the change" })),
  count: Type.Integer({ minimum: 0, description: "Of rows, or of the column's values" }),
  message: Type.String({ description: "A clause without a full stop" }),
  certain: Type.Boolean({ description: "Whether promote refuses a migration that does this, or only warns" }),
});
export type Loss = typeof Loss.static;

export const Rename = Type.Object({
  kind: OneOf("table", "column"),
  table: Type.String({ description: "The table's name before the change" }),
  from: Type.String(),
  to: Type.String(),
});
export type Rename = typeof Rename.static;

export const RenamedRows = Type.Object({ old_name: Type.String(), ...TableChange.properties });
export type RenamedRows = typeof RenamedRows.static;

const UNJUDGED = "Absent if the database was not compared, or the diff was stored by an earlier release";

export const DatabaseChange = Type.Object({
  schema: Type.Array(SchemaChange),
  tables: Type.Array(TableChange),
  renames: Type.Optional(Type.Array(Rename, { description: UNJUDGED })),
  losses: Type.Optional(Type.Array(Loss, { description: UNJUDGED })),
  renamed_rows: Type.Optional(
    Type.Array(RenamedRows, { description: "Each table in `renames`, with the rows that changed besides" }),
  ),
  row_context: Type.Optional(
    Type.Array(Type.Object({ table: Type.String(), samples: Type.Array(Nullable(RowContext)) }), {
      description: "For each sample of a table that has updates; in `renamed_rows`, if the table is there",
    }),
  ),
  compared: Type.Optional(Type.Literal(false, { description: "Present if the database could not be compared" })),
});
export type DatabaseChange = typeof DatabaseChange.static;

export const OtherDatabases = Type.Record(Type.String(), DatabaseChange, {
  description: "Each database besides the main one, changed or not; absent when there is none",
});

export const Diff = Type.Object({
  id: Type.String(),
  state: Type.String(),
  live: Type.Boolean(),
  range: Type.Optional(
    Type.Object({ from: Type.String(), to: Type.String() }, { description: "Only in a diff between two points" }),
  ),
  against: Type.Optional(Type.String({ description: "Only in a diff against another sandbox: that one" })),
  files: Type.Array(FileChange),
  ...DatabaseChange.properties,
  databases: Type.Optional(OtherDatabases),
  warnings: Type.Optional(Type.Array(Warning, { description: "What could not be compared; absent when all was" })),
});
export type Diff = typeof Diff.static;

export const Summary = Type.Object({
  version: Type.Literal(1),
  files: Type.Object({ changed: Count, added: Count, modified: Count, deleted: Count, renamed: Count }),
  lines: Type.Object({ additions: Count, deletions: Count }),
  schema: Type.Object({ changed: Count, created: Count, altered: Count, dropped: Count }),
  rows: Type.Object({ tables: Count, inserted: Count, updated: Count, deleted: Count }),
  not_compared: Type.Optional(Type.Array(Type.String(), { description: "Databases that the counts leave out" })),
});
export type Summary = typeof Summary.static;

export type Changes = Pick<Diff, "files" | "databases" | keyof DatabaseChange>;

export interface NamedChange extends DatabaseChange {
  name: string;
}

/** Only the fields that describe one database. Of a whole diff, that is the main one. */
export function databaseChangeOf(source: DatabaseChange): DatabaseChange {
  const fields = Object.keys(DatabaseChange.properties) as (keyof DatabaseChange)[];
  const present = fields.filter((field) => source[field] !== undefined);
  return Object.fromEntries(present.map((field) => [field, source[field]])) as DatabaseChange;
}

/** Every database's changes, the main one's first. */
export function changesByDatabase(changes: Omit<Changes, "files">): NamedChange[] {
  const others = Object.entries(changes.databases ?? {}).map(([name, change]) => ({ name, ...change }));
  return [{ name: MAIN_DATABASE, ...databaseChangeOf(changes) }, ...others];
}

/** The fields of a diff that describe databases, with `change` applied to each database. */
export function mapDatabases(
  changes: Omit<Changes, "files">,
  change: (database: DatabaseChange) => DatabaseChange = (same) => same,
): Omit<Changes, "files"> {
  const main = change(databaseChangeOf(changes));
  if (!changes.databases) return main;
  const others = Object.entries(changes.databases).map(([name, database]) => [name, change(database)]);
  return { ...main, databases: Object.fromEntries(others) };
}

/** The counts are totals over all databases. */
export function summarize(changes: Changes): Summary {
  const { files } = changes;
  const schema = changesByDatabase(changes).flatMap((database) => database.schema);
  const tables = changesByDatabase(changes).flatMap((database) => database.tables);
  const filesWith = (status: FileChange["status"]): number => files.filter((file) => file.status === status).length;
  const objects = (change: SchemaChange["change"]): number => schema.filter((item) => item.change === change).length;
  const total = <Key extends string>(items: Record<Key, number>[], key: Key): number =>
    items.reduce((sum, item) => sum + item[key], 0);
  const not_compared = changesByDatabase(changes).flatMap(({ name, compared }) => (compared === false ? name : []));
  return {
    version: 1,
    files: {
      changed: files.length,
      added: filesWith("added"),
      modified: filesWith("modified"),
      deleted: filesWith("deleted"),
      renamed: filesWith("renamed"),
    },
    lines: { additions: total(files, "additions"), deletions: total(files, "deletions") },
    schema: {
      changed: schema.length,
      created: objects("created"),
      altered: objects("altered"),
      dropped: objects("dropped"),
    },
    rows: {
      tables: tables.length,
      inserted: total(tables, "inserted"),
      updated: total(tables, "updated"),
      deleted: total(tables, "deleted"),
    },
    ...(not_compared.length > 0 && { not_compared }),
  };
}
