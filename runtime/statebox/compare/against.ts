// `diff A --against B`: what one sandbox has, with another in the place of its base.
import { toDiff } from "../../changes/artifacts.ts";
import { combineComparisons, NO_CHANGES } from "../../changes/changes.ts";
import type { DatabaseChanges } from "../../changes/database-changes.ts";
import { listFileChanges, type PatchText, readPatch } from "../../git/changes.ts";
import type { TreeSnapshot } from "../../git/tree.ts";
import type { Diff } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { DiffRequest } from "../sandboxes/diff.ts";
import { findFork, type SandboxDatabase, sandboxDatabases } from "../sandboxes/forks.ts";
import { refuseDiscarded } from "../sandboxes/lookup.ts";
import { baselineDigests } from "../sandboxes/snapshots.ts";
import { compareAt, presentFiles } from "../timeline/diff.ts";
import { presentFile } from "../timeline/fork-files.ts";
import { NOW, type Point, pointLabel } from "../timeline/points.ts";
import { makeScratch } from "../timeline/storage.ts";

export interface Side {
  sandbox: Sandbox;
  point: Point;
}

export async function diffAgainst(
  project: Project,
  { before, after }: Record<"before" | "after", Side>,
  { samples = project.config.diff.samples, patchBytes }: DiffRequest,
): Promise<{ diff: Diff; patch: PatchText }> {
  using scratch = await makeScratch(project);
  const filesOf = async ({ sandbox, point }: Side): Promise<Omit<TreeSnapshot, "hasConflicts">> => {
    refuseDiscarded(sandbox);
    if (point !== NOW) return { tree: point.tree, reader: { cwd: project.top }, warnings: [] };
    return presentFiles(project, sandbox, scratch.path);
  };
  const [old, now] = [await filesOf(before), await filesOf(after)];
  const { reader } = after.point === NOW ? now : old;
  const [files, patch] = await Promise.all([
    listFileChanges(old.tree, now.tree, reader),
    patchBytes > 0 ? readPatch(old.tree, now.tree, patchBytes, reader) : NO_CHANGES.patch,
  ]);
  const comparisons = new Map<string, DatabaseChanges>();
  for (const { name } of sandboxDatabases(project, after.sandbox)) {
    const range = { before: before.point, after: after.point, earlier: databaseOf(project, before, name) };
    const database = databaseOf(project, after, name);
    comparisons.set(name, await compareAt(project, database, { ...range, samples, scratch: scratch.path }));
  }
  const databases = combineComparisons(comparisons);
  const start = differentStart([before.sandbox, after.sandbox]);
  const warnings = [...start, ...old.warnings, ...now.warnings, ...databases.warnings];
  const { id, state } = after.sandbox;
  const diff = toDiff({ ...databases, files, warnings }, { id, state, live: after.point === NOW });
  return { diff: { ...diff, against: labelOf(before), range: { from: labelOf(before), to: labelOf(after) } }, patch };
}

const labelOf = ({ sandbox, point }: Side): string => (point === NOW ? sandbox.id : pointLabel(point));

export function databaseOf(project: Project, { sandbox, point }: Side, name: string): SandboxDatabase {
  const database = findFork(project, sandbox, name);
  return point === NOW ? { ...database, fork: presentFile(project, sandbox, database) } : database;
}

/** One warning, or none. */
export function differentStart(sandboxes: Sandbox[]): Warning[] {
  const varies = (read: (sandbox: Sandbox) => unknown): boolean =>
    new Set(sandboxes.map((sandbox) => JSON.stringify(read(sandbox)))).size > 1;
  const parts = [varies(({ base_commit }) => base_commit) && "commits", varies(baselineDigests) && "data"];
  const what = parts.filter(Boolean).join(" and ");
  const message = `The sandboxes began from different ${what}, so they may differ in ways that none of them caused.`;
  return what ? [{ code: "different_start", message }] : [];
}
