// Reads dotenv files, and rewrites a value in one so that every other byte stays as it was. No value
// enters our own environment.
//
// `parseEnv` of node:util can't do this job. It doesn't say where a value is, which a rewrite needs.
// For reading alone it agrees with us on ordinary files, but after a value with a stray opening
// quote it swallows the entries that follow, which the dotenv package does not, and it cuts an
// unquoted a#b short, which a shell does not. A database's variable that we missed would be left
// pointing at the real file. The differences are pinned in dotenv-loaders.test.ts.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { TasukuError } from "../../protocol/errors.ts";
import { refuseNul } from "../../protocol/text.ts";

/** Most loaders let each of these override those after it. */
export const DOTENV_FILES = [".env.development.local", ".env.local", ".env.development", ".env"];

/** The scheme that SQLAlchemy, sqlx, JDBC and others put before a path, and the slashes after it. */
export const SQLITE_SCHEME = /^((?:jdbc:)?sqlite3?(?:\+\w+)?:)(\/*)/i;

const START = /(?:^|(?<=[\r\n]))(?:\ufeff|\xef\xbb\xbf)?[ \t]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:(?=[ \t]))[ \t]*/;
// As in the dotenv package, a closing quote counts only at the end of a line or before a comment.
const QUOTED = ['"', "'", "`"].map((mark) => `${mark}[^${mark}]*(?:(?<=\\\\)${mark}[^${mark}]*)*${mark}`).join("|");
const ENTRY = new RegExp(`(${START.source})(?:(${QUOTED})(?=[ \\t]*(?:[#\\r\\n]|$))|([^\\r\\n]*))`, "g");

export function isDotenvFile(path: string): boolean {
  return /^\.env($|[.-]|rc$)|\.env$|^\.dev\.vars($|\.)/i.test(basename(path));
}

/** Converts between a file's bytes, the lossless string that is searched ("held"), and real text. */
interface Codec {
  text: string;
  toText(held: string): string;
  fromText(text: string): string;
  toBytes(held: string): Buffer;
}

/** Anything but UTF-16 is held as Latin-1, which keeps every byte whether or not it is valid UTF-8. */
function codecFor(bytes: Buffer): Codec {
  const encoding = getBOMEncoding(bytes) ?? "utf-8";
  if (encoding === "utf-8") {
    return {
      text: bytes.toString("latin1"),
      toText: (held) => Buffer.from(held, "latin1").toString(),
      fromText: (text) => Buffer.from(text).toString("latin1"),
      toBytes: (held) => Buffer.from(held, "latin1"),
    };
  }
  const ordered = (units: Buffer): Buffer => (encoding === "utf-16be" ? units.swap16() : units);
  return {
    text: ordered(Buffer.from(bytes.subarray(0, bytes.length & ~1))).toString("utf16le"),
    toText: (held) => held,
    fromText: (text) => text,
    toBytes: (held) => ordered(Buffer.from(held, "utf16le")),
  };
}

/** A value between its quotes, or else the rest of a line, which may end in a comment. */
function splitValue(quoted: string | undefined, bare = ""): { mark: string; value: string; rest: string } {
  if (quoted) return { mark: quoted.charAt(0), value: quoted.slice(1, -1), rest: "" };
  let end = /(?<![^ \t])#|$/.exec(bare)?.index ?? 0;
  while (bare[end - 1] === " " || bare[end - 1] === "\t") end--;
  return { mark: "", value: bare.slice(0, end), rest: bare.slice(end) };
}

/** The new part of `changed`: what is left without the start and the end that it shares with `value`. */
function inserted(value: string, changed: string): string {
  let [head, tail] = [0, 0];
  const shorter = Math.min(value.length, changed.length);
  while (head < shorter && value[head] === changed[head]) head++;
  while (head + tail < shorter && value.at(-1 - tail) === changed.at(-1 - tail)) tail++;
  return changed.slice(head, changed.length - tail);
}

/** The quotes stay as they were unless the new part needs others: the rest of the value may rely on them. */
function withQuotes(value: string, changed: string, mark: string): string {
  const fresh = inserted(value, changed);
  if (mark === "" && !/[\s#"'`$\\&;()<>|]/.test(fresh)) return changed;
  // Loaders expand $ and \ between double quotes, and not between single ones.
  const marks = /[$\\`]/.test(fresh) ? ["'", "`", '"'] : [mark || '"', '"', "'", "`"];
  const usable = marks.find((candidate) => !(candidate === mark ? fresh : changed).includes(candidate)) ?? '"';
  return usable + changed + usable;
}

/** The last value of each variable. */
export function parseDotenv(bytes: Buffer): Map<string, string> {
  const { text, toText } = codecFor(bytes);
  return new Map(
    [...text.matchAll(ENTRY)].map(([, , name = "", quoted, bare]) => [name, toText(splitValue(quoted, bare).value)]),
  );
}

/** An entry for which `change` returns null is removed. */
export function rewriteDotenv(bytes: Buffer, change: (name: string, value: string) => string | null): Buffer {
  const { text, toText, fromText, toBytes } = codecFor(bytes);
  const rewritten = text.replace(ENTRY, (entry, start: string, name: string, quoted?: string, bare?: string) => {
    const { mark, value: held, rest } = splitValue(quoted, bare);
    const value = toText(held);
    const changed = change(name, value);
    if (changed === value) return entry;
    if (changed === null) return /^(\ufeff|\xef\xbb\xbf)/.exec(start)?.[0] ?? "";
    return start + fromText(withQuotes(value, changed, mark)) + (rest.startsWith("#") ? " " : "") + rest;
  });
  return toBytes(rewritten);
}

/** Adds entries at the end, in the file's own encoding and line ending. */
export function appendToDotenv(bytes: Buffer, entries: [name: string, value: string][]): Buffer {
  if (entries.length === 0) return bytes;
  const { text, fromText, toBytes } = codecFor(bytes);
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const lines = entries.map(([name, value]) => `${name}=${withQuotes("", value, "")}${newline}`);
  return toBytes(text + (/(^|[\r\n])$/.test(text) ? "" : newline) + fromText(lines.join("")));
}

/**
 * Refuses a file whose only entries have NULs between their letters, since we could not point them
 * at a fork. A NUL alone is no reason: an encrypted file or an editor's `.env.swp` has them too.
 */
export function readDotenvBytes(path: string, shownAs = path): Buffer {
  const bytes = readFileSync(path);
  const { text } = codecFor(bytes);
  if (/\w\0\w\0( \0)*=/.test(text) && parseDotenv(bytes).size === 0) refuseNul(text, shownAs);
  return bytes;
}

/** What an application started in `folder` would load. */
export function readDotenvFiles(folder: string): Map<string, string> {
  const entries = DOTENV_FILES.toReversed().flatMap((name) => {
    try {
      return [...parseDotenv(readDotenvBytes(join(folder, name)))];
    } catch (error) {
      if (error instanceof TasukuError) throw error;
      // It is missing, or it is a folder: Python's environments are often called .env.
      return [];
    }
  });
  return new Map(entries);
}
