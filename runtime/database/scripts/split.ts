// Splits a file of SQL into statements, as the sqlite3 shell does.
//
// SQLite can't do this for us here. Its only splitter that Bun exposes is `prepare(text).sourceSQL`,
// which compiles the statement: that fails for any table that an earlier statement has yet to
// create, and it already carries out some pragmas. The runner needs the whole list before anything
// runs, to decide whether the script can be one transaction. SQLite also knows nothing of the
// shell's own lines, such as .headers and GO. sqlite-shell.test.ts checks our cuts against SQLite's.
import { TasukuError } from "../../protocol/errors.ts";

export interface Statement {
  sql: string;
  line: number;
  /** Its first words, in capitals. */
  words: string[];
}

/** The shell's commands that only change what it prints or when it stops. */
const HARMLESS_COMMAND = /^\.(bail|changes|echo|headers?|mode|nullvalue|print|schema|tables|timeout|timer|width)\b/;
const TOKEN = /\s+|--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|[\w$\u0080-\uffff]+|[\s\S]/y;
const TRIGGER = /^(EXPLAIN )?CREATE (TEMP |TEMPORARY )?TRIGGER\b/;
/** The shell takes a line of GO or of a slash for a semicolon, as other databases' shells do. */
const TERMINATOR = /(?<=(?:^|\n)[ \t]*)(?:go|\/)[ \t]*(?:--[^\n]*)?(?=\n|$)/iy;
const KEPT_WORDS = 4;

export function splitStatements(script: string, file: string): Statement[] {
  // The shell reads line by line, so CRLF becomes LF even inside a string.
  const text = script.replace(script.includes("\n") ? /\r\n/g : /\r/g, "\n");
  const statements: Statement[] = [];
  let current: (Statement & { start: number }) | undefined;
  let [position, line, previous, beforePrevious] = [0, 1, "", ""];
  const unsupported = (problem: string): TasukuError =>
    new TasukuError("migration_failed", `${file}, line ${line}: ${problem}.`);
  const finish = (): void => {
    if (current)
      statements.push({ sql: text.slice(current.start, position), line: current.line, words: current.words });
    current = undefined;
  };
  // A trigger's body holds semicolons, and CASE has an END too: only "; END" closes it.
  const isInTrigger = (): boolean =>
    TRIGGER.test(current?.words.join(" ") ?? "") && !(previous === "END" && beforePrevious === ";");

  while (position < text.length) {
    TOKEN.lastIndex = position;
    let token = TOKEN.exec(text)?.[0] ?? "";
    const isShellLine = !current && (token === "." || token === "#") && (position === 0 || text[position - 1] === "\n");
    if (isShellLine) {
      const end = text.indexOf("\n", position);
      token = text.slice(position, end < 0 ? undefined : end);
      if (/^\.(quit|exit( +0)?)\s*$/.test(token)) break;
      if (token.startsWith(".") && !HARMLESS_COMMAND.test(token)) {
        throw unsupported(`${token.split(/\s/)[0]} is a command of the sqlite3 shell, not SQL`);
      }
    }
    TERMINATOR.lastIndex = position;
    if (/^(go|\/)$/i.test(token) && !isInTrigger() && TERMINATOR.test(text)) {
      finish();
      position = TERMINATOR.lastIndex;
      continue;
    }
    if (token.includes("\0"))
      throw unsupported("there is a NUL character, at which SQLite would stop reading. Save the file as UTF-8");
    const start = position;
    position += token.length;
    if (!isShellLine && !/^(\s|--|\/\*)/.test(token) && (current || token !== ";")) {
      const word = token.length > 16 ? "" : token.toUpperCase();
      current ??= { sql: "", start, line, words: [] };
      if (current.words.length < KEPT_WORDS) current.words.push(word);
      if (word === ";" && !isInTrigger()) finish();
      [beforePrevious, previous] = [previous, word];
    }
    for (let at = token.indexOf("\n"); at >= 0; at = token.indexOf("\n", at + 1)) line++;
  }
  finish();
  return statements;
}
