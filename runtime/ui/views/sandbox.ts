// One sandbox: its heading and tabs, around the tab that was asked for.
import { html, type Markup } from "../../changes/report/markup.ts";
import { formatCost, formatDuration, shellQuote } from "../../protocol/wording.ts";
import { showOperation } from "../../statebox/operations/show.ts";
import { stampOperation } from "../../statebox/operations/stamp.ts";
import { TABS, type Tab } from "../routes.ts";
import { link, rangeOf, type Visit } from "../visit.ts";
import { changesTab } from "./changes.ts";
import { checksTab } from "./checks.ts";
import { filesTab } from "./files.ts";
import { current, stateBadge, when } from "./parts.ts";
import { rowsTab } from "./rows.ts";
import type { Sandbox, Subject } from "./subject.ts";
import { timelineTab } from "./timeline.ts";

const MAX_COMMAND_LENGTH = 200;

const VIEWS: Record<Tab, (visit: Visit, subject: Subject) => Promise<Markup>> = {
  changes: changesTab,
  files: filesTab,
  rows: rowsTab,
  timeline: timelineTab,
  checks: checksTab,
};

const showsDiff = (tab: Tab): boolean => tab !== "timeline" && tab !== "checks";

export async function sandboxView(visit: Visit, typed: string, tab: Tab): Promise<Markup> {
  const sandbox = await showOperation.run({ id: typed }, visit.context);
  const { id } = sandbox;
  // Taken before the diff, so that a write during the diff counts as a later one. Files
  // that git can't read give no stamp: the diff then says why, and the timeline is still of use.
  const { stamp } = await stampOperation.run({ id }, visit.context).catch(() => ({ stamp: undefined }));
  const subject = { id, sandbox, stamp, range: rangeOf(visit) };
  const isDiff = showsDiff(tab);
  // One tab may fail, as for a lost worktree, while the others still have something to show.
  const content = isDiff && visit.isRefresh ? html`` : await VIEWS[tab](visit, subject).catch(visit.fail);
  const showsNow = isDiff ? (subject.range.to ?? "now") === "now" : visit.query.getAll("point").includes("now");
  return html`<main id="main" data-stamp="${showsNow && stamp}">
<header id="heading" data-live>${heading(sandbox)}</header>${tabs(visit, subject, tab)}
${isDiff && rangeNotice(visit, subject, tab)}${content}</main>`;
}

function heading(sandbox: Sandbox): Markup {
  const { id, state, base_branch, base_commit, created_at, env, exit_code, command, duration_ms, usage } = sandbox;
  const line = command?.map(shellQuote).join(" ") ?? "";
  const shown = line.length > MAX_COMMAND_LENGTH ? `${line.slice(0, MAX_COMMAND_LENGTH).toWellFormed()}…` : line;
  const facts = [
    ["From", html`<bdi>${base_branch}</bdi> <code title="${base_commit}">${base_commit.slice(0, 8)}</code>`],
    ["Created", when(created_at)],
    ["Port", state !== "discarded" && env.PORT],
    ["Exit status", exit_code?.toString()],
    ["Time", duration_ms !== null && formatDuration(duration_ms)],
    ["Cost", typeof usage?.cost_usd === "number" && formatCost(usage.cost_usd)],
    ["Command", shown && html`<code>${shown}</code>`],
  ] as const;
  return html`<div class="title"><h1><bdi>${id}</bdi></h1>${stateBadge(sandbox)}</div>
<dl>${facts.map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

function tabs(visit: Visit, { id, sandbox, range }: Subject, chosen: Tab): Markup {
  // A discard removes the checkpoints and the results of checks.
  const offered = sandbox.state === "discarded" ? TABS.filter(showsDiff) : TABS;
  const items = offered.map((view, at) => {
    const address = link(visit, { view, id }, showsDiff(view) ? range : {});
    return html`<a href="${address}" aria-keyshortcuts="${at + 1}"${current(view === chosen)}>${view}</a>`;
  });
  return html`<div class="ui-tabs" role="navigation" aria-label="Views of the sandbox">${items}</div>`;
}

function rangeNotice(visit: Visit, { id, range: { from, to, against } }: Subject, view: Tab): Markup | undefined {
  if ((from ?? to ?? against) === undefined) return undefined;
  const text =
    against === undefined
      ? html`From point <b>${from ?? "0"}</b> to <b>${to ?? "now"}</b>`
      : html`Compared with <b><bdi>${against}</bdi></b>, in the place of its base`;
  return html`<p class="ui-notice"><span>${text}</span><a href="${link(visit, { view, id })}">Show all its changes</a></p>`;
}
