// Sandboxes side by side. It runs nothing, so it shows the stored checks, and leaves it to
// `statebox compare` to try a promote.
import { differenceLabel, lossesOf, rowsByName, schemaByName } from "../../changes/report/by-name.ts";
import { html, type Markup, rowTally } from "../../changes/report/markup.ts";
import type { Diff } from "../../protocol/diff.ts";
import { usageError } from "../../protocol/errors.ts";
import { formatCost, formatDuration, grouped } from "../../protocol/wording.ts";
import { quickCompareOperation } from "../../statebox/operations/compare.ts";
import { link, type Visit } from "../visit.ts";
import { checkMark, commands, fileCounts, NOTHING, stateBadge } from "./parts.ts";

type Comparison = typeof quickCompareOperation.output.static;
type Compared = Comparison["sandboxes"][number];
type Cell = Markup | string | false | null | undefined;

/** Of each kind of row. */
const MAX_ROWS = 50;

export async function compareView(visit: Visit): Promise<Markup> {
  const ids = visit.query.getAll("id");
  if (ids.length === 0) throw usageError("Tick the sandboxes to compare.");
  const comparison = await quickCompareOperation.run({ ids }, visit.context);
  const { sandboxes, same, warnings } = comparison;
  const head = sandboxes.map(
    ({ id }) => html`<th scope="col"><a href="${link(visit, { view: "changes", id })}"><bdi>${id}</bdi></a></th>`,
  );
  const groups: [title: string, rows: Markup[], legend?: string][] = [
    ["Result", resultRows(visit, sandboxes)],
    ["Changes", changeRows(visit, sandboxes)],
    ["Where they differ", differenceRows(visit, comparison), "Equal letters mean equal content"],
  ];
  const bodies = groups.map(
    ([title, rows, legend]) =>
      rows.length > 0 &&
      html`<tbody><tr class="ui-group"><th scope="rowgroup">${title}</th><td colspan="${sandboxes.length}" class="ui-soft">${legend}</td></tr>${rows}</tbody>`,
  );
  const notes = [
    ...same.map((group) => `The same result: ${group.join(", ")}.`),
    ...warnings.map(({ message }) => message),
  ];
  return html`<main id="main"><div class="ui-heading"><h1>Side by side</h1></div><div id="comparison" data-live>
${notes.map((text) => html`<p class="ui-notice">${text}</p>`)}
<div class="ui-wide" id="columns" tabindex="0" role="region" aria-label="Comparison"><table class="ui-table ui-compare">
<thead><tr><td></td>${head}</tr></thead>${bodies}</table></div></div>
${commands(["Run the checks, and try a promote of each", "compare", ...sandboxes.map(({ id }) => id)])}</main>`;
}

/** A row is left out if it has nothing to say of any sandbox. */
function row(
  label: string,
  sandboxes: Compared[],
  cellOf: (one: Compared) => Cell,
  isAlarming?: (one: Compared) => boolean,
): Markup[] {
  const cells = sandboxes.map(cellOf);
  if (!cells.some(Boolean)) return [];
  const columns = sandboxes.map(
    (one, at) => html`<td${isAlarming?.(one) && html` class="ui-alarm"`}>${cells[at] || NOTHING}</td>`,
  );
  return [html`<tr><th scope="row"><bdi>${label}</bdi></th>${columns}</tr>\n`];
}

function capped(rows: Markup[], { length }: Compared[]): Markup[] {
  if (rows.length <= MAX_ROWS) return rows;
  const rest = html`<tr><th scope="row">and ${rows.length - MAX_ROWS} more</th><td colspan="${length}" class="ui-soft">Each sandbox's own page has them all</td></tr>`;
  return [...rows.slice(0, MAX_ROWS), rest];
}

function resultRows(visit: Visit, all: Compared[]): Markup[] {
  const checks = (all[0]?.checks ?? []).flatMap(({ name }, at) => {
    const statusOf = ({ checks }: Compared) => checks[at]?.status ?? "not_run";
    const cell = (one: Compared): Markup =>
      html`<a href="${link(visit, { view: "checks", id: one.id })}">${checkMark(statusOf(one))}</a>`;
    return row(`Check ${name}`, all, cell, (one) => statusOf(one) === "failed");
  });
  const lossesCell = ({ diff }: Compared): Markup => {
    const { losses, isJudged } = lossesOf(diff);
    const found = losses.map(
      ({ message, certain }) => html`<p class="${certain ? "bad" : "mixed"}">${!certain && "possibly: "}${message}</p>`,
    );
    return html`${found}${!isJudged ? html`<p class="mixed">not compared</p>` : found.length === 0 && "none"}`;
  };
  return [
    ...row("Outcome", all, (one) =>
      stateBadge({ ...one, state: (one.state === "failed" && one.outcome) || one.state }),
    ),
    ...row("Time", all, ({ duration_ms }) => duration_ms !== null && formatDuration(duration_ms)),
    ...row(
      "Tokens",
      all,
      ({ usage }) => usage && `${grouped(usage.input_tokens)} in, ${grouped(usage.output_tokens)} out`,
    ),
    ...row("Cost", all, ({ usage }) => typeof usage?.cost_usd === "number" && formatCost(usage.cost_usd)),
    ...checks,
    ...row("Data lost", all, lossesCell, ({ diff }) => lossesOf(diff).losses.some(({ certain }) => certain)),
    ...row(
      "Warnings",
      all,
      ({ diff }) =>
        diff?.warnings && html`${diff.warnings.map(({ message }) => html`<p class="mixed">${message}</p>`)}`,
    ),
  ];
}

function changeRows(visit: Visit, all: Compared[]): Markup[] {
  const byName = (read: (diff: Diff, id: string) => [name: string, cell: Cell][]): Markup[] => {
    const cells = new Map(all.map(({ id, diff }) => [id, new Map(diff ? read(diff, id) : [])]));
    const names = [...new Set([...cells.values()].flatMap((one) => [...one.keys()]))].sort();
    return capped(
      names.flatMap((name) => row(name, all, ({ id }) => cells.get(id)?.get(name))),
      all,
    );
  };
  const rowLinks = (diff: Diff, id: string): [string, Cell][] =>
    rowsByName(diff).map(([name, table]) => {
      const address = link(visit, { view: "rows", id }, { db: table.database, table: table.name });
      return [
        `rows of ${name}`,
        table.inserted + table.updated + table.deleted > 0 && html`<a href="${address}">${rowTally(table)}</a>`,
      ];
    });
  return [
    ...row("Files", all, ({ summary }) => (summary ? fileCounts(summary) : "unknown")),
    ...byName(schemaByName),
    ...byName(rowLinks),
  ];
}

function differenceRows(visit: Visit, { sandboxes, differences }: Comparison): Markup[] {
  // Each kind is cut by itself, so that many files don't hide the tables.
  return [...Map.groupBy(differences, ({ kind }) => kind).values()].flatMap((found) => {
    const rows = found.flatMap((difference) => {
      const { kind, name, database, groups } = difference;
      const against = groups[0]?.[0];
      return row(differenceLabel(difference), sandboxes, ({ id }) => {
        const at = groups.findIndex((group) => group.includes(id));
        if (at < 0) return false;
        const letter = html`<span class="ui-variant${at > 0 && " ui-other"}">${at < 26 ? String.fromCharCode(65 + at) : at + 1}</span>`;
        if (at === 0 || kind === "data_file") return letter;
        const view = ({ file: "files", rows: "rows", schema: "changes" } as const)[kind];
        const subject = { files: { path: name }, rows: { db: database ?? undefined, table: name }, changes: {} }[view];
        return html`${letter}<a href="${link(visit, { view, id }, { against, ...subject })}">against <bdi>${against}</bdi></a>`;
      });
    });
    return capped(rows, sandboxes);
  });
}
