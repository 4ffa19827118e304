// Reads the files that people write by hand, such as statebox.yml and providers.yml, and reports each
// problem with its file and line.
import { createReadStream } from "node:fs";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { decodeText, refuseNul } from "../protocol/text.ts";
import { type ParsedDocument, parseJsonc, parseYaml, type SyntaxProblem } from "./document-syntax.ts";

const MAX_BYTES = 256 * 1024;
const READ_PROBLEMS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "this is a folder",
  EACCES: "permission to read it is denied",
};
const PASTED: [RegExp, string][] = [
  [/^```/, "a Markdown code fence is not part of the file"],
  [/\u00a0/, "a no-break space stands where a plain space belongs"],
  [/[\u201c\u201d]/, "curly quotes stand where straight ones belong"],
];

/**
 * Reads a JSON, JSONC or YAML file and decodes its value. Each field error that `decode` throws comes out as a line
 * `FILE, line N: field: problem`. A missing file has the code `file_not_found`.
 */
export async function readDocument<T>(file: string, decode: (value: unknown) => T): Promise<T> {
  const text = decodeText(await readStart(file), file).replace(/\r\n?/g, "\n");
  const at = (offset: number): string => `${file}, line ${text.slice(0, offset).split("\n").length}`;
  refuseNul(text, file);
  const parsed = parse(file, text);
  if ("problem" in parsed) {
    const { offset, problem } = pastedCharacter(text, parsed.offset) ?? parsed;
    throw new TasukuError("invalid_syntax", `${at(offset)}: ${problem}.`, { kind: "usage" });
  }
  if (parsed.value === undefined) throw new TasukuError("invalid_syntax", `${at(0)}: it is empty.`, { kind: "usage" });
  try {
    return decode(parsed.value);
  } catch (error) {
    if (!(error instanceof TasukuError) || !error.errors) throw error;
    const lines = error.errors
      .map(({ path, message }) => {
        const keys = path.split("/").slice(1);
        const names = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
        return { offset: parsed.offsetOf(names), says: `${names.map(shown).join(".") || "the document"}: ${message}` };
      })
      .sort((left, right) => left.offset - right.offset)
      .map(({ offset, says }) => `${at(offset)}: ${says}`);
    throw new TasukuError(error.code, lines.join("\n"), { errors: error.errors, kind: "usage" });
  }
}

/** Text pasted from a web page or a chat causes syntax errors that parsers describe badly. This names the cause. */
function pastedCharacter(text: string, offset: number): SyntaxProblem | undefined {
  const line = text.split("\n")[text.slice(0, offset).split("\n").length - 1] ?? "";
  const [, problem] = PASTED.find(([pattern]) => pattern.test(line)) ?? [];
  return problem === undefined ? undefined : { offset, problem };
}

/** The limit is checked while reading, because a pipe or a device has no size to check beforehand. */
async function readStart(file: string): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(file, { end: MAX_BYTES })) chunks.push(chunk);
  } catch (error) {
    const code = errorCode(error) ?? "";
    const message = `${file}: ${READ_PROBLEMS[code] ?? errorMessage(error)}.`;
    throw new TasukuError(code === "ENOENT" ? "file_not_found" : "file_unreadable", message, { kind: "usage" });
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length <= MAX_BYTES) return bytes;
  throw new TasukuError("too_large", `${file}: it is larger than the limit of 256 KiB.`, { kind: "usage" });
}

function parse(file: string, text: string): ParsedDocument | SyntaxProblem {
  const isJson = /\.jsonc?$/i.test(file) || (!/\.ya?ml$/i.test(file) && /^\s*(\{|\/[/*])/.test(text));
  try {
    return isJson ? parseJsonc(text) : parseYaml(text);
  } catch (error) {
    if (error instanceof RangeError) return { offset: 0, problem: "it is nested too deeply" };
    throw error;
  }
}

/** Escapes odd characters: an invisible one may be the cause of the error, and a control character is unsafe to print. */
function shown(key: string): string {
  if (/^[\w-]{1,64}$/.test(key)) return key;
  const escaped = key
    .slice(0, 64)
    .replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `"${escaped}"`;
}
