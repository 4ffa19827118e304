// The lines of a patch as a table. diff2html numbers and pairs them and marks the words that
// changed.
import { html as diffToHtml, parse } from "diff2html";
import { plural } from "../../protocol/wording.ts";
import { MAX_LINE_LENGTH, shortenLines } from "./long-lines.ts";
import { cutNote, html, type Markup } from "./markup.ts";
import type { Pointer } from "./see-more.ts";
import { colorLine, colorSides } from "./syntax.ts";
import { visibleCode, withoutUniformCr } from "./text.ts";

export interface CodeRenderer {
  hasRoom(): boolean;
  /** `path` only chooses the language. */
  render(hunks: string, path: string): Promise<Markup>;
}

const MAX_BLOCK_LINES = 1500;
const MAX_CHARACTERS = 2_000_000;
/**
 * The time to colour a line and compare its words grows with the square of its length. This budget
 * covers about 3,000 ordinary lines.
 */
const DECORATION_BUDGET = 12_000_000;
const decorationCost = (line: string): number => (line.length + 20) ** 2;

/**
 * diff2html's own markup is five times the size, and its style sheet can't wrap lines on a phone.
 */
const TEMPLATES = {
  "generic-wrapper": "{{{content}}}",
  "line-by-line-file-diff": "{{{diffs}}}",
  "generic-block-header": '<tr class="hunk"><td colspan="4">{{{blockHeader}}}</tr>',
  "generic-line":
    '<tr class="{{type}}"><td>{{line.oldNumber}}<td>{{line.newNumber}}<td>{{{prefix}}}<td>{{{content}}}</tr>',
};
const ROW = /(<tr class="[^"]*"><td>(\d*)<td>(\d*)<td>[^<]*<td>)(.*?)(?=<\/tr>)/gs;

/** Renders blocks until `maxLines` are used up, and says under each what it cut. */
export function createCodeRenderer(maxLines: number, whole?: Pointer): CodeRenderer {
  const left = { lines: maxLines, characters: MAX_CHARACTERS, decoration: DECORATION_BUDGET };
  return {
    hasRoom: () => left.lines > 0 && left.characters > 0,
    async render(hunks, path) {
      const all = hunks.split("\n");
      const shown = withoutUniformCr(all.slice(0, MAX_BLOCK_LINES));
      const lines = shortenLines(shown).map(visibleCode);
      const text = lines.join("\n");
      const cost = lines.reduce((sum, line) => sum + decorationCost(line), 0);
      const decorate = cost <= left.decoration;
      left.lines -= lines.length;
      left.characters -= text.length;
      if (decorate) left.decoration -= cost;

      const rest = all.length - lines.length;
      const table = html`<table class="code">${await renderRows(text, path, decorate)}</table>`;
      const cuts = [
        rest > 0 && `${plural(rest, "more line")} not shown.`,
        shown.some((line) => line.length > MAX_LINE_LENGTH) && "Long lines are shortened.",
      ];
      return html`${table}${cutNote(cuts.filter(Boolean).join(" "), whole)}`;
    },
  };
}

async function renderRows(hunks: string, path: string, decorate: boolean): Promise<Markup> {
  const files = parse(`diff --git a/file b/file\n--- a/file\n+++ b/file\n${hunks}\n`);
  const rows = diffToHtml(files, {
    drawFileList: false,
    rawTemplates: TEMPLATES,
    maxLineLengthHighlight: decorate ? MAX_LINE_LENGTH : 0,
  });
  const sides = decorate ? await colorSides(files[0]?.blocks ?? [], path) : undefined;
  if (!sides) return { html: rows };
  const color = (_row: string, start: string, oldNumber: string, newNumber: string, content: string): string =>
    start + colorLine(content, newNumber ? sides.after.get(Number(newNumber)) : sides.before.get(Number(oldNumber)));
  return { html: rows.replace(ROW, color) };
}
