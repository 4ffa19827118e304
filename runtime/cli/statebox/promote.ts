import { fileLabel } from "../../changes/report/text.ts";
import { qualified } from "../../protocol/databases.ts";
import { changesByDatabase } from "../../protocol/diff.ts";
import { toTasukuError, usageError } from "../../protocol/errors.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { promoteOperation } from "../../statebox/operations/promote.ts";
import type { Allowances } from "../../statebox/promote/checks/gates.ts";
import { describeCounts } from "../../statebox/promote/counts.ts";
import type { PromoteReport } from "../../statebox/promote/report.ts";
import { conflictsBehind } from "../../statebox/promote/rows/rows.ts";
import { type Colors, colors, grouped, plural, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, contextFor, type Flags } from "./context.ts";
import { nextSteps } from "./format.ts";

interface PromoteFlags extends Flags, Allowances {
  dryRun?: boolean;
  rehearse: boolean;
  checks: boolean;
  data?: boolean;
  onConflict?: "ours" | "theirs";
  tables?: string[];
  ran?: string[];
  notRan?: string[];
}

const MAX_LINES = 15;

export default async function promote(typed: string, flags: PromoteFlags): Promise<number> {
  try {
    await promoteAndAnswer(typed, flags);
    return 0;
  } catch (error) {
    const conflicts = conflictsBehind(error);
    if (!conflicts) throw error;
    return (await import("./promote-conflicts.ts")).reportConflicts(toTasukuError(error), conflicts, flags);
  }
}

function rowChoice({ data, tables, onConflict }: PromoteFlags): typeof promoteOperation.input.static.data {
  if (!data && (tables || onConflict)) {
    throw usageError(`${tables ? "--tables" : "--on-conflict"} applies only to a merge of rows.`, "Add --data.");
  }
  return data ? { ...(tables && { tables }), ...(onConflict && { on_conflict: onConflict }) } : undefined;
}

async function promoteAndAnswer(typed: string, flags: PromoteFlags): Promise<void> {
  const input = {
    id: typed,
    dry_run: flags.dryRun,
    rehearse: flags.rehearse,
    checks: flags.checks,
    allow_drift: flags.allowDrift,
    allow_data_loss: flags.allowDataLoss,
    accept_loss: flags.acceptLoss,
    ran: flags.ran,
    not_ran: flags.notRan,
    data: rowChoice(flags),
  };
  const stream = flags.json ? process.stderr : process.stdout;
  const paint = colors(stream);
  const onReport = (report: PromoteReport): void => {
    if (!flags.json || !(flags.yes || flags.dryRun)) stream.write(`${renderPlan(report, flags, paint)}\n\n`);
  };
  const report = await promoteOperation.run(input, { ...contextFor(flags), onReport });
  answer(flags, report, () => {
    const { id, outcome, base_branch, merge_commit, snapshot } = report;
    if (outcome === "dry_run") return `Dry run: nothing was changed. To land it: ${landingCommand(id, flags)}`;
    if (outcome === "unchanged") return `${id} has been promoted already. Nothing was changed.`;
    const merged = merge_commit ? `as ${merge_commit.slice(0, 8)}` : "(there was no commit to merge)";
    const withRows = report.rows_promoted > 0 ? `, with ${plural(report.rows_promoted, "row")}` : "";
    const steps = nextSteps(
      [
        ["Take it back", `statebox undo ${id}`],
        ["Clean up", `statebox discard ${id}`],
      ],
      paint,
    );
    const done = `${paint.green("Promoted")} ${paint.bold(id)} into ${visible(base_branch)} ${merged}${withRows}`;
    return `${done}. Snapshot ${snapshot} holds the database as it was.\n${steps}`;
  });
}

function landingCommand(id: string, flags: PromoteFlags): string {
  const words = [
    flags.data && "--data",
    flags.tables && `--tables ${visible(shellQuote(flags.tables.join(",")))}`,
    flags.onConflict && `--on-conflict ${flags.onConflict}`,
    ...(flags.ran ?? []).map((file) => `--ran ${visible(shellQuote(file))}`),
    ...(flags.notRan ?? []).map((file) => `--not-ran ${visible(shellQuote(file))}`),
    flags.allowDrift && "--allow-drift",
    flags.allowDataLoss && "--allow-data-loss",
    ...(flags.acceptLoss ?? []).map((name) => `--accept-loss ${visible(shellQuote(name))}`),
    !flags.checks && "--no-checks",
  ];
  return ["statebox promote", id, ...words].filter(Boolean).join(" ");
}

function renderPlan(report: PromoteReport, flags: PromoteFlags, { bold, dim, yellow }: Colors): string {
  const { files, base_branch, migrations, migration_command, rehearsal, rows_not_promoted } = report;
  const section = (title: string, heading: string, lines: string[]): string[][] => [
    [bold(title), heading],
    ...lines.slice(0, MAX_LINES).map((line) => ["", dim(visible(line))]),
    ...(lines.length > MAX_LINES ? [["", dim(`and ${grouped(lines.length - MAX_LINES)} more`)]] : []),
  ];
  const effects = (rehearsal ? changesByDatabase(rehearsal) : []).flatMap(({ name: database, schema, tables }) => [
    ...schema.map(({ type, name, change }) => `${type} ${qualified(database, name)}: ${change}`),
    ...tables.map((table) => `rows of ${describeCounts({ ...table, database })}`),
  ]);
  const migrate = migration_command ?? (migrations.length > 0 ? plural(migrations.length, "file") : "no new migration");
  const about = report.rows_not_promoted_exact ? "" : "about ";
  const why = flags.data ? "" : " without --data";
  const left = `${about}${plural(rows_not_promoted, "row")} changed by hand in the sandbox, and not promoted${why}`;
  const { rows_promoted, conflicts_settled, checks } = report;
  const checked = checks[0]?.passed ? "passed on the merged code and the rehearsed database" : yellow("skipped");
  const side = flags.onConflict ? ` as ${flags.onConflict}` : "";
  const settled = conflicts_settled > 0 ? yellow(`, with ${plural(conflicts_settled, "conflict")} settled${side}`) : "";
  const rows = `${plural(rows_promoted, "row")} changed by hand in the sandbox${settled}`;
  return renderTable([
    ...section(
      "Merge",
      `${plural(files.length, "file")} into ${visible(base_branch)}`,
      files.map((file) => `${file.status} ${fileLabel(file)}`),
    ),
    ...section("Migrate", visible(migrate), migrations),
    ...section("Rehearsal", rehearsal ? "passed on a copy of the real database" : yellow("skipped"), effects),
    ...(checks.length > 0
      ? section(
          "Checks",
          checked,
          checks.map(({ name }) => name),
        )
      : []),
    ...(flags.data || rows_promoted > 0 ? section("Rows", rows, report.tables_promoted.map(describeCounts)) : []),
    ...(rows_not_promoted > 0 ? section("Left out", yellow(left), report.tables_not_promoted.map(describeCounts)) : []),
  ]);
}
