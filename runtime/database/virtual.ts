// Describes SQLite's built-in virtual tables (full-text, R-tree) and the ordinary "shadow" tables
// in which they store their data.
import { fold, tokenize, unquote } from "./sql.ts";

export interface VirtualTable {
  module: string;
  /** `derived` tables only show what is stored elsewhere. Nothing is known of a `foreign` module. */
  kind: "fts" | "rtree" | "geopoly" | "derived" | "foreign";
  /** The tables that may hold its data. */
  shadows: string[];
  /** For a full-text table that does not keep its own text: the table that does, or "" if none does. */
  content: string | undefined;
  /** The column of `content` that gives the rowid. */
  contentRowid: string;
}

const FTS3 = ["content", "segments", "segdir", "docsize", "stat"];
const RTREE = ["node", "rowid", "parent"];
const MODULES = new Map<string, [VirtualTable["kind"], string[]]>([
  ["fts3", ["fts", FTS3]],
  ["fts4", ["fts", FTS3]],
  ["fts5", ["fts", ["content", "data", "idx", "docsize", "config"]]],
  ["rtree", ["rtree", RTREE]],
  ["rtree_i32", ["rtree", RTREE]],
  ["geopoly", ["geopoly", RTREE]],
  ["fts5vocab", ["derived", []]],
  ["fts4aux", ["derived", []]],
  ["fts3tokenize", ["derived", []]],
  ["dbstat", ["derived", []]],
]);

export function describeVirtualTable(name: string, sql: string): VirtualTable {
  const tokens = tokenize(sql);
  const using = tokens.findIndex((token) => fold(token) === "using");
  const module = fold(unquote(tokens[using + 1] ?? ""));
  const [kind, suffixes] = MODULES.get(module) ?? ["foreign", []];
  const option = (key: string): string | undefined => {
    const at = tokens.findIndex((token, index) => index > using && fold(token) === key && tokens[index + 1] === "=");
    if (at < 0 || (module !== "fts4" && module !== "fts5")) return undefined;
    const value = tokens[at + 2] ?? "";
    return value === "," || value === ")" ? "" : unquote(value);
  };
  const content = option("content");
  // An external-content table has no content shadow table, so a table of that name is the user's.
  const keepsText = content === undefined || option("contentless_unindexed") === "1";
  const shadows = suffixes.filter((suffix) => keepsText || suffix !== "content").map((suffix) => `${name}_${suffix}`);
  return { module, kind, shadows, content, contentRowid: option("content_rowid") ?? "rowid" };
}

const VEC0_STORAGE = /^(info|chunks|rowids|auxiliary|(vector_chunks|metadatachunks|metadatatext)\d+)$/;

/**
 * Whether `table` may hold the data of the virtual table `owner`, whose module we lack. SQLite's rule is that such a
 * table is named `<owner>_<anything>`. For sqlite-vec the names are known.
 */
export function mayBeStorageOf(table: string, owner: string, { kind, module }: VirtualTable): boolean {
  if (kind !== "foreign" || !fold(table).startsWith(`${fold(owner)}_`)) return false;
  return module !== "vec0" || VEC0_STORAGE.test(fold(table).slice(owner.length + 1));
}
