// Dotenv files, read and rewritten so that all else in them keeps its bytes. No value enters our own environment.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { detectEncoding } from "../../protocol/text.ts";

/** In the order in which most loaders let one override the next. */
export const DOTENV_FILES = [".env.development.local", ".env.local", ".env.development", ".env"];

/** Such as SQLAlchemy, sqlx and JDBC put before a path, and the slashes after it. */
export const SQLITE_SCHEME = /^((?:jdbc:)?sqlite3?(?:\+\w+)?:)(\/*)/i;

const START = /(?:^|(?<=[\r\n]))(?:\ufeff|\xef\xbb\xbf)?[ \t]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:(?=[ \t]))[ \t]*/;
// As in the loaders, a quote that does not end a line closes nothing, so a stray one hides no later entry.
const QUOTED = ['"', "'", "`"].map((mark) => `${mark}[^${mark}]*(?:(?<=\\\\)${mark}[^${mark}]*)*${mark}`).join("|");
const ENTRY = new RegExp(`(${START.source})(?:(${QUOTED})(?=[ \\t]*(?:[#\\r\\n]|$))|([^\\r\\n]*))`, "g");

export function isDotenvFile(path: string): boolean {
  return /^\.env($|[.-]|rc$)|\.env$|^\.dev\.vars($|\.)/i.test(basename(path));
}

interface Codec {
  text: string;
  toText(held: string): string;
  fromText(text: string): string;
  toBytes(held: string): Buffer;
}

/** Anything but UTF-16 is held as Latin-1, which keeps every byte whether or not it is valid UTF-8. */
function open(bytes: Buffer): Codec {
  const encoding = detectEncoding(bytes);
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

/** What `changed` has between the start and the end that it shares with `value`. */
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
  const { text, toText } = open(bytes);
  return new Map(
    [...text.matchAll(ENTRY)].map(([, , name = "", quoted, bare]) => [name, toText(splitValue(quoted, bare).value)]),
  );
}

export function rewriteDotenv(bytes: Buffer, change: (name: string, value: string) => string): Buffer {
  const { text, toText, fromText, toBytes } = open(bytes);
  const rewritten = text.replace(ENTRY, (entry, start: string, name: string, quoted?: string, bare?: string) => {
    const { mark, value: held, rest } = splitValue(quoted, bare);
    const value = toText(held);
    const changed = change(name, value);
    if (changed === value) return entry;
    return start + fromText(withQuotes(value, changed, mark)) + (rest.startsWith("#") ? " " : "") + rest;
  });
  return toBytes(rewritten);
}

/** What an application started in `folder` would load. */
export function readDotenvFiles(folder: string): Map<string, string> {
  const entries = DOTENV_FILES.toReversed().flatMap((name) => {
    try {
      return [...parseDotenv(readFileSync(join(folder, name)))];
    } catch {
      // It is missing, or it is a folder: Python's environments are often called .env.
      return [];
    }
  });
  return new Map(entries);
}
