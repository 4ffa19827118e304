import { readImmutable } from "../../../database/read.ts";
import { readObjects } from "../../../database/schema.ts";
import { findQuotedText } from "../../../database/scripts/quoted-names.ts";
import { readStatements } from "../../../database/scripts/read.ts";
import { quote } from "../../../database/sql.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import type { Finding } from "./gates.ts";

/**
 * Warns of each double-quoted name in the SQL among `files` that is no column, whichever tool runs them.
 * `before` is the database that they start from, as a file that nothing writes to.
 */
export function checkQuotedNames(before: string, worktree: string, files: string[]): Finding[] {
  const scripts = [];
  for (const file of files) {
    // After a migration in another language, or in a tool's own dialect, the schema is not known.
    const statements = /\.sql$/i.test(file) ? readIfPlain(worktree, file) : undefined;
    if (!statements) break;
    scripts.push({ file, statements });
  }
  if (scripts.length === 0) return [];
  const schema = readImmutable(before, ({ db }) => readObjects(db));
  return findQuotedText(schema, scripts).map(({ file, line, name }) => ({
    code: "quoted_name_is_text",
    blocks: false,
    message: `${quote(name)} (${file}, line ${line}) is no column, so SQLite takes it for text`,
  }));
}

function readIfPlain(worktree: string, file: string): ReturnType<typeof readStatements> | undefined {
  try {
    return readStatements(worktree, file);
  } catch (error) {
    if (error instanceof TasukuError) return undefined;
    throw error;
  }
}
