// A comparison as text: a column for each sandbox, then the reasons that are too long for a cell, then
// where the sandboxes differ.

import { differenceLabel, lossesOf, rowsByName, schemaByName } from "../../changes/report/by-name.ts";
import type { Diff } from "../../protocol/diff.ts";
import { formatCost, formatDuration } from "../../protocol/wording.ts";
import type { ComparedSandbox, Comparison } from "../../statebox/compare/comparison.ts";
import { distinctWarnings } from "../../statebox/warnings.ts";
import { paintStatus } from "../terminal/checks.ts";
import { type Colors, colors, grouped, plural, visible, visibleLines, warningText } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { nextSteps, paintState } from "./format.ts";

const MAX_ITEMS = 15;
const PIPE_WIDTH = 120;

const UNDECIDED = {
  not_rehearsed: "not tried",
  checks_not_run: "yes, if the checks pass",
  needs_consent: "not tried: pass --yes",
};

/** Without a last line break. */
export function renderComparison(comparison: Comparison, stream: NodeJS.WriteStream): string {
  const paint = colors(stream);
  const { sandboxes, warnings } = comparison;
  const blocks = [
    ...sideBySide(sandboxes, paint, stream.columns || PIPE_WIDTH),
    ...sandboxes.map((sandbox) => remarks(sandbox, paint)),
    differences(comparison, paint),
    warnings.map(({ message }) => `${paint.bold(paint.yellow("warning:"))} ${visible(message)}`).join("\n"),
    suggestions(comparison, paint),
  ];
  return blocks.filter(Boolean).join("\n\n");
}

/** Columns that don't fit beside each other go into a further table. */
function sideBySide(sandboxes: ComparedSandbox[], paint: Colors, width: number): string[] {
  const rows = tableRows(sandboxes, paint);
  const widthOf = (column: number): number => Math.max(...rows.map((row) => Bun.stringWidth(row[column] ?? ""))) + 2;
  const tables: number[][] = [];
  for (let column = 1; column <= sandboxes.length; column++) {
    const last = tables.at(-1);
    const fits = last && [...last, column].reduce((sum, one) => sum + widthOf(one), 0) <= width;
    if (fits) last.push(column);
    else tables.push([0, column]);
  }
  return tables.map((columns) => renderTable(rows.map((row) => columns.map((column) => row[column] ?? ""))));
}

function tableRows(sandboxes: ComparedSandbox[], paint: Colors): string[][] {
  /** A row is left out if it has nothing to say of any sandbox. */
  const row = (label: string, cellOf: (sandbox: ComparedSandbox) => string | false | null | undefined): string[][] => {
    const cells = sandboxes.map(cellOf);
    return cells.some(Boolean) ? [[paint.dim(visible(label)), ...cells.map((cell) => cell || paint.dim("-"))]] : [];
  };
  const namedRows = (title: string, read: (diff: Diff) => [name: string, cell: string][]): string[][] => {
    const cells = new Map(sandboxes.map(({ id, diff }) => [id, new Map(diff ? read(diff) : [])]));
    const names = [...new Set([...cells.values()].flatMap((one) => [...one.keys()]))].sort();
    const rest = names.length > MAX_ITEMS ? [[paint.dim(`and ${grouped(names.length - MAX_ITEMS)} more`)]] : [];
    const shown = names.slice(0, MAX_ITEMS);
    return [...shown.flatMap((name) => row(title + name, ({ id }) => cells.get(id)?.get(name))), ...rest];
  };
  const checks = sandboxes[0]?.checks ?? [];
  return [
    ["", ...sandboxes.map(({ id }) => paint.bold(id))],
    ...row("outcome", (sandbox) => outcomeCell(sandbox, paint)),
    ...row("time", ({ duration_ms }) => duration_ms !== null && formatDuration(duration_ms)),
    ...row("tokens", ({ usage }) => usage && `${grouped(usage.input_tokens)} in, ${grouped(usage.output_tokens)} out`),
    ...row("cost", ({ usage }) => typeof usage?.cost_usd === "number" && formatCost(usage.cost_usd)),
    ...checks.flatMap(({ name }, at) =>
      row(`check ${name}`, (one) => paintStatus(one.checks[at]?.status ?? "not_run", paint)),
    ),
    ...row("files", ({ summary }) => (summary ? filesCell(summary, paint) : "unknown")),
    ...namedRows("", schemaCells),
    ...namedRows("rows of ", (diff) => rowCells(diff, paint)),
    ...row("losses", ({ diff }) => lossesCell(diff, paint)),
    ...row("promote", (sandbox) => verdictCell(sandbox, paint)),
  ];
}

function outcomeCell({ state, running, outcome, exit_code }: ComparedSandbox, paint: Colors): string {
  if (running) return paint.cyan("running");
  if (state !== "failed") return paintState(state, paint);
  return paint.red(
    outcome === "timed_out" || outcome === "cancelled" ? outcome.replace("_", " ") : `failed (${exit_code})`,
  );
}

function filesCell({ files, lines }: NonNullable<ComparedSandbox["summary"]>, { green, red }: Colors): string {
  if (files.changed === 0) return "0";
  return `${grouped(files.changed)} (${green(`+${grouped(lines.additions)}`)} ${red(`-${grouped(lines.deletions)}`)})`;
}

function schemaCells(diff: Diff): [string, string][] {
  return schemaByName(diff).map(([name, change]) => [name, visible(change)]);
}

function rowCells(diff: Diff, { green, yellow, red }: Colors): [string, string][] {
  return rowsByName(diff).map(([name, { inserted, updated, deleted }]) => {
    const counts = [
      inserted > 0 && green(`+${grouped(inserted)}`),
      updated > 0 && yellow(`~${grouped(updated)}`),
      deleted > 0 && red(`-${grouped(deleted)}`),
    ];
    return [name, counts.filter(Boolean).join(" ")];
  });
}

function lossesCell(diff: Diff | null, { red, yellow }: Colors): string {
  const { losses, isJudged } = lossesOf(diff);
  const certain = losses.filter((loss) => loss.certain).length;
  const possible = losses.length - certain;
  const counts = [certain > 0 && red(grouped(certain)), possible > 0 && yellow(`${grouped(possible)} possible`)];
  return counts.filter(Boolean).join(", ") || (isJudged ? "none" : "unknown");
}

function verdictCell(
  { refusal, undecided, rows_not_promoted }: ComparedSandbox,
  { green, red, yellow, dim }: Colors,
): string {
  if (refusal) return red(`no: ${refusal.code}`);
  if (undecided) return dim(UNDECIDED[undecided]);
  return rows_not_promoted ? yellow(`yes, without ${plural(rows_not_promoted, "row")}`) : green("yes");
}

/** What the table only counts, in words. */
function remarks({ id, diff, checks, refusal, warnings }: ComparedSandbox, paint: Colors): string {
  const losses = lossesOf(diff).losses.map(({ database, message, certain }) => {
    const label = certain ? paint.red("loss:") : paint.yellow("possible loss:");
    const text = diff?.databases ? `${message} (database ${database})` : message;
    return `${label} ${visible(text)}`;
  });
  // The refusal `check_failed` lists them itself.
  const failed = refusal?.code === "check_failed" ? [] : checks.filter(({ passed }) => passed === false);
  const cautions = distinctWarnings([...(diff?.warnings ?? []), ...warnings]);
  const lines = [
    ...losses,
    ...failed.map(({ name, last_run }) => {
      const output = last_run?.output_tail ? `. Its output is in ${last_run.output_path}` : "";
      return `${paint.red(`check ${name}:`)} ${visible(`${last_run?.failure}${output}`)}`;
    }),
    ...(refusal
      ? [`${paint.red("promote:")} ${visibleLines(refusal.message.replace(/\nNothing was changed\.$/, ""))}`]
      : []),
    ...cautions.map((warning) => `${paint.yellow("warning:")} ${warningText(warning)}`),
  ];
  return lines.length === 0 ? "" : [paint.bold(id), ...lines].join("\n").replaceAll("\n", "\n  ");
}

function differences({ differences: all, same }: Comparison, { bold, dim }: Colors): string {
  // Each kind is cut by itself, so that many files don't hide the tables.
  const rows = [...Map.groupBy(all, ({ kind }) => kind).values()].flatMap((found) => [
    ...found
      .slice(0, MAX_ITEMS)
      .map((one) => [visible(differenceLabel(one)), one.groups.map((ids) => ids.join(" = ")).join(dim("  |  "))]),
    ...(found.length > MAX_ITEMS ? [[dim(`and ${grouped(found.length - MAX_ITEMS)} more`)]] : []),
  ]);
  const table = all.length > 0 ? [bold(plural(all.length, "difference")), renderTable(rows, { indent: "  " })] : [];
  return [...table, ...same.map((ids) => `${bold("Same result:")} ${ids.join(", ")}`)].join("\n");
}

function suggestions({ sandboxes, differences: found }: Comparison, paint: Colors): string {
  const accepted = sandboxes.filter(({ promotable }) => promotable).map(({ id }) => id);
  const [first, second] = found[0]?.groups.map(([id]) => id) ?? [];
  const steps: [string, string][] = [];
  if (second) steps.push(["See two in full", `statebox diff ${second} --against ${first}`]);
  if (accepted.length > 0) steps.push(["Land one", `statebox promote ${accepted.length > 1 ? "ID" : accepted[0]}`]);
  return steps.length > 0 ? nextSteps(steps, paint) : "";
}
