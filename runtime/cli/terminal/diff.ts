import { type FilePatch, indexPatch } from "../../changes/report/patch.ts";
import { rowTotals, unshownRows } from "../../changes/report/rows.ts";
import { schemaLines } from "../../changes/report/schema-lines.ts";
import { type Pointer, type Reader, seeMore } from "../../changes/report/see-more.ts";
import {
  fileLabel,
  followersNote,
  isEmpty,
  noChangesNote,
  notComparedLabel,
  renameLabel,
  sectionTitle,
} from "../../changes/report/text.ts";
import { reviewWarnings, type WarningSources } from "../../changes/report/warnings.ts";
import {
  changeWord,
  type ReviewedSchemaChange,
  type ReviewedTable,
  reviewDatabases,
  reviewTotals,
} from "../../changes/review.ts";
import type { Diff, FileChange, TableChange } from "../../protocol/diff.ts";
import { renderSamples } from "./diff-rows.ts";
import { paintPatch } from "./patch-lines.ts";
import { type Colors, colors, grouped, plural, visible, warningText } from "./style.ts";
import { renderTable } from "./table.ts";

export interface DiffInput extends WarningSources {
  patch: string;
  reader?: Reader | undefined;
}

const PIPE_WIDTH = 120;
const BAR_WIDTH = 24;
const LETTERS = {
  added: "A",
  created: "A",
  modified: "M",
  altered: "M",
  deleted: "D",
  dropped: "D",
  renamed: "R",
} as const;

/**
 * Ends with a line break. Warnings and totals come last, where a long diff leaves them on the
 * screen.
 */
export function renderDiff(input: DiffInput, { stat, stream }: { stat: boolean; stream: NodeJS.WriteStream }): string {
  const { diff, reader } = input;
  const paint = colors(stream);
  const width = stream.columns || PIPE_WIDTH;
  const section = (title: string, items: unknown[], blocks: () => string[]): string[] => {
    if (items.length === 0) return [];
    if (stat) return [`${paint.bold(title)}\n${blocks().join("\n")}`];
    const rule = "─".repeat(Math.max(0, Math.min(width, 80) - title.length - 1));
    return [`${paint.bold(title)} ${paint.dim(rule)}`, ...blocks()];
  };
  const warnings = reviewWarnings(input).map(
    (warning) => `${paint.bold(paint.yellow("warning:"))} ${warningText(warning)}`,
  );
  if (input.patchTruncated && !stat) {
    const rest = pointerText(seeMore(diff, reader).patch);
    warnings.push(paint.dim(`The patch is too long to show whole; its end is cut. ${rest}`));
  }
  const databases = reviewDatabases(diff);
  const blocks = [
    heading(diff, paint),
    ...section("Files", diff.files, () => (stat ? [fileStats(diff.files, paint)] : fileBlocks(input, paint))),
    ...databases.flatMap(({ name, schema, tables }) => [
      ...section(sectionTitle("Schema", name, diff), schema, () =>
        schema.map((item) => (stat ? `  ${schemaTitle(item, paint)}` : schemaBlock(item, paint))),
      ),
      ...section(sectionTitle("Rows", name, diff), tables, () =>
        stat
          ? [tableStats(tables, paint)]
          : tables.map((table) => tableBlock(table, seeMore(diff, reader, name).rows(table.name), paint, width)),
      ),
    ]),
    [...warnings, totals(diff, paint)].join("\n"),
  ];
  return `${blocks.join("\n\n")}\n`;
}

function heading({ id, state, live, range, against }: Diff, { bold, cyan, dim }: Colors): string {
  const wasFinalized = state === "completed" || state === "failed";
  const liveLabel = wasFinalized ? "live, edited since finalize" : "live";
  const whole = live ? cyan(liveLabel) : "frozen";
  const when = range ? cyan(against ? `${range.to} against ${against}` : `from ${range.from} to ${range.to}`) : whole;
  return [bold(`Sandbox ${visible(id)}`), visible(state), when].join(dim(" · "));
}

function totals(diff: Diff, paint: Colors): string {
  const { files, lines, schema, rows, lostValues, not_compared = [] } = reviewTotals(diff);
  const parts = [
    isEmpty(diff) && noChangesNote(diff),
    files.changed > 0 && `${paint.bold(plural(files.changed, "file"))} ${lineCounts(lines, paint)}`.trimEnd(),
    schema.changed > 0 && paint.bold(plural(schema.changed, "schema change")),
    rows.tables > 0 && `${paint.bold(`rows in ${plural(rows.tables, "table")}:`)} ${rowCounts(rows, paint)}`,
    lostValues > 0 && paint.red(`${plural(lostValues, "value")} lost`),
    ...not_compared.map((name) => paint.yellow(notComparedLabel(name))),
  ];
  return parts.filter(Boolean).join(paint.dim(" · "));
}

function letter(change: keyof typeof LETTERS, { green, red, cyan, yellow, bold }: Colors): string {
  const mark = LETTERS[change];
  const color = { A: green, D: red, R: cyan, M: yellow }[mark];
  return bold(color(mark));
}

function lineCounts(file: Pick<FileChange, "additions" | "deletions" | "binary">, paint: Colors): string {
  if (file.binary) return paint.dim("binary");
  const added = file.additions > 0 && paint.green(`+${grouped(file.additions)}`);
  const removed = file.deletions > 0 && paint.red(`-${grouped(file.deletions)}`);
  return [added, removed].filter(Boolean).join(" ");
}

function rowCounts(counts: Pick<TableChange, "inserted" | "updated" | "deleted">, paint: Colors): string {
  const styles = [
    ["inserted", paint.green],
    ["updated", paint.yellow],
    ["deleted", paint.red],
  ] as const;
  return styles
    .flatMap(([name, style]) => (counts[name] > 0 ? style(`${grouped(counts[name])} ${name}`) : []))
    .join(", ");
}

function fileStats(files: FileChange[], paint: Colors): string {
  const most = files.reduce((max, file) => Math.max(max, file.additions + file.deletions), BAR_WIDTH);
  const bar = (sign: string, count: number): string => sign.repeat(Math.ceil((count * BAR_WIDTH) / most));
  const rows = files.map((file) => [
    `${letter(file.status, paint)} ${visible(fileLabel(file))}`,
    lineCounts(file, paint),
    paint.green(bar("+", file.additions)) + paint.red(bar("-", file.deletions)),
  ]);
  return renderTable(rows, { indent: "  ", align: ["left", "right"] });
}

function fileBlocks({ diff, patch }: DiffInput, paint: Colors): string[] {
  const patchOf = indexPatch(patch);
  return diff.files.map((file) => fileBlock(file, patchOf(file), paint));
}

function fileBlock(file: FileChange, patch: FilePatch | undefined, paint: Colors): string {
  const name = `${letter(file.status, paint)} ${paint.bold(visible(fileLabel(file)))}`;
  const notes = patch?.notes ?? (file.additions + file.deletions > 0 ? ["lines not shown"] : []);
  const title = [name, lineCounts(file, paint), ...notes.map(paint.dim)].filter(Boolean).join("  ");
  return patch?.hunks ? `${title}\n${paintPatch(patch.hunks.split("\n"), paint).join("\n")}` : title;
}

function schemaTitle(item: ReviewedSchemaChange, paint: Colors): string {
  const { type, name, old_name, renamed_columns = [], lost_values } = item;
  const change = changeWord(item);
  const columns = renamed_columns.map(({ from, to }) => `column ${renameLabel(from, to)}`);
  const details = [...columns, followersNote(item)].filter(Boolean).join(", ");
  return [
    `${letter(change, paint)} ${type} ${paint.bold(visible(renameLabel(old_name, name)))}`,
    paint.dim(visible(details ? `${change}: ${details}` : change)),
    ...(lost_values ? [paint.red(`${plural(lost_values, "value")} lost`)] : []),
  ].join("  ");
}

function schemaBlock(item: ReviewedSchemaChange, paint: Colors): string {
  const lines = item.is_only_renamed ? [] : paintPatch(schemaLines(item), paint);
  return [schemaTitle(item, paint), ...lines].join("\n");
}

function tableTitle(table: TableChange, paint: Colors): string[] {
  return [paint.bold(visible(table.name)), rowCounts(table, paint), paint.dim(rowTotals(table))];
}

function tableStats(tables: TableChange[], paint: Colors): string {
  const rows = tables.map((table) => tableTitle(table, paint));
  return renderTable(rows, { indent: "  " });
}

const pointerText = ({ lead, command }: Pointer): string => `${lead} ${visible(command)}`;

function tableBlock(table: ReviewedTable, all: Pointer, paint: Colors, width: number): string {
  const lines = [tableTitle(table, paint).join("  ")];
  if (table.samples.length > 0) lines.push(renderSamples(table.samples, paint, width));
  const rest = unshownRows(table, table.samples.length);
  if (rest) lines.push(paint.dim(`  … ${rest}. ${pointerText(all)}`));
  return lines.join("\n");
}
