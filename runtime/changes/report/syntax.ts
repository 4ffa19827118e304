// Adds syntax colours from highlight.js to lines in which diff2html has already marked the changed
// words.
import type { DiffBlock } from "diff2html/lib/types";
import type { LanguageFn } from "highlight.js";
import hljs from "highlight.js/lib/core";

/** By the end of a file's name. Each is loaded only if a file needs it. */
const LANGUAGES: [RegExp, () => Promise<{ default: LanguageFn }>][] = [
  [/\.[cm]?tsx?$/, () => import("highlight.js/lib/languages/typescript")],
  [/\.[cm]?jsx?$/, () => import("highlight.js/lib/languages/javascript")],
  [/\.sql$/, () => import("highlight.js/lib/languages/sql")],
  [/\.jsonc?$/, () => import("highlight.js/lib/languages/json")],
  [/\.ya?ml$/, () => import("highlight.js/lib/languages/yaml")],
  [/\.(toml|ini)$/, () => import("highlight.js/lib/languages/ini")],
  [/\.(sh|bash|zsh)$/, () => import("highlight.js/lib/languages/bash")],
  [/\.py$/, () => import("highlight.js/lib/languages/python")],
  [/\.rb$/, () => import("highlight.js/lib/languages/ruby")],
  [/\.go$/, () => import("highlight.js/lib/languages/go")],
  [/\.rs$/, () => import("highlight.js/lib/languages/rust")],
  [/\.java$/, () => import("highlight.js/lib/languages/java")],
  [/\.php$/, () => import("highlight.js/lib/languages/php")],
  [/\.(c|h|cc|cpp|hpp)$/, () => import("highlight.js/lib/languages/cpp")],
  [/\.css$/, () => import("highlight.js/lib/languages/css")],
  [/\.(html?|xml|svg|vue|svelte)$/, () => import("highlight.js/lib/languages/xml")],
];

/** One line, as runs of characters that share a style. The style may be "". */
type Stretches = { style: string; length: number }[];
type Side = Map<number, Stretches>;

const ENTITY = /&[#\w]+;/g;

/**
 * The colours of each line, by its number. A hunk's side is read whole, as a comment or string may
 * span lines.
 */
export async function colorSides(
  blocks: DiffBlock[],
  path: string,
): Promise<{ before: Side; after: Side } | undefined> {
  const match = LANGUAGES.find(([ending]) => ending.test(path.toLowerCase()));
  if (!match) return undefined;
  const language = match[0].source;
  if (!hljs.getLanguage(language)) hljs.registerLanguage(language, (await match[1]()).default);

  const colorSide = (number: "oldNumber" | "newNumber"): Side => {
    const side: Side = new Map();
    for (const block of blocks) {
      const lines = block.lines.filter((line) => line[number] !== undefined);
      const code = lines.map((line) => line.content.slice(1)).join("\n");
      const colored = stretchesByLine(hljs.highlight(code, { language, ignoreIllegals: true }).value);
      for (const [index, line] of lines.entries()) side.set(Number(line[number]), colored[index] ?? []);
    }
    return side;
  };
  return { before: colorSide("oldNumber"), after: colorSide("newNumber") };
}

function stretchesByLine(highlighted: string): Stretches[] {
  const lines: Stretches[] = [[]];
  const styles: string[] = [];
  for (const [token] of highlighted.matchAll(/<[^>]*>|\n|[^<\n]+/g)) {
    if (token === "\n") lines.push([]);
    else if (token === "</span>") styles.pop();
    else if (token.startsWith("<")) styles.push(/hljs-([\w-]+)/.exec(token)?.[1] ?? "");
    else lines.at(-1)?.push({ style: styles.at(-1) ?? "", length: token.replace(ENTITY, "&").length });
  }
  return lines;
}

/**
 * Only wraps parts of `content`, which is escaped already, so the text stays the same whatever the
 * colours are.
 */
export function colorLine(content: string, stretches: Stretches = []): string {
  const styles = stretches.flatMap(({ style, length }) => Array<string>(length).fill(style));
  let colored = "";
  let open = "";
  let position = 0;
  for (const [token] of content.matchAll(/<[^>]*>|&[#\w]+;|./gs)) {
    const style = token.startsWith("<") ? "" : (styles[position++] ?? "");
    if (style !== open) colored += (open && "</span>") + (style && `<span class="hl-${style}">`);
    open = style;
    colored += token;
  }
  return colored + (open && "</span>");
}
