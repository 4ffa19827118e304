// Which migrations has a fork had, where a tool runs them? A tool that keeps its own record is
// believed, and is simply run on a copy of the fork. Evidence is needed only where that record can't
// know: if the tool keeps none, or if its migrations were run behind its back.
import { diffDatabases } from "../../database/diff.ts";
import type { IsBookkeeping } from "../../database/structure.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { resolveClaims } from "./claims.ts";
import { type Outcome, weighEvidence } from "./evidence/weigh.ts";
import { type Doubt, findProgress, type Inquiry } from "./progress.ts";
import { outcomeOf, untilNextSecond } from "./replays.ts";
import { differs } from "./search.ts";

/** No path here names a file that anything writes to. */
export interface ToolInquiry extends Omit<Inquiry, "evidence"> {
  baseline: string;
  fork: string;
  /** The baseline after the tool's command, if that is at hand. */
  rehearsed: string | undefined;
  /** Runs the command on a copy of `source`. */
  replay(source: string): Promise<string>;
  isBookkeeping: IsBookkeeping;
}

export interface CaughtUp {
  base: Outcome;
  /** The fork itself if it has had everything, and otherwise a copy that has. */
  theirs: string;
  doubts: Doubt[];
  warnings: Warning[];
}

export async function catchUpWithTool(inquiry: ToolInquiry): Promise<CaughtUp> {
  const { baseline, fork, files, claims, record, replay, isBookkeeping } = inquiry;
  const { had, pending, doubts, warnings } = await findProgress({ files, record, claims });
  const claimed = [...resolveClaims(claims, files)];
  const tablesChanged = (before: string, after: string): { own: boolean; bookkeeping: boolean } => {
    const names = diffDatabases(before, after, { samples: 0 }).tables.map(({ name }) => name);
    return { own: !names.every(isBookkeeping), bookkeeping: names.some(isBookkeeping) };
  };
  const migrated = inquiry.rehearsed ?? (await replay(baseline));
  const effects = tablesChanged(baseline, migrated);
  const base = outcomeOf(migrated, async () => {
    if (!effects.own) return undefined;
    await untilNextSecond(migrated);
    return replay(baseline);
  });
  const asItIs = { base, theirs: fork, doubts, warnings };
  const ranByHand = claimed.find(([file, ran]) => ran && !record.applied.some((entry) => entry.file === file.path));
  if (ranByHand && pending.length > 0) throw cannotSkip(ranByHand[0].path, pending[0]?.path);
  if (ranByHand || doubts.length > 0) return asItIs;

  const before = outcomeOf(baseline, async () => undefined);
  const weigh = () => weighEvidence({ before, after: base, fork, schemaOnly: false, isBookkeeping });
  const [attempt] = await Promise.allSettled([replay(fork)]);
  if (attempt.status === "rejected") {
    if (attempt.reason?.code === "migration_failed" && (await weigh()) === "ran") return asItIs;
    throw attempt.reason;
  }
  if (!differs(fork, attempt.value)) return asItIs;
  const caughtUp = { ...asItIs, theirs: attempt.value };
  // If the tool's history has grown in the fork, the user migrates with the tool, so that history is believed.
  const wasUsedHere = tablesChanged(baseline, fork).bookkeeping;
  const allNotRun = claimed.length > 0 && pending.every((file) => claimed.some(([other]) => other === file));
  if (wasUsedHere || allNotRun || !tablesChanged(fork, attempt.value).own) return caughtUp;

  const verdict = await weigh();
  if (verdict === "ran") return asItIs;
  if (verdict === "not_ran") return caughtUp;
  // Partial evidence can be ignored only if the tool runs nothing twice: it has a history, or a second run changes nothing.
  const keepsRecord = effects.bookkeeping || !differs(migrated, await replay(migrated));
  if (keepsRecord && (verdict === "no_effect" || !effects.bookkeeping)) return caughtUp;
  if (had.length > 0 && pending.length === 0) return asItIs;
  if (pending.length > 0) return { ...asItIs, doubts: pending.map((file) => ({ file, reason: verdict })) };
  const message =
    "The command does its work anew at each run, and it is not certain whether it has run in the sandbox.";
  throw new TasukuError("migration_failed", message);
}

function cannotSkip(ran: string, other: string | undefined): TasukuError {
  const message = `--ran ${ran} can't be honoured while ${other} is still to run: the migration tool can't be made to skip one file.`;
  return new TasukuError("migration_claim_invalid", message, {
    hint: "Mark the file as applied with the tool itself, or run the others by hand too and give each to --ran.",
    kind: "usage",
  });
}
