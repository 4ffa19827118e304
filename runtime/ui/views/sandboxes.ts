// All of the project's sandboxes, newest first.

import { html, type Markup } from "../../changes/report/markup.ts";
import { groupAttempts } from "../../statebox/operations/attempt-names.ts";
import { listOperation } from "../../statebox/operations/list.ts";
import { link, param, type Visit } from "../visit.ts";
import { checkMark, choices, commands, dataCounts, fileCounts, form, NOTHING, stateBadge, when } from "./parts.ts";

type Listed = (typeof listOperation.output.static)[number];

const FILTERS = {
  open: ({ state }: Listed) => state !== "promoted" && state !== "discarded",
  promoted: ({ state }: Listed) => state === "promoted",
  discarded: ({ state }: Listed) => state === "discarded",
  all: () => true,
};

export async function sandboxesView(visit: Visit): Promise<Markup> {
  const all = (await listOperation.run({ changes: true }, visit.context)).toReversed();
  const chosen = Object.entries(FILTERS).find(([name]) => name === param(visit, "show")) ?? ["all", FILTERS.all];
  const shown = all.filter(chosen[1]);
  const filters = Object.entries(FILTERS).map(([name, isIn]) => ({
    text: html`${name} <small>${all.filter(isIn).length}</small>`,
    address: link(visit, { view: "sandboxes" }, { show: name }),
    isCurrent: name === chosen[0],
  }));
  const body = shown.length > 0 ? table(visit, shown) : none(all.length > 0 ? `${chosen[0]} ` : "");
  return html`<main id="main"><div id="sandboxes" data-live>
<div class="ui-heading"><h1>Sandboxes</h1>${all.length > 0 && choices("Which sandboxes", filters)}</div>${body}</div></main>`;
}

function none(kind: string): Markup {
  const next = commands(["Run an agent", "agent", "run", "--", "claude"], ["Work by hand", "sandbox", "create"]);
  return html`<p class="empty">No ${kind}sandboxes. A new one appears here by itself.</p>${next}`;
}

function table(visit: Visit, sandboxes: Listed[]): Markup {
  const hasChecks = sandboxes.some(({ checks }) => checks?.length);
  const columns = ["Sandbox", "State", "Files", "Schema and rows", hasChecks && "Checks", "Port"];
  const head = columns.map((name) => name && html`<th scope="col">${name}</th>`);
  const controls = html`<table class="ui-table ui-sandboxes"><thead><tr>${head}</tr></thead>
<tbody>${sandboxes.map((sandbox) => row(visit, sandbox, hasChecks))}</tbody></table>
<div class="ui-actions"><button type="submit" id="compare">Compare the ticked</button>${attemptLinks(visit, sandboxes)}</div>`;
  return form(visit, { view: "compare" }, {}, html`data-choose="2 Infinity"`, controls);
}

function row(visit: Visit, sandbox: Listed, hasChecks: boolean): Markup {
  const { id, state, summary, checks = [], env, base_branch, base_commit, created_at } = sandbox;
  // A discarded sandbox's port may be another's by now.
  const port = state === "discarded" ? undefined : env.PORT;
  const isGone = state === "discarded";
  const marks = isGone ? [] : checks.map(({ name, status }) => checkMark(status, name));
  const unknown = isGone ? NOTHING : html`<span class="ui-soft">not counted</span>`;
  return html`<tr><th scope="row"><div class="ui-pick">
<input type="checkbox" name="id" id="pick-${id}" value="${id}" aria-label="Compare ${id}">
<div><a href="${link(visit, { view: "changes", id })}"><bdi>${id}</bdi></a>
<small>from <bdi>${base_branch ?? base_commit.slice(0, 8)}</bdi>, ${when(created_at)}</small></div></div></th>
<td>${stateBadge(sandbox)}</td>
<td data-label="Files">${summary ? fileCounts(summary) || NOTHING : unknown}</td>
<td data-label="Data">${summary ? dataCounts(summary) || NOTHING : unknown}</td>
${hasChecks && html`<td data-label="Checks">${marks.length > 0 ? html`<span class="ui-line">${marks}</span>` : NOTHING}</td>`}
<td data-label="Port">${port ? html`<code>${port}</code>` : NOTHING}</td></tr>\n`;
}

function attemptLinks(visit: Visit, sandboxes: Listed[]): Markup[] {
  const groups = [...groupAttempts(sandboxes)].filter(([, ids]) => ids.length > 1);
  return groups.map(([name, ids]) => {
    return html`<a href="${link(visit, { view: "compare" }, { id: ids })}">Compare the ${ids.length} attempts of <bdi>${name}</bdi></a>`;
  });
}
