// Every changed row, a page at a time, by table, kind and key.
import { rowsByName } from "../../changes/report/by-name.ts";
import { html, type Markup, rowTally } from "../../changes/report/markup.ts";
import { rowGrid } from "../../changes/report/row-tables.ts";
import { sampleGrid } from "../../changes/report/rows.ts";
import { MAIN_DATABASE, qualified } from "../../protocol/databases.ts";
import { rowsOperation } from "../../statebox/operations/rows.ts";
import type { Route } from "../routes.ts";
import { flagsOf, link, pageNumber, param, type Visit } from "../visit.ts";
import { choices, commands, current, form, lastPage, pager, searchBox } from "./parts.ts";
import { diffOf, remembered, type Subject } from "./subject.ts";

const ROWS_ON_A_PAGE = 100;
/** Reading any page means comparing the whole table, so its neighbours are read with it. */
const ROWS_READ_AHEAD = 1000;
const KINDS = { insert: "inserted", update: "updated", delete: "deleted" } as const;

type Kind = keyof typeof KINDS;

export async function rowsTab(visit: Visit, subject: Subject): Promise<Markup> {
  const { diff } = await diffOf(visit, subject);
  const tables = rowsByName(diff);
  const gaps = (diff.warnings ?? []).map(({ message }) => html`<p class="ui-notice">${message}</p>`);
  const first = tables[0]?.[1];
  const typed = param(visit, "table");
  const [table, db] = typed === undefined ? [first?.name, first?.database] : [typed, param(visit, "db")];
  if (table === undefined) {
    return html`${gaps}<p class="empty">No changed rows${gaps.length > 0 && " in what could be compared"}.</p>`;
  }
  const route: Route = { view: "rows", id: subject.id };
  const at = tables.findIndex(([label]) => label === qualified(db, table));
  const items = tables.map(([label, one], index) => {
    const address = link(visit, route, { ...subject.range, db: one.database, table: one.name });
    const key = index === at + 1 ? "j" : index === at - 1 && "k";
    return html`<a href="${address}"${current(index === at)}${key && html` aria-keyshortcuts="${key}"`}><bdi class="name">${label}</bdi>${rowTally(one)}</a>\n`;
  });
  const list = html`<div class="ui-side ui-tables" role="navigation" aria-label="Changed tables">${items}</div>`;
  const rows = await tableRows(visit, subject, table, db === MAIN_DATABASE ? undefined : db).catch(visit.fail);
  return html`${gaps}<div class="ui-split">${items.length > 0 ? list : html`<div></div>`}<div>${rows}</div></div>`;
}

async function tableRows(visit: Visit, subject: Subject, table: string, db: string | undefined): Promise<Markup> {
  const { id, range } = subject;
  const route: Route = { view: "rows", id };
  // The operation refuses any other word.
  const kind = param(visit, "kind") as Kind | undefined;
  const key = param(visit, "key");
  const params = { ...range, db, table, kind, key };
  const read = async (page: number) => {
    const first = (page - 1) * ROWS_ON_A_PAGE;
    const offset = first - (first % ROWS_READ_AHEAD);
    const input = { id, ...params, context: true, offset, limit: ROWS_READ_AHEAD };
    const ask = () => rowsOperation.run(input, visit.context);
    const found = await remembered(visit, subject, { kind: "rows", params: input }, ask);
    return { ...found, rows: found.rows.slice(first - offset, first - offset + ROWS_ON_A_PAGE) };
  };
  const asked = await read(pageNumber(visit));
  const page = Math.min(pageNumber(visit), lastPage(asked.total, ROWS_ON_A_PAGE));
  const found = page === pageNumber(visit) ? asked : await read(page);

  const choice = (name: Kind | undefined, word: string, count: number) => ({
    text: html`${word} <small>${count}</small>`,
    address: link(visit, route, { ...params, kind: name }),
    isCurrent: name === kind,
  });
  const kinds = choices("Kinds of change", [
    choice(undefined, "all", found.inserted + found.updated + found.deleted),
    ...Object.entries(KINDS).map(([name, word]) => choice(name as Kind, word, found[word])),
  ]);
  const box = html`${searchBox("key", key, "Key, such as 42 or 42*")}<button type="submit">Find</button>`;
  const search = form(visit, route, { ...params, key: undefined }, html`class="ui-search" role="search"`, box);
  const grid =
    found.total > 0
      ? html`<div class="ui-card">${rowGrid(found.table, sampleGrid(found.rows, found.columns))}</div>`
      : html`<p class="empty">No ${kind ? KINDS[kind] : "changed"} row of <bdi>${found.table}</bdi>${key && html` has the key <b>${key}</b>`}.</p>`;
  const pages = pager(visit, {
    route,
    params,
    name: "page",
    page,
    size: ROWS_ON_A_PAGE,
    total: found.total,
    noun: "row",
  });
  const flags = flagsOf({ rows: table, db, ...range, kind, key });
  return html`<div class="ui-heading">${kinds}${search}</div>${pages}${grid}
${commands(found.total > 0 && ["All of these, for a program", "diff", id, ...flags, "--jsonl"])}`;
}
