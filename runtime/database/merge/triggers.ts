// What a trigger did in the sandbox is among the sandbox's rows already, so most triggers must not fire again.
import type { Connection } from "../connection.ts";
import { readObjects, type SchemaObject } from "../schema.ts";
import { fold, quote, runOne, tokenize, unquote } from "../sql.ts";

export interface Trigger extends SchemaObject {
  event: string;
  /** The tokens of each statement of its body. */
  statements: string[][];
  /** The folded names of the tables that it writes to. */
  writes: string[];
  /** Whether only ours has it. It never fired in the sandbox, so it must fire during the merge. */
  oursOnly: boolean;
}

const WRITING_VERBS = ["insert", "replace", "update", "delete"];
const VERBS = [...WRITING_VERBS, "select", "with", "values"];

/** The folded name of the table that a statement writes to. */
export function writtenTable(statement: string[]): string | undefined {
  const [verb = "", next] = statement.slice(0, 2).map(fold);
  if (!WRITING_VERBS.includes(verb)) return undefined;
  const verbEnd = next === "or" ? 2 : 0;
  return fold(unquote(statement[verbEnd + (verb === "update" ? 1 : 2)] ?? ""));
}

export function statementsOf(trigger: SchemaObject): string[][] {
  const tokens = tokenize(trigger.sql);
  const words = tokens.map(fold);
  const body = words.findIndex(
    (word, at) => word === "begin" && words[at - 1] !== "." && VERBS.includes(words[at + 1] ?? ""),
  );
  const statements: string[][] = [[]];
  for (const token of tokens.slice(body + 1)) {
    if (token === ";") statements.push([]);
    else statements.at(-1)?.push(token);
  }
  return statements;
}

export function tablesWrittenBy(trigger: SchemaObject): string[] {
  return statementsOf(trigger).flatMap((statement) => writtenTable(statement) ?? []);
}

export function readTriggers(db: Connection): Trigger[] {
  const triggersOf = (schema: string): SchemaObject[] =>
    readObjects(db, schema).filter(({ type }) => type === "trigger");
  const known = new Set([...triggersOf("base"), ...triggersOf("theirs")].map(({ name }) => fold(name)));
  return triggersOf("main").map((trigger) => {
    const statements = statementsOf(trigger);
    const writes = tablesWrittenBy(trigger);
    const event =
      tokenize(trigger.sql)
        .map(fold)
        .find((word) => ["insert", "update", "delete"].includes(word)) ?? "";
    return { ...trigger, event, statements, writes, oursOnly: !known.has(fold(trigger.name)) };
  });
}

/** Returns a function that leaves exactly the given triggers in place, in their first order. */
export function triggerSwitch(db: Connection, all: Trigger[]): (wanted: Trigger[]) => void {
  let current = all;
  return (wanted) => {
    if (wanted.length === current.length && wanted.every((trigger) => current.includes(trigger))) return;
    for (const { name } of current) db.run(`DROP TRIGGER main.${quote(name)}`);
    current = all.filter((trigger) => wanted.includes(trigger));
    for (const { sql } of current) runOne(db, sql);
  };
}
