// The rehearsal: the migrations on a copy of the real database, and every check of what they did there.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type DatabaseDiff, diffDatabases } from "../../../database/diff.ts";
import { BEFORE } from "../../../database/loss/versions.ts";
import { attachImmutable } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { fold } from "../../../database/sql.ts";
import { liveStructure, storedStructure } from "../../../database/structure.ts";
import { aboutDatabase } from "../../../protocol/databases.ts";
import type { SchemaChange, TableChange } from "../../../protocol/diff.ts";
import { type TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { hasWork } from "../../adapters/plan.ts";
import { findUnfinishedWork, SKIPPED_HINT, verifyMigrations } from "../../adapters/verify.ts";
import { type DatabaseFiles, fileOf, MAIN } from "../../databases.ts";
import type { Sandbox } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { sandboxDatabases } from "../../sandboxes/forks.ts";
import { snapshotPath } from "../../sandboxes/snapshots.ts";
import { filesOf, rehearsalFiles } from "../files.ts";
import { NO_TERMINAL_HINT } from "../migrations.ts";
import { replay } from "../replay.ts";
import type { Trial } from "../trial.ts";
import { type Allowances, enforce, type Finding, findingsIn, judge, type Scope } from "./gates.ts";
import { checkQuotedNames } from "./quoted-names.ts";

/** A copy of a real database as it was a moment ago. */
export interface Source {
  name: string;
  source: string;
  /** The stored baseline that is known to hold the same, if there is one. */
  sha256: string | undefined;
}

/** What the migrations did to one database. */
export interface Rehearsal extends Source {
  /** The result, as a file that nothing writes to. */
  path: string;
  schema: SchemaChange[];
  tables: TableChange[];
  /** For judging the real run in the same way. */
  sandbox: Scope["sandbox"];
}

type Differences = Pick<DatabaseDiff, "schema" | "tables" | "warnings">;

/** Returns a rehearsal for each source, and what was warned of or let through. */
export async function rehearse(
  project: Project,
  sandbox: Sandbox,
  trial: Trial,
  sources: Source[],
  allowances: Allowances,
): Promise<{ rehearsals: Rehearsal[]; warnings: Warning[] }> {
  const { id } = sandbox;
  const findings: Finding[] = [];
  const warnings: Warning[] = [];
  const before = filesOf(sources, ({ source }) => source);
  let after = before;
  if (hasWork(trial.plan)) {
    const destinations = filesOf(sources, ({ name }) => rehearsalFiles(project, id, name).migrated);
    const { results, output } = await replay(trial, before, { destinations }).catch((thrown: unknown) => {
      throw failedMigrations(id, toTasukuError(thrown), "on a copy of the real database, and nothing was changed");
    });
    after = results;
    warnings.push(...(await trial.unconfigured()));
    const history = checkHistory(project, trial, before, after);
    findings.push(...history.findings, ...(await findIncomplete(project, trial, fileOf(after, MAIN), output)));
    findings.push(...checkQuotedNames(fileOf(before, MAIN), trial.worktree, trial.plan.files));
    warnings.push(...history.warnings);
  }
  const rehearsals = sources.map((source) => {
    const { name } = source;
    const states = { before: source.source, after: fileOf(after, name) };
    // The result of a database that no migration can reach is the very same file.
    const diff: Differences =
      states.before === states.after
        ? { schema: [], tables: [], warnings: [] }
        : diffDatabases(states.before, states.after, { samples: project.config.diff.samples });
    const schemas = sandboxSchemas(project, sandbox, name, allowances);
    findings.push(...findingsIn(name, judgeFiles(project, { ...states, diff }, schemas)));
    warnings.push(...diff.warnings.map((warning) => aboutDatabase(name, warning)));
    return { ...source, path: states.after, schema: diff.schema, tables: diff.tables, sandbox: schemas };
  });
  const hasDrift = findings.some(({ code }) => code === "schema_drift");
  const allowed = enforce(findings, allowances, {
    id,
    opening: "Rehearsed on a copy of the real database:",
    closing: "Nothing was changed.",
    hint: hasDrift && mayHaveAsked(project, trial) ? NO_TERMINAL_HINT : undefined,
  });
  return { rehearsals, warnings: [...allowed, ...warnings] };
}

const mayHaveAsked = ({ reporter }: Project, { plan }: Trial): boolean =>
  plan.command !== null && !reporter.interactive;

/** What a command that exited 0 left undone. */
async function findIncomplete(project: Project, trial: Trial, result: string, output: string): Promise<Finding[]> {
  const copies = await trial.newCopies("unfinished");
  const undone = await findUnfinishedWork(project, trial.plan, {
    output,
    result,
    scratchPath: (name) => join(dirname(fileOf(copies, MAIN)), `${name}-${crypto.randomUUID()}.sqlite`),
    migrate: (database) => trial.migrate({ ...copies, [MAIN]: database }, { onTerminal: false }),
  });
  const hint = mayHaveAsked(project, trial) ? NO_TERMINAL_HINT : "Promote again, and answer its questions.";
  return undone.map((message) => ({ code: "migration_incomplete", blocks: true, message, hint }));
}

/** Two states of a database, as files that nothing writes to. */
interface States {
  before: string;
  after: string;
}

/** Whether the tool's own table shows that each listed migration ran. */
export function checkHistory(
  project: Project,
  trial: Trial,
  before: DatabaseFiles,
  after: DatabaseFiles,
): { findings: Finding[]; warnings: Warning[] } {
  const statesOf = (name: string): States => ({ before: fileOf(before, name), after: fileOf(after, name) });
  const others = Object.keys(before)
    .filter((name) => name !== MAIN)
    .map(statesOf);
  const { skipped, warnings } = verifyMigrations(project, trial.plan, {
    worktree: trial.worktree,
    ...statesOf(MAIN),
    others,
  });
  return {
    findings: skipped.map((message) => ({ code: "migration_not_run", blocks: true, message, hint: SKIPPED_HINT })),
    warnings,
  };
}

export function judgeFiles(
  { isBookkeeping }: Project,
  { before, after, diff = diffDatabases(before, after, { samples: 0 }) }: States & { diff?: Differences },
  sandbox?: Scope["sandbox"],
): Finding[] {
  const changed = new Set(diff.tables.map(({ name }) => fold(name)));
  const mayHaveChanged = (table: string): boolean => diff.warnings.length > 0 || changed.has(fold(table));
  return readImmutable(after, ({ db }) => {
    attachImmutable(db, before, BEFORE);
    return judge(db, { isBookkeeping, mayHaveChanged, sandbox });
  });
}

/** Makes a refusal of migrations that failed where that changed nothing. Any other error stays as it is. */
export function failedMigrations(id: string, error: TasukuError, where: string): TasukuError {
  if (error.code !== "migration_failed" && error.code !== "invalid_encoding") return error;
  const retry = `Fix the migration in the sandbox or the rows that it trips on, then run statebox promote ${id} again.`;
  return refusal("migration_failed", `The migrations failed ${where}.\n${error.message}`, error.hint ?? retry);
}

function sandboxSchemas(
  project: Project,
  sandbox: Sandbox,
  name: string,
  { allowDrift }: Allowances,
): Scope["sandbox"] {
  const forked = sandboxDatabases(project, sandbox).find((database) => database.name === name);
  if (!forked) return undefined;
  const { fork, baseline_sha256 } = forked;
  try {
    if (!existsSync(fork)) throw new Error(`${fork} is gone.`);
    return {
      baseline: storedStructure(snapshotPath(project, baseline_sha256 ?? ""), project.isBookkeeping),
      fork: liveStructure(fork, project.isBookkeeping),
    };
  } catch (thrown) {
    if (allowDrift) return undefined;
    const message = `The sandbox's schema can't be compared with the migrations' result: ${toTasukuError(thrown).message}`;
    throw refusal("schema_drift", message, "Pass --allow-drift to promote without that check.");
  }
}
