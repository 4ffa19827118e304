// Finds each changed file's part of git's patch. Names come from the list of files, never from the
// patch.
import type { FileChange } from "../../protocol/diff.ts";

export interface FilePatch {
  /** From the first `@@` on, without the last line break. Empty if no line changed. */
  hunks: string;
  /** What the lines don't show, such as a new mode. */
  notes: string[];
}

const HEADER = "diff --git ";
const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", t: "\t", n: "\n", v: "\v", f: "\f", r: "\r" };
const KINDS: Record<string, string> = { "100755": "executable", "120000": "symbolic link", "160000": "submodule" };

/**
 * Returns a look-up function. It gives undefined for a file that is missing because the patch was
 * cut.
 */
export function indexPatch(patch: string): (file: FileChange) => FilePatch | undefined {
  const sections = new Map<string, string[]>();
  // Every line of content has a prefix, so no file can forge a header.
  for (const section of `\n${patch.replace(/\n$/, "")}`.split(`\n${HEADER}`).slice(1)) {
    const names = unquote(section.split("\n", 1)[0] ?? "");
    // A file that becomes a link has two sections.
    sections.set(names, [...(sections.get(names) ?? []), section]);
  }
  return ({ path, old_path = path }) => {
    const parts = sections.get(`a/${old_path} b/${path}`)?.map(readSection);
    if (!parts) return undefined;
    const hunks = parts.flatMap((part) => part.hunks || []).join("\n");
    return { hunks, notes: parts.flatMap((part) => part.notes) };
  };
}

function readSection(section: string): FilePatch {
  const start = section.indexOf("\n@@ ");
  const head = start < 0 ? section : section.slice(0, start);
  const changed = /\nold mode (\d+)\nnew mode (\d+)/.exec(head);
  const kind = KINDS[/\n(?:new file mode|index \S+) (\d+)/.exec(head)?.[1] ?? ""];
  const note = changed ? `mode ${changed[1]} → ${changed[2]}` : kind;
  return { hunks: start < 0 ? "" : section.slice(start + 1), notes: note ? [note] : [] };
}

function unquote(names: string): string {
  return names.replace(/"((?:[^"\\]|\\.)*)"/gs, (_quoted, name: string) =>
    name.replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_escape, octal: string | undefined, letter: string) => {
      if (octal === undefined) return ESCAPES[letter] ?? letter;
      const bytes = octal.split("\\").slice(1);
      return Buffer.from(bytes.map((byte) => Number.parseInt(byte, 8))).toString();
    }),
  );
}
