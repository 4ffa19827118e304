// What a trigger did in the sandbox is among the sandbox's rows already, so most triggers must not fire again.
import type { Connection } from "../connection.ts";
import { readObjects, type SchemaObject } from "../schema.ts";
import { fold, quote, runOne, tokenize, unquote } from "../sql.ts";

export interface Trigger extends SchemaObject {
  event: string;
  /** The folded names of the tables that it writes to. */
  writes: string[];
  /** Whether only ours has it, so that the sandbox's changes have never met it. */
  oursOnly: boolean;
}

export function readTriggers(db: Connection): Trigger[] {
  const triggersOf = (schema: string): SchemaObject[] =>
    readObjects(db, schema).filter(({ type }) => type === "trigger");
  const known = new Set([...triggersOf("base"), ...triggersOf("theirs")].map(({ name }) => fold(name)));
  return triggersOf("main").map((trigger) => {
    const words = tokenize(trigger.sql).map(fold);
    const body = words.indexOf("begin");
    const writes = words.flatMap((word, at) => {
      const startsStatement = at > body && (at === body + 1 || words[at - 1] === ";");
      if (!startsStatement || !["insert", "replace", "update", "delete"].includes(word)) return [];
      const verbEnd = words[at + 1] === "or" ? at + 2 : at;
      return unquote(words[verbEnd + (word === "update" ? 1 : 2)] ?? "");
    });
    const event = words.find((word) => ["insert", "update", "delete"].includes(word)) ?? "";
    return { ...trigger, event, writes, oursOnly: !known.has(fold(trigger.name)) };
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
