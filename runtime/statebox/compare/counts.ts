// How much each sandbox has changed, fast enough for `list`. The counts are those of `diff`. Files are
// looked at every time, which is about as fast as `git status`. A database is compared only if it was
// written to since it was last counted.
import { existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { FROZEN_DIFF, readFrozenChanges } from "../../changes/artifacts.ts";
import { combineComparisons } from "../../changes/changes.ts";
import { compareDatabase } from "../../changes/database-changes.ts";
import { reviewedSummary } from "../../changes/review.ts";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { listFileChanges } from "../../git/changes.ts";
import { type Summary, summarize } from "../../protocol/diff.ts";
import { VERSION } from "../../protocol/version.ts";
import { fileOf } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { fingerprintPresentDatabases, presentDatabases, withPresentTree } from "../sandboxes/present.ts";
import { snapshotPath } from "../sandboxes/snapshots.ts";

export interface Counted {
  /** Null if the changes could not be counted, or not in time. */
  summary: Summary | null;
  /** The tree of the sandbox's files, if they were read. */
  tree?: string;
}

type DatabaseCounts = Pick<Summary, "schema" | "rows">;

/** After this much time in comparisons of databases, no other begins. The next call goes on from there. */
const BUDGET_MS = 2000;

export async function countChanges(project: Project, sandboxes: Sandbox[]): Promise<Map<string, Counted>> {
  const counted = new Map<string, Counted>();
  const budget = { leftMs: BUDGET_MS };
  const queue = sandboxes.values();
  const work = async (): Promise<void> => {
    for (const sandbox of queue) {
      project.signal.throwIfAborted();
      // One damaged sandbox must not hide the others. `diff` says what is wrong with it.
      const result = await countOne(project, sandbox, budget).catch(() => ({ summary: null }));
      counted.set(sandbox.id, result);
    }
  };
  await Promise.all(Array.from({ length: Math.min(8, availableParallelism()) }, work));
  return counted;
}

async function countOne(project: Project, sandbox: Sandbox, budget: { leftMs: number }): Promise<Counted> {
  const checkout = sandbox.state === "discarded" ? undefined : intactCheckout(project, sandbox);
  if (!checkout) {
    const { artifacts } = sandboxPaths(project, sandbox);
    const isSaved = sandbox.state !== "active" && existsSync(join(artifacts, FROZEN_DIFF));
    return { summary: isSaved ? reviewedSummary(readFrozenChanges(artifacts)) : null };
  }
  const { tree, files } = await withPresentTree(project, sandbox, checkout, async (present) => ({
    tree: present.tree,
    files: await listFileChanges(present.base, present.tree, present.reader),
  }));
  const databases = await countDatabases(project, sandbox, budget);
  return { summary: databases && { ...summarize({ files, schema: [], tables: [] }), ...databases }, tree };
}

async function countDatabases(
  project: Project,
  sandbox: Sandbox,
  budget: { leftMs: number },
): Promise<DatabaseCounts | null> {
  const cache = join(sandboxPaths(project, sandbox).folder, "counts.json");
  const key = `${VERSION} ${await fingerprintPresentDatabases(project, sandbox)}`;
  const cached = readCache(cache);
  if (cached?.key === key) return cached.counts;
  if (budget.leftMs <= 0) return null;

  const started = performance.now();
  const files = presentDatabases(project, sandbox);
  const comparisons = sandboxDatabases(project, sandbox).map(({ name, baseline_sha256 }) => {
    const baseline = snapshotPath(project, baseline_sha256 ?? "");
    return [name, compareDatabase({ baseline, fork: fileOf(files, name), samples: 0 })] as const;
  });
  budget.leftMs -= performance.now() - started;
  const changes = combineComparisons(new Map(comparisons));
  if (!changes.databaseCompared) return null;
  const { schema, rows } = reviewedSummary({ ...changes, files: [] });
  try {
    writeFileAtomic(cache, JSON.stringify({ key, counts: { schema, rows } }));
  } catch {
    // On a full or read-only disk, the next call counts again.
  }
  return { schema, rows };
}

function readCache(path: string): { key: string; counts: DatabaseCounts } | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return undefined;
  }
}
