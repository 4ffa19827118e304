import { formatValue } from "../../changes/report/rows.ts";
import type { StatementResult } from "../../database/query/query.ts";
import { usageError } from "../../protocol/errors.ts";
import { decodeText } from "../../protocol/text.ts";
import { isInsideConfinement } from "../../statebox/confine/parent.ts";
import { type SqlHooks, sqlOperation } from "../../statebox/operations/sql.ts";
import { print, streamJsonRows, streamTable, unclosedJson } from "../terminal/stream.ts";
import { colors, plural, visible } from "../terminal/style.ts";
import { contextFor, type Flags, note } from "./context.ts";

/** Tells SQL from a sandbox's id: a character that no id has, or a statement of one word. */
const LOOKS_LIKE_SQL = /[\s;(*'"]|^\.|^(VACUUM|ANALYZE|REINDEX)$|^$/;

export default async function sql(
  first: string | undefined,
  second: string | undefined,
  flags: Flags & { db?: string; write?: boolean },
): Promise<void> {
  const startsWithSql = second === undefined && first !== undefined && LOOKS_LIKE_SQL.test(first);
  const [id, given] = startsWithSql ? [undefined, first] : [first, second];
  const readRows: SqlHooks["readRows"] = async (statements, source) => {
    await print(flags.json ? asJson(statements, source) : asTables(statements));
    const changes = statements.reduce((sum, statement) => sum + statement.changes, 0);
    if (flags.write && !flags.json) note(`${plural(changes, "row")} changed in ${source.id}.`);
  };
  const input = { id, sql: given ?? (await readStdin()), db: flags.db, write: flags.write };
  const { results, ...source } = await sqlOperation.run(input, { ...contextFor(flags), readRows });
  // Inside confinement the query runs in the statebox outside, which can't call `readRows` and returns the rows.
  if (isInsideConfinement())
    await readRows(
      results.map((result) => ({ ...result, rowCount: result.rows.length, batches: () => [result.rows] })),
      source,
    );
}

async function readStdin(): Promise<string> {
  if (!process.stdin.isTTY) return decodeText(await Bun.stdin.bytes(), "stdin");
  const hint = 'Give it as an argument, as in statebox sql foo "SELECT 1", or on stdin.';
  throw usageError("There is no SQL to run.", hint);
}

/** The operation's output, with a line for each row. */
function* asJson(statements: StatementResult[], source: object): Iterable<string> {
  yield `${unclosedJson(source)},"results":[`;
  for (const [index, { columns, changes, truncated, batches }] of statements.entries()) {
    yield index > 0 ? ",\n" : "\n";
    yield* streamJsonRows({ columns, changes, truncated }, batches());
  }
  yield "]}\n";
}

function* asTables(statements: StatementResult[]): Iterable<string> {
  for (const [index, statement] of statements.filter(({ columns }) => columns.length > 0).entries()) {
    if (index > 0) yield "\n";
    yield* asTable(statement);
  }
}

function asTable({ columns, batches }: StatementResult): Iterable<string> {
  function* cells(): Iterable<string[][]> {
    for (const rows of batches()) yield rows.map((row) => row.map(formatValue));
  }
  return streamTable(columns.map(visible), cells, colors(process.stdout).bold);
}
