// Rows that were changed in the sandbox by something other than its migrations. Only --data carries them.

import { diffDatabases } from "../../../database/diff.ts";
import { readDatabase } from "../../../database/read.ts";
import { readObjects } from "../../../database/schema.ts";
import type { TableChange } from "../../../protocol/diff.ts";
import { grouped } from "../../../protocol/wording.ts";
import { isBookkeeping } from "../../adapters/adapters.ts";
import { hasWork } from "../../adapters/plan.ts";
import type { RowCounts, Sandbox, TableCounts } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import { snapshotPath } from "../../sandboxes/snapshots.ts";
import type { Rehearsal } from "../checks/rehearse.ts";
import { replay, type Trial } from "../trial.ts";

export const OPERATIONS = ["inserted", "updated", "deleted"] as const;

export const totalRows = (tables: RowCounts[]): number =>
  tables.reduce((sum, { inserted, updated, deleted }) => sum + inserted + updated + deleted, 0);

/** Such as "users: 1 inserted, 2 deleted". */
export function describeCounts(table: TableCounts): string {
  const counts = OPERATIONS.filter((operation) => table[operation] > 0);
  return `${table.name}: ${counts.map((operation) => `${grouped(table[operation])} ${operation}`).join(", ")}`;
}

/** The sandbox's baseline with the same migrations applied, where that can be had without asking a tool again. */
async function migratedBaseline(
  project: Project,
  sandbox: Sandbox,
  trial: Trial,
  rehearsal?: Rehearsal,
): Promise<string | undefined> {
  if (rehearsal?.sha256 === sandbox.baseline_sha256) return rehearsal.path;
  if (trial.plan.command !== null) return undefined;
  try {
    return await replay(trial, snapshotPath(project, sandbox.baseline_sha256 ?? ""));
  } catch {
    // They may need a migration that came with a sync, which the baseline has never seen.
    return undefined;
  }
}

/** An external-content full-text table shows another table's rows, which would then be counted twice. */
function mirrorTables(path: string): string[] {
  return readDatabase(path, ({ db }) => readObjects(db).flatMap(({ name, virtual }) => (virtual?.content ? name : [])));
}

/** `changed` is the sandbox against its baseline. */
export async function findHandEdits(
  project: Project,
  sandbox: Sandbox,
  changed: TableChange[],
  { trial, rehearsal }: { trial: Trial; rehearsal: Rehearsal | undefined },
): Promise<TableCounts[]> {
  const { fork } = sandboxPaths(project, sandbox);
  const mirrors = changed.length > 0 ? mirrorTables(fork) : [];
  const own = changed.filter(({ name }) => !isBookkeeping(name) && !mirrors.includes(name));
  if (own.length === 0) return [];
  const reference = hasWork(trial.plan) ? await migratedBaseline(project, sandbox, trial, rehearsal) : undefined;
  const beyond = reference && diffDatabases(reference, fork, { samples: 0 }).tables;
  const edits = own.map((table) => {
    const counts = (tables: TableChange[] | undefined): TableChange | undefined =>
      tables?.find(({ name }) => name === table.name);
    // A row counts only if it differs from the baseline as well: a migration's timestamps differ at each run.
    const count = (operation: keyof RowCounts): number =>
      beyond
        ? Math.min(table[operation], counts(beyond)?.[operation] ?? 0)
        : Math.max(0, table[operation] - (counts(rehearsal?.tables)?.[operation] ?? 0));
    return { name: table.name, inserted: count("inserted"), updated: count("updated"), deleted: count("deleted") };
  });
  return edits.filter((table) => OPERATIONS.some((operation) => table[operation] > 0));
}
