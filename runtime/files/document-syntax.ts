// Parses JSON, JSONC and YAML, and keeps the position of each field so that an error can give its line.
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { isAlias, isMap, isNode, isScalar, isSeq, parseDocument, visit } from "yaml";

export interface ParsedDocument {
  value: unknown;
  /** Where the field starts or, if it is absent, its nearest parent. */
  offsetOf(path: string[]): number;
}

/** No message quotes the text, which may hold a secret. */
export interface SyntaxProblem {
  offset: number;
  problem: string;
}

function inWords(code: string): string {
  return code
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .toLowerCase();
}

export function parseJsonc(text: string): ParsedDocument | SyntaxProblem {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) return { offset: error.offset, problem: `not valid JSON: ${inWords(printParseErrorCode(error.error))}` };
  const repeated = root && repeatedKey(root);
  if (repeated) return { offset: repeated.offset, problem: "this key is given twice" };
  return {
    value: root && getNodeValue(root),
    offsetOf(path) {
      let node = root;
      let offset = root?.offset ?? 0;
      for (const key of path) {
        const property = node?.type === "object" ? node.children?.find((child) => keyOf(child) === key) : undefined;
        node = node?.type === "array" ? node.children?.[Number(key)] : property?.children?.[1];
        offset = (property ?? node)?.offset ?? offset;
      }
      return offset;
    },
  };
}

function keyOf(property: Node): unknown {
  return property.children?.[0]?.value;
}

function repeatedKey(node: Node): Node | undefined {
  const seen = new Set<unknown>();
  for (const child of node.children ?? []) {
    if (node.type === "object" && seen.has(keyOf(child))) return child;
    seen.add(keyOf(child));
    const repeated = repeatedKey(child);
    if (repeated) return repeated;
  }
  return undefined;
}

const YAML_PROBLEMS: Record<string, string> = {
  DUPLICATE_KEY: "this key is given twice",
  MULTIPLE_DOCS: "a second document starts here, and the file must hold one",
  TAB_AS_INDENT: "YAML is indented with spaces, not tabs",
  BLOCK_AS_IMPLICIT_KEY: "not valid YAML: check the indentation, and quote a value that holds a colon and a space",
  MISSING_CHAR: "not valid YAML: a quote, bracket, comma, colon or space is missing",
  TAG_RESOLVE_FAILED: "YAML tags are not supported: quote a value that starts with !",
};

export function parseYaml(text: string): ParsedDocument | SyntaxProblem {
  // A closing `---` starts a second document, but an empty one.
  const source = text.replace(/\n---\s*$/, "\n");
  const options = { prettyErrors: false, merge: true, stringKeys: true, resolveKnownTags: false };
  const document = parseDocument(source, { ...options, logLevel: "error" });
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    return { offset: error.pos[0], problem: YAML_PROBLEMS[error.code] ?? `not valid YAML: ${inWords(error.code)}` };
  }
  let value: unknown;
  try {
    value = document.toJS() ?? undefined;
  } catch {
    const aliases: { offset: number; known: boolean }[] = [];
    visit(document, {
      Alias: (_, alias) => void aliases.push({ offset: alias.range?.[0] ?? 0, known: !!alias.resolve(document) }),
    });
    const unknown = aliases.find(({ known }) => !known);
    if (unknown) return { ...unknown, problem: "this alias has no anchor: quote a value that starts with *" };
    return { offset: aliases[0]?.offset ?? 0, problem: "the aliases expand too far, or merge what is no mapping" };
  }
  return {
    value,
    offsetOf(path) {
      let node: unknown = document.contents;
      let offset = document.contents?.range[0] ?? 0;
      for (const key of path) {
        if (isAlias(node)) node = node.resolve(document);
        const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
        node = isSeq(node) ? node.items[Number(key)] : pair?.value;
        const start = pair?.key ?? node;
        if (isNode(start)) offset = start.range?.[0] ?? offset;
      }
      return offset;
    },
  };
}
