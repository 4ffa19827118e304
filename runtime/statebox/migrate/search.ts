// Finds out which SQL files were run on a fork by hand. A later file can hide what an earlier one
// did, so no file is judged alone: we look for the set of files that explains the fork, and then
// compare the baseline after that set with the baseline after one file more or less.
import { diffDatabases } from "../../database/diff.ts";
import { type IsBookkeeping, storedStructure, structureDifferences } from "../../database/structure.ts";
import type { Verdict } from "./evidence/tally.ts";
import { weighEvidence } from "./evidence/weigh.ts";
import { type MigrationFile, writesRows } from "./files.ts";
import { type Replay, type Replays, runnable, unlessFailing } from "./replays.ts";

export interface Search {
  /** All that may have run, in order. */
  files: MigrationFile[];
  /** Those to be judged. The others are known to have run. */
  open: MigrationFile[];
  /** A copy that nothing writes to. */
  fork: string;
  replays: Replays;
  replay: Replay;
  isBookkeeping: IsBookkeeping;
}

export interface Finding {
  /** `harmless`: the result is the same with and without the file, so it makes no difference whether it ran. */
  verdict: Verdict | "harmless";
  /** Whether the closest match to the fork has had the file. For a verdict that is not whole, it is only a guess. */
  inClosestMatch: boolean;
}

type FileSet = MigrationFile[];

export async function searchEvidence(search: Search): Promise<Map<MigrationFile, Finding>> {
  const { files, open, fork, replays } = search;
  const known = await runnable(replays, without(files, open));
  if (!differs((await replays(known)).path, fork)) {
    return new Map(open.map((file) => [file, { verdict: "not_ran", inClosestMatch: false }]));
  }
  let had = await closestBySchema(search);
  const visited = new Set<string>();
  for (;;) {
    visited.add(keyOf(had));
    const comparisons: Comparison[] = [];
    for (const file of open) comparisons.push(await compareWithToggled(search, had, file));
    const isNew = (set: FileSet | undefined): boolean => set !== undefined && !visited.has(keyOf(set));
    const isSettled = comparisons.every(({ verdict }) => verdict === "ran" || verdict === "not_ran");
    const better =
      comparisons.map((comparison) => comparison.better).findLast(isNew) ??
      (isSettled ? undefined : (await shorterMatches(search, had)).find(isNew));
    if (better) {
      had = better;
      continue;
    }
    const findings = new Map<MigrationFile, Finding>();
    for (const comparison of comparisons) {
      const { file } = comparison;
      findings.set(file, { verdict: await finalVerdict(search, had, comparison), inClosestMatch: had.includes(file) });
    }
    return findings;
  }
}

const keyOf = (set: FileSet): string => set.map(({ path }) => path).join("\0");
const without = (set: FileSet, removed: FileSet): FileSet => set.filter((file) => !removed.includes(file));

export function differs(one: string, other: string): boolean {
  const { schema, tables } = diffDatabases(one, other, { samples: 0 });
  return schema.length + tables.length > 0;
}

/** Files are usually run in order, so the search starts from the first few whose schema is nearest to the fork's. */
async function closestBySchema({ files, open, fork, replays, isBookkeeping }: Search): Promise<FileSet> {
  const found = storedStructure(fork, isBookkeeping);
  let closest = { set: files, distance: Infinity };
  for (let count = open.length; count >= 0 && closest.distance > 0; count--) {
    const set = await runnable(replays, without(files, open.slice(count)));
    const distance = structureDifferences(storedStructure((await replays(set)).path, isBookkeeping), found).length;
    if (distance < closest.distance) closest = { set, distance };
  }
  return closest.set;
}

async function weigh(search: Search, smaller: FileSet, larger: FileSet, judged: FileSet): Promise<Verdict> {
  const { fork, replays, isBookkeeping } = search;
  const [before, after] = [await replays(smaller), await replays(larger)];
  return weighEvidence({ before, after, fork, schemaOnly: !judged.some(writesRows), isBookkeeping });
}

interface Comparison {
  file: MigrationFile;
  /** Undefined if the file fails on the baseline after the files that the fork has had. */
  verdict: Verdict | undefined;
  /** The set that the evidence prefers to the present one. */
  better?: FileSet | undefined;
}

async function compareWithToggled(search: Search, had: FileSet, file: MigrationFile): Promise<Comparison> {
  const { files, open, replays } = search;
  if (had.includes(file)) {
    // Files that can't run without this one go with it.
    const smaller = await runnable(replays, without(had, [file]));
    const dropped = without(had, smaller);
    let verdict = await weigh(search, smaller, had, [file]);
    // If they drop what it created, only their rows show that it was there.
    if (verdict === "no_effect" && dropped.length > 1) verdict = await weigh(search, smaller, had, dropped);
    const keepsKnown = dropped.every((other) => open.includes(other));
    return { file, verdict, better: verdict === "not_ran" && keepsKnown ? smaller : undefined };
  }
  const inOrder = files.filter((other) => other === file || had.includes(other));
  const larger = (await unlessFailing(replays(inOrder))) ? inOrder : [...had, file];
  if (!(await unlessFailing(replays(larger)))) return { file, verdict: undefined };
  const verdict = await weigh(search, had, larger, [file]);
  return { file, verdict, better: verdict === "ran" ? larger : undefined };
}

/** Two files that rewrite the same values and have both not run look wrong whichever one is left out. */
async function shorterMatches(search: Search, had: FileSet): Promise<FileSet[]> {
  const candidates = had.filter((file) => search.open.includes(file));
  const matches: FileSet[] = [];
  for (let count = 0; count < candidates.length - 1; count++) {
    const dropped = candidates.slice(count);
    const smaller = await runnable(search.replays, without(had, dropped));
    if ((await weigh(search, smaller, had, dropped)) === "not_ran") matches.push(smaller);
  }
  return matches;
}

async function finalVerdict(search: Search, had: FileSet, { file, verdict }: Comparison): Promise<Finding["verdict"]> {
  const { files, fork, replay, replays, isBookkeeping } = search;
  if (verdict === "ran" || verdict === "not_ran")
    return (verdict === "ran") === had.includes(file) ? verdict : "partial";
  if (verdict === "partial") return verdict;
  if (verdict === undefined) {
    const withEarlier = await runnable(replays, files.slice(0, files.indexOf(file) + 1));
    // It needs an earlier file that has not run.
    if (withEarlier.includes(file)) return "not_ran";
  }
  // A later file has overwritten what it did to the schema, or the baseline had that already.
  if (verdict === "no_effect" && !writesRows(file)) return "harmless";
  // The baseline shows nothing, so see what the file would do to the fork.
  const result = await unlessFailing(replay(fork, [file.path]));
  // Running it is safe if it fails, and its own error says more than a question would.
  if (result === undefined) return verdict === undefined ? "not_ran" : "harmless";
  if (!differs(fork, result)) return "harmless";
  const newSchema = structureDifferences(storedStructure(fork, isBookkeeping), storedStructure(result, isBookkeeping));
  return verdict === undefined && newSchema.length > 0 ? "not_ran" : "no_effect";
}
