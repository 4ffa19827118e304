// The diff between two points of a sandbox's timeline. It adds no checkpoint.
import { join } from "node:path";
import { toDiff } from "../../changes/artifacts.ts";
import { combineComparisons, NO_CHANGES } from "../../changes/changes.ts";
import {
  type Comparison,
  compareDatabase,
  type DatabaseChanges,
  databaseFileProblem,
  failedComparison,
  notCompared,
} from "../../changes/database-changes.ts";
import { exportDatabase } from "../../database/export.ts";
import { listFileChanges, type PatchText, readPatch } from "../../git/changes.ts";
import type { TreeSnapshot } from "../../git/tree.ts";
import type { Diff } from "../../protocol/diff.ts";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import type { DiffRequest } from "../sandboxes/diff.ts";
import { type SandboxDatabase, sandboxDatabases } from "../sandboxes/forks.ts";
import { intactCheckout, unseenWorkWarnings } from "../sandboxes/on-disk.ts";
import { presentTree } from "../sandboxes/present.ts";
import { presentFile } from "./fork-files.ts";
import { findPoint, NOW, type Point, pointLabel, pointName, savedDatabase } from "./points.ts";
import { openPastDatabase } from "./read.ts";
import { makeScratch } from "./storage.ts";

export interface RangeRequest extends DiffRequest {
  /** The start, if not given. */
  from?: string | undefined;
  /** The present, if not given. */
  to?: string | undefined;
}

export async function diffPoints(
  project: Project,
  sandbox: Sandbox,
  { from = "0", to = NOW, samples = project.config.diff.samples, patchBytes }: RangeRequest,
): Promise<{ diff: Diff; patch: PatchText }> {
  const [before, after] = [await findPoint(project, sandbox, from), await findPoint(project, sandbox, to)];
  using scratch = await makeScratch(project);
  const present: TreeSnapshot = [before, after].includes(NOW)
    ? await presentFiles(project, sandbox, scratch.path)
    : { tree: "", reader: { cwd: project.top }, hasConflicts: false, warnings: [] };
  const treeAt = (point: Point): string => (point === NOW ? present.tree : point.tree);
  const [files, patch] = await Promise.all([
    listFileChanges(treeAt(before), treeAt(after), present.reader),
    patchBytes > 0 ? readPatch(treeAt(before), treeAt(after), patchBytes, present.reader) : NO_CHANGES.patch,
  ]);
  const comparisons = new Map<string, DatabaseChanges>();
  for (const database of sandboxDatabases(project, sandbox)) {
    const fork = [before, after].includes(NOW) ? presentFile(project, sandbox, database) : database.fork;
    const range = { before, after, samples, scratch: scratch.path };
    comparisons.set(database.name, await compareAt(project, { ...database, fork }, range));
  }
  const databases = combineComparisons(comparisons);
  const changes = { ...databases, files, warnings: [...present.warnings, ...databases.warnings] };
  const diff = toDiff(changes, { id: sandbox.id, state: sandbox.state, live: after === NOW });
  return { diff: { ...diff, range: { from: pointName(before), to: pointName(after) } }, patch };
}

export async function presentFiles(project: Project, sandbox: Sandbox, scratch: string): Promise<TreeSnapshot> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) {
    const hint = "Its checkpoints can still be compared: name one in place of the present.";
    throw new TasukuError("worktree_missing", `The worktree of ${sandbox.id} is gone.`, { hint });
  }
  const snapshot = await presentTree(project, sandbox, checkout, { scratch });
  return { ...snapshot, warnings: [...snapshot.warnings, ...(await unseenWorkWarnings(project, sandbox, checkout))] };
}

interface Range extends Pick<Comparison, "samples" | "listing"> {
  before: Point;
  after: Point;
  /** The database at `before`, if that is a point of another sandbox. */
  earlier?: SandboxDatabase | undefined;
  scratch: string;
}

export async function compareAt(
  project: Project,
  database: SandboxDatabase,
  { before, after, earlier = database, scratch, ...wanted }: Range,
): Promise<DatabaseChanges> {
  for (const [point, side] of [
    [before, earlier],
    [after, database],
  ] as const) {
    const problem = point === NOW ? databaseFileProblem(side.fork) : savedDatabase(point, side).problem;
    if (!problem) continue;
    const when = point === NOW ? "" : `At ${pointLabel(point)}: `;
    return notCompared({ code: problem.code, message: when + problem.message });
  }
  using copies = new DisposableStack();
  const fileAt = async (point: Point, side: SandboxDatabase): Promise<string> =>
    point === NOW ? side.fork : copies.use(await openPastDatabase(project, point, side)).path;
  let baseline = await fileAt(before, earlier);
  if (before === NOW) {
    // The earlier side of a comparison must be a file that nothing writes to.
    baseline = join(scratch, `now-${database.name}`);
    try {
      exportDatabase(earlier.fork, baseline);
    } catch (error) {
      if (errorCode(error) === "disk_full") throw error;
      return failedComparison(error);
    }
  }
  const { bookkeepingTables } = project.config.migrations;
  return compareDatabase({ baseline, fork: await fileAt(after, database), ...wanted, bookkeepingTables });
}
