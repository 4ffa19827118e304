import { diffDatabases } from "../../../database/diff.ts";
import { stampDatabase } from "../../../database/fingerprint.ts";
import { storedStructure, structureDifferences } from "../../../database/structure.ts";
import { errorCode, TasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { ignoresFiles } from "../../adapters/migrations.ts";
import { databaseLabel, realDatabase } from "../../databases.ts";
import type { Allowed, DatabaseJournal, Promotion } from "../../ledger/records.ts";
import { untilNextSecond } from "../../migrate/replays.ts";
import type { Project } from "../../project.ts";
import { enforce, type Finding, findingsIn } from "../checks/gates.ts";
import { checkHistory, judgeFiles } from "../checks/rehearse.ts";
import { filesOf, landingFiles, rehearsalFiles } from "../files.ts";
import { type ReplayOne, replayByDatabase } from "../replay.ts";
import type { Trial } from "../trial.ts";
import { captureResult, type Surroundings } from "./command.ts";
import { amongNames, type Expectation, joinEffects, namesOf, ownEffects, sharedEffects } from "./effects.ts";
import { ifPresent, recordEffects } from "./record.ts";
import { clearLandingFiles, stateAfter, stateBefore, storeSnapshotBefore } from "./states.ts";

export interface Verification {
  trial: Trial;
  allowed: Allowed;
  /** Undefined for a promote that was taken up again. */
  surroundings: Surroundings | undefined;
}

/** Records what the command did, and then judges it. A failure leaves the promote unfinished, to be accepted or undone. */
export async function verifyCommand(
  project: Project,
  promotion: Promotion,
  verification: Verification,
): Promise<Warning[]> {
  const { trial, allowed } = verification;
  const findings: Finding[] = [];
  const results: { name: string; expected: string | undefined; actual: string }[] = [];
  const states = promotion.databases.map((entry) => {
    const { before, after } = landingFiles(project, "promote", entry.name);
    const recorded = entry.after_sha256 === null ? undefined : stateAfter(project, promotion, entry);
    return {
      name: entry.name,
      isLate: !ifPresent(after) && !recorded,
      before: ifPresent(before) ?? stateBefore(project, promotion, entry),
      after: ifPresent(after) ?? recorded ?? captureResult(project, entry.name),
      stamp: stampDatabase(realDatabase(project, entry.name).path).text,
    };
  });
  await storeSnapshotBefore(project, promotion);
  const [before, after] = [filesOf(states, (state) => state.before), filesOf(states, (state) => state.after)];
  const replayOne = replayByDatabase(trial, [before]);
  for (const [index, state] of states.entries()) {
    const entry = promotion.databases[index] as DatabaseJournal;
    const expected = await expectationOf(project, promotion, entry, state.before, verification, replayOne);
    findings.push(
      ...findingsIn(entry.name, await judgeResult(project, promotion, entry, state, expected, verification)),
    );
    results.push({ name: entry.name, expected: expected.result, actual: state.after });
  }
  // Only now that every database's changes are recorded, for an undo.
  for (const result of results) requireSameSchema(project, result);
  const isRehearsed = promotion.databases[0]?.rehearsed !== null;
  const history = isRehearsed ? checkHistory(project, trial, before, after) : { findings: [], warnings: [] };
  const occasion = {
    id: promotion.sandbox_id,
    opening: "The migration command has run on the real database, with another result than in the rehearsal:",
    closing: "Either the command did that, or another program did while it ran.",
    hasLanded: true,
  };
  const warnings = [...enforce([...findings, ...history.findings], allowed, occasion), ...history.warnings];
  for (const { name } of states) clearLandingFiles(project, name);
  return warnings;
}

/** What the command does to the state `before` when nobody else writes. */
async function expectationOf(
  project: Project,
  { sandbox_id }: Promotion,
  { name, rehearsed }: DatabaseJournal,
  before: string,
  { surroundings }: Verification,
  replayOne: ReplayOne,
): Promise<Expectation> {
  // The user may have passed --no-rehearse because the command can't run on a copy, so it is not tried.
  if (rehearsed === null) return { tables: null };
  const wouldAskAgain = project.reporter.interactive && ignoresFiles(project);
  const runOnCopy = async (): Promise<string | undefined> => {
    if (wouldAskAgain) return undefined;
    project.reporter.note("Running the migration command on a copy once more, to tell its changes from others'.");
    return replayOne(name, before).catch((error: unknown) =>
      errorCode(error) === "migration_failed" ? undefined : Promise.reject(error),
    );
  };
  const rehearsal = ifPresent(rehearsalFiles(project, sandbox_id, name).migrated);
  const exact = surroundings?.isRehearsalExact ? rehearsal : await runOnCopy();
  const result = exact ?? rehearsal;
  return {
    tables: exact ? ownEffects(before, exact).changed : Object.keys(rehearsed),
    result,
    runAgain: exact ? () => untilNextSecond(exact).then(runOnCopy) : undefined,
  };
}

interface States {
  before: string;
  after: string;
  /** The real database's stamp just after the command. */
  stamp: string;
  /** True if `after` was not copied right after the command, so that the app may have been writing for long. */
  isLate: boolean;
}

async function judgeResult(
  project: Project,
  promotion: Promotion,
  entry: DatabaseJournal,
  { before, after, stamp, isLate }: States,
  expected: Expectation,
  { surroundings }: Verification,
): Promise<Finding[]> {
  const effects = await sharedEffects(project, before, after, expected);
  const { result } = expected;
  const hasChanges = effects.written_by_others.length + effects.changed.length > 0;
  const found = result && hasChanges ? judgeFiles(project, { before, after }) : [];
  const onCopy = new Set(
    result && found.length > 0 ? judgeFiles(project, { before, after: result }).map(subjectOf) : [],
  );
  const foreseen = found.filter((finding) => onCopy.has(subjectOf(finding)));
  let surprises = found.filter((finding) => !onCopy.has(subjectOf(finding)));
  const isAppWriting =
    isLate ||
    surroundings?.isAppWriting ||
    effects.written_by_others.some(({ inserted }) => inserted > 0) ||
    stampDatabase(realDatabase(project, entry.name).path).text !== stamp;
  if (isAppWriting) surprises = excuseTheApp(surprises, { before, after }, expected);

  // A loss that nothing explains is put down to the command, so that an undo brings the data back. A table that others
  // also inserted into or updated stays listed as theirs, since an undo would overwrite that.
  const blamed = surprises.flatMap(({ blocks, table }) => (blocks && table ? table : []));
  const isBlamed = amongNames(blamed);
  const others = effects.written_by_others.filter(
    ({ name, inserted, updated }) => inserted + updated > 0 || !isBlamed(name),
  );
  const settled = joinEffects({ ...effects, written_by_others: others }, { changed: blamed, written_by_others: [] });
  await recordEffects(project, promotion, entry, { after, effects: settled });
  return [...foreseen, ...surprises];
}

const subjectOf = ({ code, table, column }: Finding): string => JSON.stringify([code, table, column]);

/** An app deletes and clears things too, so beside one that is writing, such findings stop nothing. */
function excuseTheApp(
  findings: Finding[],
  { before, after }: Pick<States, "before" | "after">,
  expected: Expectation,
): Finding[] {
  if (findings.length === 0) return findings;
  const isMigrated = amongNames(expected.tables ?? []);
  const stillHasRows = amongNames(namesOf(tablesWithRows(before, after)));
  const excuse = "On a copy of the same state the command does not do that, so it was probably the app";
  return findings
    .filter(({ table = "" }) => isMigrated(table) || !stillHasRows(table))
    .map((finding) => ({ ...finding, blocks: false, message: `${finding.message}. ${excuse}` }));
}

function tablesWithRows(before: string, after: string): { name: string }[] {
  return diffDatabases(before, after, { samples: 0 }).tables.filter(({ rows_after }) => rows_after > 0);
}

function requireSameSchema(
  { isBookkeeping }: Project,
  { name, expected, actual }: { name: string; expected: string | undefined; actual: string },
): void {
  if (expected === undefined) return;
  const [wanted, found] = [storedStructure(expected, isBookkeeping), storedStructure(actual, isBookkeeping)];
  const differences = structureDifferences(wanted, found);
  if (differences.length === 0) return;
  const message = `The schema of the real ${databaseLabel(name)} is not the rehearsal's in: ${differences.join(", ")}.`;
  throw new TasukuError("schema_mismatch", message);
}
