// Names the schema changes that some SQL migrations can't have made, by reading them. It errs on the side of silence:
// a change is named only if no statement could make it. Promote's rehearsal finds the rest, such as another type.
import { statementsOf } from "../database/scripts/read.ts";
import { fold, tokenize, unquote } from "../database/sql.ts";
import { splitList } from "../database/structure/tokens.ts";
import { aboutDatabase } from "../protocol/databases.ts";
import type { Changes, SchemaChange } from "../protocol/diff.ts";
import { TasukuError } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import { someOf } from "../protocol/wording.ts";
import { type ReviewedSchemaChange, reviewDatabases } from "./review.ts";

/** A statement that may change the schema. All names are folded. */
interface Statement {
  verb: string;
  /** The object that it creates, alters or drops, or the pragma. */
  subject: string;
  /** The name that ALTER TABLE … RENAME TO gives. */
  newName: string | undefined;
  names: Set<string>;
}

const BEFORE_SUBJECT = /^(temp|temporary|unique|virtual|table|index|view|trigger|if|not|exists)$/i;
const CONSTRAINT = /^(constraint|primary|unique|check|foreign)$/i;
const nameOf = (token = ""): string => fold(unquote(token));

/** `scripts` are the texts of all the migrations, each of which must be SQL. Without any, every change is named. */
export function unmigratedWarnings(
  changes: Omit<Changes, "files">,
  scripts: string[],
  isBookkeeping: (table: string) => boolean,
): Warning[] {
  const statements = readScripts(scripts);
  if (!statements) return [];
  return reviewDatabases(changes).flatMap((database) => {
    const own = database.schema.filter((item) => !isBookkeeping(tableOf(item)));
    const unmade = own.flatMap((item) => unmadeParts(item, statements));
    if (unmade.length === 0) return [];
    const opening =
      scripts.length === 0
        ? "The schema changed with no migration among the files, so merging them won't repeat the change"
        : "The schema changed in ways that no new migration does, so merging won't repeat them";
    return aboutDatabase(database.name, {
      code: "schema_without_migration",
      message: `${opening}: ${someOf(unmade)}.`,
    });
  });
}

/** Undefined if reading can't tell what they do. */
function readScripts(scripts: string[]): Statement[] | undefined {
  try {
    const statements = scripts.flatMap((script) => statementsOf(script, "").flatMap(({ sql }) => describe(sql)));
    return statements.some(({ subject }) => subject === "writable_schema") ? undefined : statements;
  } catch (error) {
    if (error instanceof TasukuError) return undefined;
    throw error;
  }
}

function describe(sql: string): Statement[] {
  if (!/^(create|alter|drop|pragma)\b/i.test(sql)) return [];
  const [verb, ...tokens] = tokenize(sql);
  let at = tokens.findIndex((token) => !BEFORE_SUBJECT.test(token));
  if (tokens[at + 1] === ".") at += 2;
  const isMove = nameOf(tokens[at + 1]) === "rename" && nameOf(tokens[at + 2]) === "to";
  const newName = isMove ? nameOf(tokens[at + 3]) : undefined;
  return [{ verb: nameOf(verb), subject: nameOf(tokens[at]), newName, names: new Set(tokens.map(nameOf)) }];
}

/** The table that an index or a trigger is on; otherwise the object's own name. */
function tableOf({ type, name, before, after }: SchemaChange): string {
  if (type !== "index" && type !== "trigger") return name;
  const tokens = tokenize(after ?? before ?? "");
  const at = tokens.findIndex((token) => fold(token) === "on") + 1;
  return unquote(tokens[tokens[at + 1] === "." ? at + 2 : at] ?? "");
}

function unmadeParts(item: ReviewedSchemaChange, statements: Statement[]): string[] {
  const { type, name, change, old_name } = item;
  const own = statements.filter(({ subject, newName }) => subject === fold(name) || newName === fold(name));
  const isRemoved = (object: string): boolean =>
    statements.some(({ verb, subject, newName }) => subject === fold(object) && (verb === "drop" || newName));
  if (change === "dropped") return isRemoved(name) || isRemoved(tableOf(item)) ? [] : [`${type} ${name} (dropped)`];

  const isCreated = own.some(({ verb, newName }) => verb === "create" || newName === fold(name));
  if (old_name !== undefined && !isCreated) return [`table ${old_name} (renamed to ${name})`];
  if (change === "created" && !isCreated) return [`${type} ${name} (created)`];
  const columns = type === "table" ? unmadeColumns(item, statements, own, isCreated) : [];
  if (own.length > 0 || columns.length > 0) return columns;
  // SQLite rewrites every definition that refers to something renamed.
  const mentioned = new Set(tokenize(item.before ?? "").map(nameOf));
  const mayFollow = statements.some(({ subject, names }) => names.has("rename") && mentioned.has(subject));
  return mayFollow ? [] : [`${type} ${name} (altered)`];
}

function unmadeColumns(item: ReviewedSchemaChange, all: Statement[], own: Statement[], isCreated: boolean): string[] {
  // A rebuild makes the table under another name first.
  const aliases = new Set(own.map(({ subject }) => subject));
  const relevant = all.filter((one) => own.includes(one) || aliases.has(one.subject) || aliases.has(one.newName ?? ""));
  const isBuiltBlindly = relevant.some(({ names }) => names.has("select"));
  const wasMoved = item.old_name !== undefined || (item.change === "created" && own.some(({ newName }) => newName));
  if (isBuiltBlindly) return [];
  const isNamed = (column: string): boolean =>
    (isCreated ? all : relevant).some(({ names }) => names.has(fold(column)));
  const [old, now] = [columnsOf(item.before), columnsOf(item.after)];
  const lacks = (columns: string[], column: string): boolean => !columns.some((other) => fold(other) === fold(column));
  const renamed = item.renamed_columns ?? [];
  // Of an empty table that was renamed, the earlier columns are not known.
  const added = wasMoved && old.length === 0 ? [] : now.filter((column) => lacks(old, column) && !isNamed(column));
  const dropped = isCreated ? [] : old.filter((column) => lacks(now, column) && !isNamed(column));
  return [
    ...added.map((column) => {
      const from = renamed.find(({ to }) => to === column)?.from;
      return `column ${item.name}.${from ?? column} (${from === undefined ? "added" : `renamed to ${column}`})`;
    }),
    ...dropped
      .filter((column) => !renamed.some(({ from }) => from === column))
      .map((column) => `column ${item.name}.${column} (dropped)`),
  ];
}

function columnsOf(sql: string | null): string[] {
  if (sql === null || /^create\s+virtual\b/i.test(sql)) return [];
  const { parts } = splitList(tokenize(sql));
  return parts.flatMap(([first]) => (first === undefined || CONSTRAINT.test(first) ? [] : unquote(first)));
}
