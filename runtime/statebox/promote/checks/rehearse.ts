// The rehearsal: the migrations on a copy of the real database, and every check of what they did there.
import { existsSync, rmSync } from "node:fs";
import { diffDatabases } from "../../../database/diff.ts";
import { exportDatabase } from "../../../database/export.ts";
import { forkDatabase } from "../../../database/fork.ts";
import { attachImmutable } from "../../../database/open.ts";
import { readImmutable } from "../../../database/read.ts";
import { fold } from "../../../database/sql.ts";
import { liveStructure, type Structure, storedStructure } from "../../../database/structure.ts";
import type { SchemaChange, TableChange } from "../../../protocol/diff.ts";
import { type TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { hasWork } from "../../adapters/plan.ts";
import { findUnfinishedWork, SKIPPED_HINT, verifyMigrations } from "../../adapters/verify.ts";
import type { Sandbox } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { sandboxPaths } from "../../sandboxes/lookup.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { snapshotPath } from "../../sandboxes/snapshots.ts";
import { NO_TERMINAL_HINT } from "../migrations.ts";
import type { Trial } from "../trial.ts";
import { type Allowances, enforce, judge, type Scope } from "./gates.ts";
import { checkQuotedNames } from "./quoted-names.ts";

export interface Rehearsal {
  /** The digest of the real database that it began from. */
  sha256: string;
  /** The result, as a file that nothing writes to. */
  path: string;
  structure: Structure;
  schema: SchemaChange[];
  tables: TableChange[];
  /** What an allowance let through. */
  warnings: Warning[];
}

export const rehearsalPath = (project: Project, id: string): string => `${promoteFolder(project, id)}/rehearsed.sqlite`;

export async function rehearse(
  project: Project,
  sandbox: Sandbox,
  trial: Trial,
  sha256: string,
  allowances: Allowances,
): Promise<Rehearsal> {
  const source = snapshotPath(project, sha256);
  const path = hasWork(trial.plan) ? rehearsalPath(project, sandbox.id) : source;
  let output = "";
  if (path !== source) {
    const copy = trial.copyPath("rehearsal");
    await forkDatabase(source, copy);
    output = await trial
      .migrate(copy)
      .catch((thrown: unknown) => Promise.reject(failedRehearsal(sandbox, toTasukuError(thrown))));
    exportDatabase(copy, path);
    rmSync(copy);
  }
  const structure = storedStructure(path, project.isBookkeeping);
  const unpushed = await findUnfinishedWork(project, trial.plan, {
    output,
    result: path,
    scratchPath: trial.copyPath,
    migrate: (database) => trial.migrate(database, { onTerminal: false }),
  });
  const verified = verifyMigrations(project, trial.plan, { worktree: trial.worktree, before: source, after: path });
  const diff = diffDatabases(source, path, { samples: project.config.diff.samples });
  const mayHaveAsked = trial.plan.command !== null && !project.reporter.interactive;
  const hint = mayHaveAsked ? NO_TERMINAL_HINT : "Promote again, and answer its questions.";
  const incomplete = unpushed.map((message) => ({
    code: "migration_incomplete" as const,
    blocks: true,
    message,
    hint,
  }));
  const skipped = verified.skipped.map((message) => ({
    code: "migration_not_run" as const,
    blocks: true,
    message,
    hint: SKIPPED_HINT,
  }));
  const changed = new Set(diff.tables.map(({ name }) => fold(name)));
  const scope: Scope = {
    isBookkeeping: project.isBookkeeping,
    mayHaveChanged: (table) => diff.warnings.length > 0 || changed.has(fold(table)),
    sandbox: sandboxSchemas(project, sandbox, allowances),
  };
  const findings = readImmutable(path, ({ db }) => {
    attachImmutable(db, source, "before");
    return judge(db, scope);
  });
  findings.push(...checkQuotedNames(source, trial.worktree, trial.plan.files));
  const warnings = enforce([...skipped, ...incomplete, ...findings], allowances, {
    id: sandbox.id,
    opening: "Rehearsed on a copy of the real database:",
    closing: "Nothing was changed.",
    hint: mayHaveAsked && findings.some(({ code }) => code === "schema_drift") ? NO_TERMINAL_HINT : undefined,
  });
  return {
    sha256,
    path,
    structure,
    schema: diff.schema,
    tables: diff.tables,
    warnings: [...warnings, ...verified.warnings, ...diff.warnings],
  };
}

function failedRehearsal({ id }: Sandbox, error: TasukuError): TasukuError {
  if (error.code !== "migration_failed" && error.code !== "invalid_encoding") return error;
  const message = `The migrations failed on a copy of the real database, and nothing was changed.\n${error.message}`;
  return refusal(
    "migration_failed",
    message,
    error.hint ??
      `Fix the migration in the sandbox or the rows that it trips on, then run statebox promote ${id} again.`,
  );
}

function sandboxSchemas(project: Project, sandbox: Sandbox, { allowDrift }: Allowances): Scope["sandbox"] {
  const { fork } = sandboxPaths(project, sandbox);
  try {
    if (!existsSync(fork)) throw new Error(`${fork} is gone.`);
    return {
      baseline: storedStructure(snapshotPath(project, sandbox.baseline_sha256 ?? ""), project.isBookkeeping),
      fork: liveStructure(fork, project.isBookkeeping),
    };
  } catch (thrown) {
    if (allowDrift) return undefined;
    const message = `The sandbox's schema can't be compared with the migrations' result: ${toTasukuError(thrown).message}`;
    throw refusal("schema_drift", message, "Pass --allow-drift to promote without that check.");
  }
}
