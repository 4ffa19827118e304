// Edits JSON as text, so that the rest of a file keeps its order, layout and comments. Removing what was
// added gives back the very same text.
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  getNodeValue,
  type JSONPath,
  type Node,
  parseTree,
} from "jsonc-parser";

/** jsonc-parser's `SyntaxKind.CommaToken`. That is a const enum, which has no value to import. */
const COMMA = 5;

function nodeAt(text: string, path: JSONPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

export function valueAt(text: string, path: JSONPath): unknown {
  const node = nodeAt(text, path);
  return node && getNodeValue(node);
}

const endOf = ({ offset, length }: Node): number => offset + length;
const lineStart = (text: string, offset: number): number => text.lastIndexOf("\n", offset) + 1;
const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(lineStart(text, offset)))?.[0] ?? "";

export function replaceValue(text: string, path: JSONPath, value: string): string {
  const { offset, length } = nodeAt(text, path) as Node;
  return applyEdits(text, [{ offset, length, content: JSON.stringify(value) }]);
}

/** Adds a key to an object, or with -1 an item to an array. Missing parents are made. */
export function addValue(text: string, path: JSONPath, value: unknown): string {
  const [parentPath, key] = [path.slice(0, -1), path.at(-1) as string | number];
  const parent = nodeAt(text, parentPath);
  if (!parent) return addValue(text, parentPath, typeof key === "number" ? [value] : { [key]: value });
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const outer = indentAt(text, parent.offset);
  const label = typeof key === "number" ? "" : `${JSON.stringify(key)}: `;
  const last = parent.children?.at(-1);
  const isOneLine = last !== undefined && !text.slice(parent.offset, endOf(parent)).includes("\n");
  const lines = `\n${label}${JSON.stringify(value, null, unit)}`.replaceAll("\n", newline + outer + unit);
  const entry = isOneLine ? ` ${label}${JSON.stringify(value)}` : lines;
  // It goes after any comment on the last entry.
  const end = text.slice(0, endOf(parent) - 1).trimEnd().length;
  const closing = last || text.slice(end, endOf(parent)).includes("\n") ? "" : newline + outer;
  if (!last) return text.slice(0, end) + entry + closing + text.slice(end);
  if (commaAfter(text, last) !== undefined) return `${text.slice(0, end)}${entry},${text.slice(end)}`;
  return `${text.slice(0, endOf(last))},${text.slice(endOf(last), end)}${entry}${text.slice(end)}`;
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  return (scanner.scan() as number) === COMMA ? scanner.getTokenOffset() : undefined;
}

/** Also removes each parent that this leaves empty. */
export function removeValue(text: string, path: JSONPath): string {
  const value = nodeAt(text, path) as Node;
  const entry = value.parent?.type === "property" ? value.parent : value;
  const parent = entry.parent as Node;
  const siblings = parent.children ?? [];
  const previous = siblings[siblings.indexOf(entry) - 1];
  const comma = commaAfter(text, entry) ?? (previous && commaAfter(text, previous));
  const before = text.slice(0, entry.offset).trimEnd();
  // A line comment must keep the line break that ends it.
  const gap = before.slice(Math.max(previous ? endOf(previous) : parent.offset, lineStart(before, before.length)));
  const swallowsRest = gap.includes("//") && !/^,?[ \t]*\r?\n/.test(text.slice(endOf(entry)));
  const offset = swallowsRest ? entry.offset : before.length;
  const cuts = [
    { offset, length: endOf(entry) - offset },
    ...(comma === undefined ? [] : [{ offset: comma, length: 1 }]),
  ];
  const edited = applyEdits(
    text,
    cuts.map((cut) => ({ ...cut, content: "" })),
  );
  const rest = nodeAt(edited, path.slice(0, -1)) as Node;
  const isBlank = edited.slice(rest.offset + 1, endOf(rest) - 1).trim() === "";
  if (!isBlank) return edited;
  return path.length > 1
    ? removeValue(edited, path.slice(0, -1))
    : edited.slice(0, rest.offset + 1) + edited.slice(endOf(rest) - 1);
}
