// Dotenv files, read and rewritten so that all else in them keeps its bytes. No value enters our own environment.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { detectEncoding } from "../../protocol/text.ts";

/** In the order in which most loaders let one override the next. */
export const DOTENV_FILES = [".env.development.local", ".env.local", ".env.development", ".env"];

const ENTRY =
  /((?:^|(?<=[\r\n]))(?:\ufeff|\xef\xbb\xbf)?[ \t]*(?:export[ \t]+)?([\w.-]+)(?:[ \t]*=|:(?=[ \t]))[ \t]*)("(?:\\[\s\S]|[^"\\])*"|'[^']*'|`[^`]*`|(?:[^ \t\r\n#]|(?<![ \t=])#|[ \t]+(?=[^ \t\r\n#]))*)/g;

export function isDotenvFile(path: string): boolean {
  return /^\.env($|[.-]|rc$)|\.env$|^\.dev\.vars$/i.test(basename(path));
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

function splitQuotes(written: string): { mark: string; value: string } {
  const quoted = /^(["'`])([\s\S]*)\1$/.exec(written);
  return { mark: quoted?.[1] ?? "", value: quoted?.[2] ?? written };
}

function withQuotes(value: string, mark: string): string {
  if (mark === "" && !/[\s#"'`$\\&;()<>|]/.test(value)) return value;
  // Loaders expand $ and \ between double quotes, and not between single ones.
  const marks = /[$\\]/.test(value) ? ["'", "`", '"'] : [mark || '"', '"', "'", "`"];
  const usable = marks.find((candidate) => !value.includes(candidate)) ?? '"';
  return usable + value + usable;
}

/** The last value of each variable. */
export function parseDotenv(bytes: Buffer): Map<string, string> {
  const { text, toText } = open(bytes);
  return new Map(
    [...text.matchAll(ENTRY)].map(([, , name = "", value = ""]) => [name, toText(splitQuotes(value).value)]),
  );
}

export function rewriteDotenv(bytes: Buffer, change: (name: string, value: string) => string): Buffer {
  const { text, toText, fromText, toBytes } = open(bytes);
  const rewritten = text.replace(
    ENTRY,
    (entry: string, start: string, name: string, written: string, offset: number) => {
      const { mark, value } = splitQuotes(toText(written));
      const changed = change(name, value);
      if (changed === value) return entry;
      const gap = text[offset + entry.length] === "#" ? " " : "";
      return start + fromText(withQuotes(changed, mark)) + gap;
    },
  );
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
