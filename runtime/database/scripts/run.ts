// Runs migration files as `sqlite3 -bail DATABASE < FILE` would, one after the other.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { execProgram } from "../../process/exec.ts";
import { selfCommand } from "../../process/self.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Connection } from "../connection.ts";
import { databaseError } from "../errors.ts";
import { asConnection, asSqliteError, openUnguarded } from "../unguarded.ts";
import { readStatements } from "./read.ts";
import { fitsOneTransaction, runInTransaction, type Script } from "./transaction.ts";

export function readScripts(folder: string, files: string[]): Script[] {
  return files.map((file) => ({ file, statements: readStatements(folder, file) }));
}

/** Runs a program in `folder` to its end. `output` has at least the end of what it printed. */
export type RunHelper = (argv: string[], folder: string) => Promise<{ code: number; output: string }>;

/** The last line that the helper prints if a file fails. */
export interface ScriptFailure {
  code: Code;
  message: string;
}

export function failureIn(output: string): ScriptFailure | undefined {
  const line = /^\{"code":.*\}$/m.exec(output)?.[0];
  return line === undefined ? undefined : JSON.parse(line);
}

const runPlainly: RunHelper = async (argv, cwd) => {
  const { code, stdout, stderr } = await execProgram(argv, { cwd, env: {} });
  return { code, output: stderr + stdout.toString() };
};

/**
 * For a copy that is thrown away. Files that fit one transaction run in one, so that a failure or a kill leaves nothing of them. Any others run in a
 * helper process that stands in `folder`, since ATTACH and VACUUM INTO take relative paths.
 */
export async function runSqlFiles(
  database: string,
  folder: string,
  files: string[],
  runHelper: RunHelper = runPlainly,
): Promise<void> {
  if (files.length === 0) return;
  const scripts = readScripts(folder, files);
  mkdirSync(dirname(database), { recursive: true });
  if (fitsOneTransaction(scripts)) return runTogether(database, scripts, undefined, { isDurable: false });
  const { code, output } = await runHelper([...selfCommand("sql"), "--", database, ...files], folder);
  if (code === 0) return;
  const failure = failureIn(output);
  if (!failure)
    throw new TasukuError("migration_failed", `Running the SQL files ended with status ${code}.\n${output}`);
  throw new TasukuError(failure.code, failure.message);
}

/** For scripts that fit one transaction. `beforeCommit` can add to it. */
export function runTogether(
  database: string,
  scripts: Script[],
  beforeCommit?: (db: Connection) => void,
  { isDurable = true } = {},
): void {
  try {
    using db = openUnguarded(database);
    // The first sync of a new copy would write all of it to the disk.
    if (!isDurable) db.exec("PRAGMA synchronous = OFF");
    db.exec("PRAGMA temp_store = FILE; BEGIN IMMEDIATE");
    runInTransaction(db, scripts);
    beforeCommit?.(asConnection(db));
    db.exec("COMMIT");
  } catch (error) {
    throw databaseError(asSqliteError(error), database);
  }
}
