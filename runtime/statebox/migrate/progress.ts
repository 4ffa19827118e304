// Which of its migrations has a fork had? `migrate` and `promote` both ask here. The answer comes
// from the record that `migrate` keeps, then from the user's flags, then from evidence in the fork.
// Where none of them settles it, the file is in doubt, and nothing is guessed.
import type { IsBookkeeping } from "../../database/structure.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { AppliedMigration } from "../ledger/records.ts";
import { refusal } from "../project.ts";
import { type Claims, resolveClaims } from "./claims.ts";
import type { MigrationFile } from "./files.ts";
import type { ForkRecord } from "./record.ts";
import type { Replay, Replays } from "./replays.ts";
import { type Finding, searchEvidence } from "./search.ts";

export interface Inquiry {
  /** Those that the baseline has not had, in the order in which they run. */
  files: MigrationFile[];
  record: ForkRecord;
  claims: Claims;
  /** Undefined for files that a tool runs: it can't be made to run only some. */
  evidence?: Evidence | undefined;
}

export interface Evidence {
  /** Gives a copy of the fork that nothing writes to. */
  fork(): string;
  replays: Replays;
  replay: Replay;
  isBookkeeping: IsBookkeeping;
}

export interface Doubt {
  file: MigrationFile;
  reason: keyof typeof REASONS;
}

export interface Progress {
  /** In the order in which they ran. A file in doubt is here or in `pending`, by the closest match. */
  had: MigrationFile[];
  pending: MigrationFile[];
  /** Those of `had` that the record lacks, or holds with another name or text. */
  unrecorded: MigrationFile[];
  /** Entries that no longer say what the fork has had. */
  outdated: AppliedMigration[];
  doubts: Doubt[];
  warnings: Warning[];
}

const REASONS = {
  partial: "the database has some of its changes, or ones like them, but not clearly all",
  no_effect: "the baseline can't show what it does, and running it now would change the database",
  edited: "it was edited after it ran",
  undone: "it is recorded as run, but the database has none of its changes",
};

export async function findProgress({ files, record, claims, evidence }: Inquiry): Promise<Progress> {
  const claimed = resolveClaims(claims, files);
  const entries = matchEntries(record.applied, files);
  const isEdited = (file: MigrationFile): boolean => entries.has(file) && entries.get(file)?.digest !== file.digest;
  const isRecorded = (file: MigrationFile): boolean => entries.has(file) && !isEdited(file);
  const wasInterrupted = (file: MigrationFile): boolean => record.interrupted.some((entry) => entry.file === file.path);
  const needsEvidence = (file: MigrationFile): boolean => {
    if (claimed.get(file) === true || isEdited(file)) return false;
    return isRecorded(file) ? record.isDisturbed : !claimed.has(file) || wasInterrupted(file);
  };
  const inRunOrder = [...new Set([...entries.keys(), ...files])];
  const open = inRunOrder.filter(needsEvidence);
  const possible = inRunOrder.filter((file) => claimed.get(file) !== false || isRecorded(file) || open.includes(file));
  const findings =
    evidence && open.length > 0
      ? await searchEvidence({ ...evidence, fork: evidence.fork(), files: possible, open })
      : new Map<MigrationFile, Finding>();

  const doubts: Doubt[] = [];
  const doubt = (file: MigrationFile, reason: Doubt["reason"], guess: boolean): boolean => {
    doubts.push({ file, reason });
    return guess;
  };
  const hasRun = (file: MigrationFile): boolean | "either" => {
    const claim = claimed.get(file);
    const { verdict, inClosestMatch = false } = findings.get(file) ?? {};
    if (claim === true) return true;
    if (isEdited(file)) return claim ?? doubt(file, "edited", true);
    if (isRecorded(file) && verdict === "not_ran") return claim ?? doubt(file, "undone", false);
    if (isRecorded(file) || verdict === "ran") {
      // A tool's own rollback is noted in its table, where we don't look.
      const mayBeRolledBack = !evidence;
      if (claim === false && !mayBeRolledBack) throw contradiction(file);
      return claim ?? true;
    }
    if (claim === false || verdict === undefined || verdict === "not_ran") return false;
    return verdict === "harmless" ? "either" : doubt(file, verdict, inClosestMatch);
  };
  const answers = inRunOrder.map(hasRun);
  // A file that makes no difference must not be run after a later one, where it might.
  const had = inRunOrder.filter((_, at) => answers[at] === true || (answers[at] && answers.includes(true, at)));
  const isCurrent = (file: MigrationFile): boolean =>
    had.includes(file) && isRecorded(file) && entries.get(file)?.file === file.path;
  return {
    had,
    pending: files.filter((file) => !had.includes(file)),
    unrecorded: had.filter((file) => !isCurrent(file)),
    outdated: [...entries].flatMap(([file, entry]) => (isCurrent(file) ? [] : entry)),
    doubts,
    warnings: recordWarnings(record, [...entries.values()]),
  };
}

/** In the order of the entries. A file that was only renamed is recognised by its digest. */
function matchEntries(entries: AppliedMigration[], files: MigrationFile[]): Map<MigrationFile, AppliedMigration> {
  const matched = new Map<MigrationFile, AppliedMigration>();
  const isFree = (file: MigrationFile): boolean =>
    !matched.has(file) && !entries.some((entry) => entry.file === file.path);
  for (const entry of entries) {
    const file =
      files.find(({ path }) => path === entry.file) ??
      files.find((file) => file.digest === entry.digest && isFree(file));
    if (file) matched.set(file, entry);
  }
  return matched;
}

function recordWarnings({ applied, lost }: ForkRecord, matched: AppliedMigration[]): Warning[] {
  const warnings = applied
    .filter((entry) => !matched.includes(entry))
    .map(
      ({ file }): Warning => ({
        code: "migration_removed",
        message: `${file} has run in the sandbox, and is gone now. What it changed there counts as changed by hand.`,
      }),
    );
  if (lost.length === 0) return warnings;
  const names = lost.map(({ file }) => file).join(", ");
  const message = `The sandbox's database was replaced after it had ${names}, so that record no longer counts.`;
  return [...warnings, { code: "fork_replaced", message }];
}

function contradiction({ path }: MigrationFile): TasukuError {
  const message = `--not-ran ${path} contradicts the record: statebox migrate has run that file on the sandbox's database.`;
  return refusal("migration_claim_contradicted", message, "Leave the flag out.");
}

export const describeDoubts = (doubts: Doubt[]): string =>
  doubts.map(({ file, reason }) => `\n  - ${file.path}: ${REASONS[reason]}`).join("");

export function refuseDoubts(id: string, doubts: Doubt[]): void {
  if (doubts.length === 0) return;
  const message = `It is not certain whether the database of ${id} has had:${describeDoubts(doubts)}\nNothing was changed.`;
  const choices = doubts.map(({ file }) => {
    const word = shellQuote(file.path);
    return `  --ran ${word}    or    --not-ran ${word}`;
  });
  const hint = [
    "Say which. With --ran, each difference from the file's result is a change by hand. With --not-ran, the file is run.",
    ...choices,
  ].join("\n");
  const isEdited = doubts.every(({ reason }) => reason === "edited");
  throw refusal(isEdited ? "migration_changed" : "migration_unclear", message, hint);
}
