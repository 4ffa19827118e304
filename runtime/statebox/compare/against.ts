// `diff A --against B`: what one sandbox has, with another in the place of its base.
import { toDiff } from "../../changes/artifacts.ts";
import { combineComparisons, NO_CHANGES } from "../../changes/changes.ts";
import type { Comparison, DatabaseChanges } from "../../changes/database-changes.ts";
import { listFileChanges, type PatchText, readPatch } from "../../git/changes.ts";
import type { TreeSnapshot } from "../../git/tree.ts";
import { type Diff, mapDatabases } from "../../protocol/diff.ts";
import { usageError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { DiffRequest } from "../sandboxes/diff.ts";
import { findFork, type SandboxDatabase, sandboxDatabases } from "../sandboxes/forks.ts";
import { refuseDiscarded } from "../sandboxes/lookup.ts";
import { baselineDigests } from "../sandboxes/snapshots.ts";
import { compareAt, presentFiles, type RangeRequest } from "../timeline/diff.ts";
import { presentFile } from "../timeline/fork-files.ts";
import { findPoint, findSandboxAt, NOW, type Point, pointLabel } from "../timeline/points.ts";
import { makeScratch } from "../timeline/storage.ts";

interface Side {
  sandbox: Sandbox;
  point: Point;
}

type Sides = Record<"before" | "after", Side>;

export interface Against extends Pick<RangeRequest, "from" | "to"> {
  /** `ID` or `ID:POINT`. */
  against: string;
}

export async function findSides(
  project: Project,
  sandbox: Sandbox,
  { against, from, to = NOW }: Against,
): Promise<Sides> {
  if (from !== undefined) {
    const hint = "To compare with the other sandbox's checkpoint, pass --against ID:POINT.";
    throw usageError("--from and --against both say what to compare with.", hint);
  }
  const before = await findSandboxAt(project, against);
  refuseDiscarded(before.sandbox);
  return { before, after: { sandbox, point: await findPoint(project, sandbox, to) } };
}

/** The sandboxes that a comparison reads. */
export async function comparedSandboxes(project: Project, sandbox: Sandbox, against?: string): Promise<Sandbox[]> {
  return against === undefined ? [sandbox] : [sandbox, (await findSandboxAt(project, against)).sandbox];
}

export async function diffAgainst(
  project: Project,
  sandbox: Sandbox,
  { samples = project.config.diff.samples, patchBytes, ...range }: DiffRequest & Against,
): Promise<{ diff: Diff; patch: PatchText }> {
  const sides = await findSides(project, sandbox, range);
  const { before, after } = sides;
  using scratch = await makeScratch(project);
  const filesOf = async (side: Side): Promise<Omit<TreeSnapshot, "hasConflicts">> => {
    if (side.point !== NOW) return { tree: side.point.tree, reader: { cwd: project.top }, warnings: [] };
    return presentFiles(project, side.sandbox, scratch.path);
  };
  const [old, now] = [await filesOf(before), await filesOf(after)];
  const { reader } = after.point === NOW ? now : old;
  const [files, patch] = await Promise.all([
    listFileChanges(old.tree, now.tree, reader),
    patchBytes > 0 ? readPatch(old.tree, now.tree, patchBytes, reader) : NO_CHANGES.patch,
  ]);
  const comparisons = new Map<string, DatabaseChanges>();
  for (const { name } of sandboxDatabases(project, after.sandbox)) {
    comparisons.set(name, await compareSides(project, sides, name, { samples, scratch: scratch.path }));
  }
  const databases = combineComparisons(comparisons);
  const start = differentStart([before.sandbox, after.sandbox]);
  const warnings = [...start, ...old.warnings, ...now.warnings, ...databases.warnings];
  const { id, state } = after.sandbox;
  // Data that only the other sandbox has is no loss, since this one may never have had it.
  const withoutLosses = mapDatabases(databases, ({ losses: _, ...change }) => change);
  const diff = toDiff({ ...withoutLosses, files, warnings }, { id, state, live: after.point === NOW });
  return { diff: { ...diff, against: labelOf(before), range: rangeOf(sides) }, patch };
}

const labelOf = ({ sandbox, point }: Side): string => (point === NOW ? sandbox.id : pointLabel(point));

export function rangeOf({ before, after }: Sides): { from: string; to: string } {
  return { from: labelOf(before), to: labelOf(after) };
}

export function compareSides(
  project: Project,
  { before, after }: Sides,
  name: string,
  wanted: Pick<Comparison, "samples" | "listing"> & { scratch: string },
): Promise<DatabaseChanges> {
  const range = { before: before.point, after: after.point, earlier: databaseOf(project, before, name) };
  return compareAt(project, databaseOf(project, after, name), { ...range, ...wanted });
}

function databaseOf(project: Project, { sandbox, point }: Side, name: string): SandboxDatabase {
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
