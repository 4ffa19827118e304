// A sandbox's checkpoints, beside the diff of the step or range that is chosen among them.
import { html, type Markup, rowTally } from "../../changes/report/markup.ts";
import { changedRows } from "../../changes/report/text.ts";
import { qualified } from "../../protocol/databases.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { plural } from "../../protocol/wording.ts";
import { logOperation } from "../../statebox/operations/log.ts";
import { link, type Visit } from "../visit.ts";
import { review } from "./changes.ts";
import { commands, fileCounts, form, when } from "./parts.ts";
import type { Subject } from "./subject.ts";

type Step = (typeof logOperation.output.static)["steps"][number];

const START = "0";
const NOW = "now";
/** Of tables, and of losses, for each step. */
const MAX_NAMED = 3;

export async function timelineTab(visit: Visit, subject: Subject): Promise<Markup> {
  const { id } = subject;
  const { steps: all } = await logOperation.run({ id }, visit.context);
  const steps = all.filter(({ checkpoint }) => checkpoint.number > 0);
  const points = [START, ...steps.map(({ checkpoint }) => String(checkpoint.number)), NOW];
  const asked = visit.query.getAll("point");
  const ticked = points.filter((point) => asked.includes(point));
  if (ticked.length > 2 || asked.some((point) => !points.includes(point))) {
    throw new TasukuError("checkpoint_not_found", `Choose one or two of the points that ${id} has.`);
  }
  const to = ticked.at(-1);
  const from = ticked.length === 2 ? ticked[0] : points[points.indexOf(to ?? START) - 1];
  const covered = from && to ? points.slice(points.indexOf(from) + 1, points.indexOf(to) + 1) : [];

  const item = (
    point: string,
    title: Markup,
    time: string | undefined,
    details: Markup,
    isDestructive = false,
  ): Markup => {
    const isChosen = covered.includes(point);
    const distance = points.indexOf(point) - points.indexOf(to ?? START);
    const key = point !== START && (distance === 1 ? "j" : distance === -1 && "k");
    const address = link(visit, { view: "timeline", id }, { point: point === START ? [START, NOW] : point });
    return html`<li class="${isChosen && "ui-chosen"} ${isDestructive && "ui-destructive"}"${isChosen && html` aria-current="step"`}>
<input type="checkbox" name="point" id="point-${point}" value="${point}" aria-label="Point ${point}"${ticked.includes(point) && " checked"}>
<span class="ui-point">${point === NOW ? "•" : point}</span><div>${time && when(time)}<a href="${address}"${key && html` aria-keyshortcuts="${key}"`}>${title}</a>${details}</div></li>\n`;
  };
  const items = [
    item(START, html`The start`, subject.sandbox.created_at, html``),
    ...steps.map((step) =>
      item(
        String(step.checkpoint.number),
        titleOf(step),
        step.checkpoint.created_at,
        describe(step),
        isDestructive(step),
      ),
    ),
    item(NOW, html`Now`, undefined, html`<p class="ui-soft">What no checkpoint has yet</p>`),
  ];
  const controls = html`<div class="ui-actions"><button type="submit">Show the ticked</button><span class="ui-soft">One for a step, two for a range</span></div>
<ol class="ui-side ui-steps" id="steps" data-live>${items}</ol>`;
  const list = form(visit, { view: "timeline", id }, {}, html`data-choose="1 2"`, controls);
  if (visit.isRefresh) return list;
  const chosen = from && to ? await rangeView(visit, subject, from, to, covered.length) : invitation(id, steps.length);
  return html`<div class="ui-split ui-roomy">${list}<div>${chosen}</div></div>`;
}

const isDestructive = ({ losses }: Step): boolean => losses.some(({ certain }) => certain);

function titleOf({ checkpoint: { number, message }, names }: Step): Markup {
  const labels = names.map((name) => html` <span class="badge"><bdi>${name}</bdi></span>`);
  return html`<bdi>${message ?? `Checkpoint ${number}`}</bdi>${labels}`;
}

function describe({ checkpoint, tables, losses, renames, incomplete }: Step): Markup {
  const lines = [
    ...renames.map(({ kind, from, to }) => html`${kind} <bdi>${from}</bdi> renamed to <bdi>${to}</bdi>`),
    ...tables
      .filter((table) => table.old_name === undefined || changedRows(table) > 0)
      .map(
        (table) =>
          html`<span class="ui-line"><span><bdi>${qualified(table.database, table.name)}</bdi> ${table.old_name === undefined && table.schema}</span>${rowTally(table)}</span>`,
      ),
  ];
  const lost = losses.map(
    ({ message, certain }) =>
      html`<span class="${certain ? "bad" : "mixed"}"><b>${certain ? "Destructive:" : "Possible loss:"}</b> ${message}</span>`,
  );
  const some = (list: Markup[], noun: string): Markup[] =>
    list.length > MAX_NAMED ? [...list.slice(0, MAX_NAMED), html`and ${plural(list.length - MAX_NAMED, noun)}`] : list;
  const facts = [
    fileCounts(checkpoint.summary),
    ...some(lines, "more table"),
    ...some(lost, "more warning"),
    incomplete && html`<span class="mixed">The data was not fully compared</span>`,
  ];
  return html`${facts.map((fact) => fact && html`<p>${fact}</p>`)}`;
}

function invitation(id: string, steps: number): Markup {
  if (steps > 0)
    return html`<p class="empty">Choose a step to see what it changed, or tick two points for the range between them.</p>`;
  return html`<p class="empty">No checkpoint yet.</p>${commands(["Make one", "checkpoint", id])}`;
}

async function rangeView(visit: Visit, subject: Subject, from: string, to: string, steps: number): Promise<Markup> {
  const { id, sandbox } = subject;
  const range = { from, to, against: undefined };
  const step = to === NOW ? "Since the last checkpoint" : `Step ${to}`;
  const next = commands(
    sandbox.state !== "promoted" && ["Rewind to before it", "rewind", id, from],
    to !== NOW && ["Fork from after it", "create", "--from", `${id}:${to}`],
  );
  return html`<div class="ui-heading"><h2>${steps === 1 ? step : `From point ${from} to ${to}`}</h2></div>
${await review(visit, { ...subject, range }, () => next)}`;
}
