// How to see what a review leaves out. That depends on where its reader is: in a project with statebox, or beside the
// artifacts that a server made.
import { databaseArtifact, MAIN_DATABASE } from "../../protocol/databases.ts";
import type { Diff } from "../../protocol/diff.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { visible } from "./text.ts";

/** `statebox ui` passes a function, which gives links in place of commands for each database. */
export type Reader = "statebox" | "artifacts" | ((database: string) => SeeMore);

type Head = Pick<Diff, "id" | "range" | "against">;

export interface Pointer {
  /** Words that lead up to the command. */
  lead: string;
  command: string;
  /** Where a page can link to the rest, in place of the command. */
  link?: { text: string; address: string };
}

export interface SeeMore {
  files: Pointer;
  patch: Pointer;
  schema: Pointer;
  tables: Pointer;
  warnings: Pointer;
  rows(table: string): Pointer;
}

/** `database` is the one whose tables `rows` is asked about. */
export function seeMore(head: Head, reader: Reader = "statebox", database = MAIN_DATABASE): SeeMore {
  if (typeof reader === "function") return reader(database);
  if (reader === "artifacts") return inArtifacts(database);
  const points = comparedFlags(head);
  const diff = (lead: string, ...flags: string[]): Pointer => {
    return { lead, command: ["statebox", "diff", head.id, ...points, ...flags].map(shellWord).join(" ") };
  };
  const listed = diff("To list them all:", "--stat");
  const db = database === MAIN_DATABASE ? [] : ["--db", database];
  return {
    files: listed,
    tables: listed,
    warnings: listed,
    patch: diff("For the whole patch:", "--patch"),
    schema: diff("To see them all:"),
    rows: (table) => diff("To see them all:", "--rows", table, ...db),
  };
}

function comparedFlags({ id, range, against }: Head): string[] {
  if (!range) return [];
  if (!against) return ["--from", range.from, "--to", range.to];
  // Here the range's ends are ID or ID:POINT.
  return ["--against", against, ...(range.to === id ? [] : ["--to", range.to.slice(id.length + 1)])];
}

function inArtifacts(database: string): SeeMore {
  const lead = "Among the run's artifacts:";
  const patch = { lead, command: "less files.diff" };
  const data = { lead, command: "less db.diff.json" };
  return {
    files: patch,
    patch,
    schema: { lead, command: "less schema.diff" },
    tables: data,
    warnings: data,
    rows: (table) => ({
      lead: "With the database that the run was given as before.db, among its artifacts:",
      command: `sqldiff --primarykey --table ${shellWord(table)} before.db ${databaseArtifact(database)}`,
    }),
  };
}

/** A review spells out hidden characters, so a word with one is quoted in the way that a shell reads back. */
export function shellWord(word: string): string {
  if (visible(word) === word) return shellQuote(word);
  const asBytes = (character: string): string => Buffer.from(character).toHex().replace(/../g, "\\x$&");
  const escaped = [...word].map((one) => (visible(one) !== one || /['\\]/.test(one) ? asBytes(one) : one));
  return `$'${escaped.join("")}'`;
}
