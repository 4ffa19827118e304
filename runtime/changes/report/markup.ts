import { grouped } from "../../protocol/wording.ts";
import type { Pointer, SeeMore } from "./see-more.ts";
import { visible } from "./text.ts";

/** HTML that is already escaped. A plain string is always treated as untrusted text. */
export interface Markup {
  readonly html: string;
}

type Part = Markup | string | number | false | null | undefined | Part[];

/** A template in which strings are escaped, and their hidden characters spelled out. */
export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return { html: literals.reduce((page, literal, index) => page + render(parts[index - 1]) + literal) };
}

function render(part: Part): string {
  if (typeof part === "string") return Bun.escapeHTML(visible(part));
  if (typeof part === "number") return grouped(part);
  if (Array.isArray(part)) return part.map(render).join("");
  return part ? part.html : "";
}

export interface IndexEntry {
  name: string;
  /** Such as "added". It gives the entry its colour. */
  change: string;
  note: Markup;
}

/** A section adds its entries as it is rendered. */
export interface SectionIndex {
  /** Returns the id that the entry links to. */
  add(entry: IndexEntry): string;
}

export interface SectionHeading {
  /** The target of the link at the top of the page. */
  id: string;
  title: string;
  index?: SectionIndex | undefined;
  more?: SeeMore | undefined;
}

/** A title with a body that can be collapsed, or a title alone. */
export function block(
  title: Markup,
  body: Markup | undefined,
  { open, id }: { open?: boolean; id?: string | undefined },
): Markup {
  const target = id && html` id="${id}"`;
  if (!body) return html`<div class="bare"${target}>${title}</div>\n`;
  return html`<details${open && " open"}><summary>${title}</summary><div${target}>${body}</div></details>\n`;
}

/** Each name is isolated, so that the arrow points from the old one to the new also between right-to-left names. */
export function renamedName(from: string | undefined, to: string): Markup {
  if (from === undefined) return html`<bdi class="name">${to}</bdi>`;
  return html`<span class="name" dir="ltr"><bdi>${from}</bdi> → <bdi>${to}</bdi></span>`;
}

export function badge(change: string): Markup {
  return html`<span class="badge ${change}">${change}</span>`;
}

/** The counts that aren't 0, each as `[style, count, what follows it, what precedes it]`. */
export function tally(...counts: [style: string, count: number, label: string, sign?: string][]): Markup {
  const shown = counts.filter(([, count]) => count > 0);
  const items = shown.map(
    ([style, count, label, sign]) => html`<span class="${style}">${sign}${count} ${label}</span>`,
  );
  return html`<span class="tally">${items}</span>`;
}

export function lineTally({ additions, deletions }: { additions: number; deletions: number }): Markup {
  return tally(["good", additions, "", "+"], ["bad", deletions, "", "−"]);
}

export function rowTally({ inserted, updated, deleted }: Record<"inserted" | "updated" | "deleted", number>): Markup {
  return tally(["good", inserted, "inserted"], ["mixed", updated, "updated"], ["bad", deleted, "deleted"]);
}

/** A note that says what was left out of the page, and how to see it. */
export function cutNote(text: string | false | undefined, rest?: Pointer): Markup {
  if (!text) return html``;
  if (rest?.link) return html`<p class="cut">${text} <a href="${rest.link.address}">${rest.link.text}</a></p>`;
  return html`<p class="cut">${text}${rest && html` ${rest.lead} <code>${rest.command}</code>`}</p>`;
}
