// The helper process behind `runSqlFiles`. After `--`, its arguments are the database and the files.
import { databaseError } from "../errors.ts";
import { asSqliteError, openUnguarded } from "../unguarded.ts";
import { readScripts, type ScriptFailure } from "./run.ts";
import { runStatement, SHELL_SETTINGS, uncommitted } from "./transaction.ts";

/** The parent may keep only the end of our output. */
const MAX_MESSAGE_CHARACTERS = 900;

const [database = "", ...files] = process.argv.slice(process.argv.indexOf("--") + 1);
try {
  for (const { file, statements } of readScripts(".", files)) {
    using db = openUnguarded(database);
    db.exec(`${SHELL_SETTINGS}; PRAGMA temp_store = FILE`);
    for (const statement of statements) runStatement(db, file, statement);
    if (db.isTransaction) throw uncommitted(file);
  }
} catch (error) {
  const { code, message } = databaseError(asSqliteError(error), database);
  console.log(JSON.stringify({ code, message: message.slice(0, MAX_MESSAGE_CHARACTERS) } as ScriptFailure));
  process.exitCode = 1;
}
