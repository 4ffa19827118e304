import type { RowCounts } from "../../sandbox/ledger/records.ts";
import { findSandbox, viewOf } from "../../sandbox/local/sandboxes.ts";
import { OPERATIONS } from "../../sandbox/promote/hand-edits.ts";
import { promote as promoteSandbox } from "../../sandbox/promote/promote.ts";
import type { Allowances } from "../../sandbox/promote/rehearse.ts";
import type { PromoteReport } from "../../sandbox/promote/report.ts";
import { fileLabel } from "../../sandbox/report/text.ts";
import { type Colors, colors, grouped, plural, visible } from "../terminal/style.ts";
import { renderTable } from "../terminal/table.ts";
import { answer, type Flags, loadProject, requireConsent } from "./context.ts";
import { nextSteps } from "./format.ts";

interface PromoteFlags extends Flags, Allowances {
  dryRun?: boolean;
  rehearse: boolean;
}

const MAX_LINES = 15;

export default async function promote(typed: string, flags: PromoteFlags): Promise<void> {
  const project = await loadProject(flags);
  const { id } = findSandbox(project, typed);
  if (!flags.dryRun) requireConsent(flags, `Promote ${id}?`);
  const stream = flags.json ? process.stderr : process.stdout;
  const paint = colors(stream);
  const onReport = (report: PromoteReport): void => {
    if (!flags.json || !(flags.yes || flags.dryRun)) stream.write(`${renderPlan(report, paint)}\n\n`);
  };
  const { sandbox, report } = await promoteSandbox(project, id, { ...flags, onReport });
  answer(flags, { ...viewOf(project, sandbox), ...report }, () => {
    const { outcome, base_branch, merge_commit, snapshot } = report;
    if (outcome === "dry_run") return `Dry run: nothing was changed. To land it: statebox promote ${id}`;
    if (outcome === "unchanged") return `${id} has been promoted already. Nothing was changed.`;
    const merged = merge_commit ? `as ${merge_commit.slice(0, 8)}` : "(there was nothing to merge)";
    const steps = nextSteps(
      [
        ["Take it back", `statebox undo ${id}`],
        ["Clean up", `statebox discard ${id}`],
      ],
      paint,
    );
    return `${paint.green("Promoted")} ${paint.bold(id)} into ${visible(base_branch)} ${merged}. Snapshot ${snapshot} holds the database as it was.\n${steps}`;
  });
}

function rowCounts(table: RowCounts & { name: string }): string {
  const counts = OPERATIONS.filter((operation) => table[operation] > 0);
  return `${table.name}: ${counts.map((operation) => `${grouped(table[operation])} ${operation}`).join(", ")}`;
}

function renderPlan(report: PromoteReport, { bold, dim, yellow }: Colors): string {
  const { files, base_branch, migrations, migration_command, rehearsal, rows_not_promoted } = report;
  const section = (title: string, heading: string, lines: string[]): string[][] => [
    [bold(title), heading],
    ...lines.slice(0, MAX_LINES).map((line) => ["", dim(visible(line))]),
    ...(lines.length > MAX_LINES ? [["", dim(`and ${grouped(lines.length - MAX_LINES)} more`)]] : []),
  ];
  const effects = [
    ...(rehearsal?.schema ?? []).map(({ type, name, change }) => `${type} ${name}: ${change}`),
    ...(rehearsal?.tables ?? []).map((table) => `rows of ${rowCounts(table)}`),
  ];
  const migrate = migration_command ?? (migrations.length > 0 ? plural(migrations.length, "file") : "no new migration");
  const left = `${plural(rows_not_promoted, "row")} changed by hand in the sandbox, and not promoted`;
  return renderTable([
    ...section(
      "Merge",
      `${plural(files.length, "file")} into ${visible(base_branch)}`,
      files.map((file) => `${file.status} ${fileLabel(file)}`),
    ),
    ...section("Migrate", visible(migrate), migrations),
    ...section("Rehearsal", rehearsal ? "passed on a copy of the real database" : yellow("skipped"), effects),
    ...(rows_not_promoted > 0 ? section("Left out", yellow(left), report.tables_not_promoted.map(rowCounts)) : []),
  ]);
}
