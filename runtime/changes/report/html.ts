// The review page: one file with no script, which loads nothing.

import type { Diff } from "../../protocol/diff.ts";
import { plural } from "../../protocol/wording.ts";
import { reviewTotals } from "../review.ts";
import changeStyles from "./changes.css" with { type: "text" };
import { cutNote, html, lineTally, type Markup, rowTally, tally } from "./markup.ts";
import pageStyles from "./page.css" with { type: "text" };
import { type Reader, seeMore } from "./see-more.ts";
import { isEmpty, noChangesNote, notComparedLabel, warningLines } from "./text.ts";
import { reviewWarnings, type WarningSources } from "./warnings.ts";

export interface ReportOutcome {
  exit_code?: number | null | undefined;
  error?: string | null | undefined;
  command?: string[] | null | undefined;
  base_commit?: string | null | undefined;
}

export interface ReportInput extends WarningSources {
  patch: string;
  /** Where the page's reader can see what it leaves out. In statebox, unless this says otherwise. */
  reader?: Reader | undefined;
  outcome?: ReportOutcome | undefined;
}

const MAX_WARNINGS = 100;
const MAX_COMMAND_LENGTH = 1000;
const EMPTY_PAGE_STYLE = styleAndPolicy(pageStyles);

export async function renderReport(input: ReportInput): Promise<string> {
  const { diff } = input;
  // Most runs change nothing, so load the rendering libraries only when needed.
  const changes = isEmpty(diff)
    ? html`<p class="empty">${noChangesNote(diff)}</p>`
    : await (await import("./sections.ts")).changeSections(input);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
${isEmpty(diff) ? EMPTY_PAGE_STYLE : styleAndPolicy(pageStyles + changeStyles)}
<title>${diff.id} · sandbox review</title>
</head>
<body>
<header>${heading(diff, input.outcome ?? {})}${counts(diff)}</header>
<main>${warnings(input)}${changes}</main>
</body>
</html>
`.html;
}

/** The policy allows this one style sheet, and nothing else at all. */
function styleAndPolicy(css: string): Markup {
  // A browser hashes the text after turning CRLF, which a checkout may have, into LF.
  const styles = css.replace(/\r?\n */g, "\n");
  const hash = new Bun.CryptoHasher("sha256").update(styles).digest("base64");
  const policy = `default-src 'none'; style-src 'sha256-${hash}'; base-uri 'none'; form-action 'none'`;
  return { html: `<meta http-equiv="Content-Security-Policy" content="${policy}">\n<style>${styles}</style>` };
}

function heading(
  { id, state, live, range, against }: Diff,
  { exit_code, error, command, base_commit }: ReportOutcome,
): Markup {
  const whole = live ? "live: the sandbox as it was when this page was made" : "frozen at finalize";
  const facts = [
    ["Diff", against ? `${range?.to} against ${against}` : range ? `from point ${range.from} to ${range.to}` : whole],
    ["Exit status", exit_code?.toString()],
    ["Base", base_commit && html`<code title="${base_commit}">${base_commit.slice(0, 10)}</code>`],
    ["Command", command && html`<code>${commandLine(command)}</code>`],
  ] as const;
  return html`<p class="eyebrow">Sandbox review</p>
<div class="title"><h1>${id}</h1><span class="badge ${state}">${state.replaceAll("_", " ")}</span></div>
<dl>${facts.map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
${error && html`<p class="error">${error.split(/\r?\n/).map((line) => html`${line}\n`)}</p>`}`;
}

function commandLine(argv: string[]): string {
  const quote = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const line = argv.map(quote).join(" ");
  return line.length > MAX_COMMAND_LENGTH ? `${line.slice(0, MAX_COMMAND_LENGTH).toWellFormed()}…` : line;
}

export function counts(diff: Diff): Markup {
  const { files, lines, schema, rows, lostValues, not_compared = [] } = reviewTotals(diff);
  const hasUnreadTables = diff.warnings?.some(({ code }) => code === "table_not_compared");
  const card = (target: string, count: number, noun: string, details: Markup): Markup => {
    const body = html`<span><b>${count}</b> ${noun}${count !== 1 && "s"}</span>${details}`;
    return count > 0 ? html`<a href="#${target}">${body}</a>` : html`<div>${body}</div>`;
  };
  // If something was not compared, show "?" in place of 0, which would claim that nothing changed.
  const databaseCard = (target: string, count: number, noun: string, details: Markup, gaps: string[]): Markup => {
    if (gaps.length === 0) return card(target, count, noun, details);
    const note = html`<span class="tally mixed">${gaps.join(", ")}</span>`;
    if (count > 0) return card(target, count, noun, html`${details}${note}`);
    return html`<a href="#warnings"><span><b>?</b> ${noun}s</span>${note}</a>`;
  };
  const gaps = not_compared.map(notComparedLabel);
  const rowGaps = hasUnreadTables ? [...gaps, "some tables not compared"] : gaps;
  const lost = tally(["bad", lostValues, lostValues === 1 ? "value lost" : "values lost"]);
  const objects = tally(
    ["good", schema.created, "created"],
    ["mixed", schema.altered, "altered"],
    ["accent", schema.renamed, "renamed"],
    ["bad", schema.dropped, "dropped"],
  );
  return html`<nav aria-label="Changes">${[
    card("files", files.changed, "file", lineTally(lines)),
    databaseCard("schema", schema.changed, "schema change", objects, gaps),
    databaseCard(
      "rows",
      rows.inserted + rows.updated + rows.deleted,
      "row",
      html`${rowTally(rows)}${lostValues > 0 && lost}`,
      rowGaps,
    ),
  ]}</nav>`;
}

export function warnings(input: ReportInput): Markup | undefined {
  const all = reviewWarnings(input);
  if (all.length === 0) return undefined;
  const items = all.slice(0, MAX_WARNINGS).map((warning) => {
    const [first, ...more] = warningLines(warning);
    return html`<li>${first}${more.length > 0 && html`<pre>${more.map((line) => html`${line}\n`)}</pre>`}</li>`;
  });
  const rest = all.length - items.length;
  return html`<section id="warnings"><h2>${plural(all.length, "warning")}</h2><ul>${items}</ul>
${cutNote(rest > 0 && `${plural(rest, "more warning")} not shown.`, seeMore(input.diff, input.reader).warnings)}</section>`;
}
