// Small pieces that several views have. The pieces of a diff are the static page's, in changes/report/.
import { html, lineTally, type Markup, rowTally } from "../../changes/report/markup.ts";
import { shellWord } from "../../changes/report/see-more.ts";
import { notComparedLabel } from "../../changes/report/text.ts";
import type { Summary } from "../../protocol/diff.ts";
import { ago, grouped, plural } from "../../protocol/wording.ts";
import { type Params, pathOf, queryOf, type Route } from "../routes.ts";
import { link, type Visit } from "../visit.ts";

export const NOTHING = html`<span class="ui-soft" aria-label="none">–</span>`;

export const current = (isCurrent: boolean): Markup | false => isCurrent && html` aria-current="page"`;

export function stateBadge({ state, running }: { state: string; running: boolean }): Markup {
  if (running) return html`<span class="badge ui-running">running</span>`;
  return html`<span class="badge ${state}">${state.replaceAll("_", " ")}</span>`;
}

const CHECK_SIGNS = { passed: "✓", failed: "✕", outdated: "↻", not_run: "○" };

export function checkMark(status: keyof typeof CHECK_SIGNS, name?: string): Markup {
  const words = status.replace("_", " ");
  const label = name === undefined ? words : html`${name}<span class="ui-unseen">: ${words}</span>`;
  return html`<span class="ui-check ui-${status}" title="${words}"><span aria-hidden="true">${CHECK_SIGNS[status]}</span> ${label}</span>`;
}

export const when = (time: string): Markup => html`<time datetime="${time}" title="${time}">${ago(time)}</time>`;

export function fileCounts({ files, lines }: Summary): Markup | false {
  return files.changed > 0 && html`<span class="ui-line">${plural(files.changed, "file")} ${lineTally(lines)}</span>`;
}

export function dataCounts({ schema, rows, not_compared = [] }: Summary): Markup | false {
  const gaps = not_compared.map((name) => html`<span class="mixed">${notComparedLabel(name)}</span>`);
  const objects = schema.changed > 0 && html`<span>${plural(schema.changed, "schema change")}</span>`;
  return (
    schema.changed + rows.tables + gaps.length > 0 &&
    html`<span class="ui-line">${objects} ${rowTally(rows)}${gaps}</span>`
  );
}

export type Command = [purpose: string, ...words: string[]];

/** The pages only read, so a next step is a command to copy. */
export function commands(...list: (Command | false)[]): Markup {
  const items = list.flatMap((command) => {
    if (!command) return [];
    const [purpose, ...words] = command;
    const line = ["statebox", ...words].map(shellWord).join(" ");
    return html`<li><span>${purpose}</span><code>${line}</code><button type="button" data-copy="${line}" aria-label="Copy: ${line}">Copy</button></li>`;
  });
  return items.length > 0 ? html`<ul class="ui-commands">${items}</ul>` : html``;
}

/** A form that leads to `route`, with `kept` added to what its controls hold. */
export function form(visit: Visit, route: Route, kept: Params, attributes: Markup, controls: Markup): Markup {
  // A value must come back as it is, so its hidden characters are not spelled out.
  const fields = queryOf(visit.token, kept).map(
    ([name, value]) => html`<input type="hidden" name="${name}" value="${{ html: Bun.escapeHTML(value) }}">`,
  );
  return html`<form action="${pathOf(route)}" ${attributes}>${controls}${fields}</form>`;
}

export interface Paging {
  route: Route;
  params: Params;
  /** The parameter that holds the page's number. */
  name: string;
  page: number;
  size: number;
  total: number;
  noun: string;
}

/** A page past the end, as after a rewind, shows the last one. */
export const lastPage = (total: number, size: number): number => Math.max(1, Math.ceil(total / size));

export function pager(visit: Visit, { route, params, name, page, size, total, noun }: Paging): Markup {
  const last = lastPage(total, size);
  if (last === 1) return html``;
  const step = (label: string, to: number, key?: string): Markup => {
    if (to === page || to < 1 || to > last) return html`<span class="ui-button" aria-disabled="true">${label}</span>`;
    const address = link(visit, route, { ...params, [name]: String(to) });
    return html`<a class="ui-button" href="${address}"${key && name === "page" && html` aria-keyshortcuts="${key}"`}>${label}</a>`;
  };
  const shown = `${grouped((page - 1) * size + 1)}–${grouped(Math.min(total, page * size))} of ${plural(total, noun)}`;
  const number = html`<label>Page <input type="number" name="${name}" min="1" max="${String(last)}" value="${String(page)}"> of ${last}</label>`;
  const controls = html`<span class="ui-soft">${shown}</span>${step("Previous", page - 1, "p")}${number}${step("Next", page + 1, "n")}`;
  return form(visit, route, params, html`class="ui-pager" aria-label="Pages of ${noun}s"`, controls);
}

/** Links of which one is the current choice. */
export function choices(label: string, items: { text: Markup; address: string; isCurrent: boolean }[]): Markup {
  const links = items.map(
    ({ text, address, isCurrent }) => html`<a href="${address}"${current(isCurrent)}>${text}</a>`,
  );
  return html`<div class="ui-choices" role="navigation" aria-label="${label}">${links}</div>`;
}

export function searchBox(name: string, value: string | undefined, label: string): Markup {
  return html`<input type="search" name="${name}" value="${value}" placeholder="${label}" aria-label="${label}" aria-keyshortcuts="/" autocomplete="off" spellcheck="false">`;
}

/** Text of several lines that a program or an agent wrote. */
export function output(text: string): Markup {
  const lines = text.trimEnd().split(/\r?\n/);
  return html`<pre class="ui-output">${lines.map((line) => html`${line.replaceAll("\t", "    ")}\n`)}</pre>`;
}
