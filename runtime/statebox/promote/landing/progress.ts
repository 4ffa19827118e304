// How far an interrupted promote got, where its journal leaves that open.
import { compareSchemas, compareStates } from "../../../database/changed-tables.ts";
import { diffDatabases } from "../../../database/diff.ts";
import { wasCommitted } from "../../../database/live/commit-mark.ts";
import { readImmutable } from "../../../database/read.ts";
import { storedStructure, structureDifferences } from "../../../database/structure.ts";
import { git, isAncestor, resolveCommit } from "../../../git/run.ts";
import { hasOpenBookkeeping } from "../../adapters/verify.ts";
import { realDatabase } from "../../databases.ts";
import type { DatabaseJournal, Promotion, Sandbox } from "../../ledger/records.ts";
import type { Project } from "../../project.ts";
import { storeDatabase } from "../../sandboxes/snapshots.ts";
import { landingFiles, rehearsalFiles } from "../files.ts";
import { journal, journalDatabase } from "../journal.ts";
import { amongNames } from "./effects.ts";
import { awaitWriters } from "./orphans.ts";
import { ifPresent, recordCommits } from "./record.ts";
import { wereRowsCommitted } from "./remaining-rows.ts";
import { copyPresent, stateBefore, storeSnapshotBefore } from "./states.ts";

export async function isMerged({ top: cwd }: Project, { branch, merge_commit }: Promotion): Promise<boolean> {
  const [tip, merge] = await Promise.all(
    [`refs/heads/${branch}`, merge_commit].map((name) => name && resolveCommit(name, { cwd })),
  );
  return !!tip && !!merge && isAncestor(merge, tip, { cwd });
}

/** Whether the branch has a commit that says it reverts the merge, as `git revert` writes. */
export async function isRevertedByHand({ top: cwd }: Project, { branch, merge_commit }: Promotion): Promise<boolean> {
  if (!merge_commit) return false;
  const search = [
    "log",
    "--format=%H",
    `--grep=This reverts commit ${merge_commit}`,
    `${merge_commit}..refs/heads/${branch}`,
  ];
  return (await git(search, { cwd })) !== "";
}

export function remedies(
  { sandbox_id: id, merge_commit, snapshot_name, databases }: Promotion,
  merged: boolean,
): string {
  const hasSnapshot = databases.every(({ before_sha256 }) => before_sha256 !== null);
  const what = [merged && "the merge", hasSnapshot && `the database (from snapshot ${snapshot_name})`].filter(Boolean);
  const undo = `To revert ${what.join(" and ") || "it"}: statebox undo ${id}`;
  return merged ? `${undo}\nTo revert only the merge: git revert -m 1 ${merge_commit}` : undo;
}

/**
 * Brings the journal up to date with all that is certain, and returns the promotion at the step that the databases
 * show it to have reached. Undefined if they can't tell. Changes no real database.
 */
export async function asReached(
  project: Project,
  sandbox: Sandbox,
  promotion: Promotion,
): Promise<Promotion | undefined> {
  if (promotion.step === "done") return promotion;
  if (promotion.step === "commit" && !(await settleCommits(project, sandbox, promotion))) {
    await storeSnapshotBefore(project, promotion);
    return undefined;
  }
  if (promotion.step === "record") await storeVersion1Rows(project, promotion);
  await recordCommits(project, promotion);
  const { step, databases } = promotion;
  // By the step "verify" the command has ended well, and only its result is in question.
  if (step !== "migrate" && (step !== "verify" || databases[0]?.rehearsed === null)) return promotion;
  const progress = migrationProgress(project, promotion);
  if (progress === "unknown") return undefined;
  return { ...promotion, step: progress === "migrated" ? "verify" : "rolled_back" };
}

/** Drops from the journal the transactions that did not commit. False if that can't be known, or finished. */
async function settleCommits(project: Project, sandbox: Sandbox, promotion: Promotion): Promise<boolean> {
  await awaitWriters(project);
  const outcomes = await Promise.all(
    promotion.databases.map((entry) => {
      if (entry.pending) return wasCommitted(realDatabase(project, entry.name).path, entry.pending.mark);
      return entry.changed === null ? wereRowsCommitted(project, sandbox, promotion, entry) : true;
    }),
  );
  if (outcomes.includes(undefined)) return false;
  const missed = promotion.databases.filter((_, index) => !outcomes[index]);
  const databases = promotion.databases.map((entry) =>
    missed.includes(entry) ? { ...entry, pending: null, rows: null } : entry,
  );
  const hasLanded = databases.some(({ pending, after_sha256 }) => pending !== null || after_sha256 !== null);
  const missedMigrations = missed.some(({ pending }) => pending?.migrates);
  // One script that wrote to several databases can't be run again for only some of them.
  if (missedMigrations && hasLanded) {
    journal(project, promotion, { step: "migrate", migrations: "stepwise", databases });
    return true;
  }
  const unfinished = hasLanded || promotion.migrations === "stepwise" ? "rows" : "rolled_back";
  journal(project, promotion, { step: missed.length === 0 ? "record" : unfinished, databases });
  return true;
}

/** Version 1 stored the database with its rows only at the very end. */
async function storeVersion1Rows(project: Project, promotion: Promotion): Promise<void> {
  for (const { name, changed, rows, pending } of promotion.databases) {
    if (changed !== null || pending || !rows?.length) continue;
    const after_sha256 = await storeDatabase(project, realDatabase(project, name).path);
    journalDatabase(project, promotion, name, { after_sha256 });
  }
}

type Progress = "untouched" | "migrated" | "unknown";

/** For migrations that are not our own transaction. A database that they leave as it is fits either answer. */
export function migrationProgress(project: Project, promotion: Promotion): Progress {
  const fits = promotion.databases.map((entry) => progressIn(project, promotion, entry));
  if (fits.every(({ untouched }) => untouched)) return "untouched";
  return fits.every(({ migrated }) => migrated) ? "migrated" : "unknown";
}

/** Rows in tables that the migrations leave alone may have changed since. They say nothing either way. */
function progressIn(
  project: Project,
  promotion: Promotion,
  entry: DatabaseJournal,
): Record<"untouched" | "migrated", boolean> {
  const { isBookkeeping } = project;
  const { name, rehearsed } = entry;
  const before = stateBefore(project, promotion, entry);
  const present = copyPresent(project, name, landingFiles(project, "promote", name).partial);
  const result =
    rehearsed === null ? undefined : ifPresent(rehearsalFiles(project, promotion.sandbox_id, name).migrated);
  const isTouched = rehearsed === null ? (): boolean => true : amongNames(Object.keys(rehearsed));
  const since = compareStates(before, present);
  // Version 1 ran SQL files at this step, in one transaction. If that changes the schema, the schema alone decides.
  const tellsBySchema = promotion.migrations === "atomic" && result && compareSchemas(before, result).length > 0;
  // Migrations that ended well are not run again on rows that have changed, whatever the rehearsal showed.
  const hasEnded = promotion.step === "verify";
  const hasTrace = since.tables.some((table) => hasEnded || isTouched(table.name));
  const untouched = since.schema.length === 0 && (!!tellsBySchema || !hasTrace);
  if (!result) return { untouched, migrated: false };
  const structures = [storedStructure(result, isBookkeeping), storedStructure(present, isBookkeeping)] as const;
  if (structureDifferences(...structures).length > 0) return { untouched, migrated: false };
  if (hasEnded || tellsBySchema) return { untouched, migrated: true };
  // A tool's own records hold times and random ids, so only their number can agree.
  const agrees = diffDatabases(result, present, { samples: 0 }).tables.every((table) =>
    isBookkeeping(table.name) ? table.rows_before === table.rows_after : !isTouched(table.name),
  );
  return { untouched, migrated: agrees && !readImmutable(present, ({ db }) => hasOpenBookkeeping(db)) };
}
