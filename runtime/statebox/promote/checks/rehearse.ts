// The rehearsal: the migrations on a copy of the real database, and every check of what they did there.
import { existsSync, rmSync } from "node:fs";
import { diffDatabases } from "../../../database/diff.ts";
import { exportDatabase } from "../../../database/export.ts";
import { forkDatabase } from "../../../database/fork.ts";
import { findBrokenKeys, findDataLoss } from "../../../database/loss.ts";
import { readImmutable } from "../../../database/read.ts";
import { liveStructure, type Structure, storedStructure } from "../../../database/structure.ts";
import type { SchemaChange, TableChange } from "../../../protocol/diff.ts";
import { type TasukuError, toTasukuError } from "../../../protocol/errors.ts";
import type { Warning } from "../../../protocol/schema.ts";
import { hasWork } from "../../adapters/plan.ts";
import type { Sandbox } from "../../ledger/records.ts";
import { type Project, refusal } from "../../project.ts";
import { promoteFolder } from "../../sandboxes/remove.ts";
import { sandboxPaths } from "../../sandboxes/sandboxes.ts";
import { snapshotPath } from "../../sandboxes/snapshots.ts";
import { NO_TERMINAL_HINT } from "../migrations.ts";
import type { Trial } from "../trial.ts";
import { findDrift } from "./drift.ts";
import { findUnpushed } from "./drizzle-push.ts";

export interface Allowances {
  allowDrift?: boolean | undefined;
  allowDataLoss?: boolean | undefined;
}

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
  const structure = storedStructure(path);
  const unpushed = await findUnpushed(project, trial, structure, output);
  const diff = diffDatabases(source, path, { samples: project.config.diff.samples });
  const [brokenKeys, losses] = readImmutable(source, (before) =>
    readImmutable(path, (after) =>
      path === source ? [[], []] : [findBrokenKeys(before.db, after.db), findDataLoss(before.db, after.db, diff)],
    ),
  );
  const drift = findDrift({
    ...sandboxSchemas(project, sandbox, allowances),
    before: storedStructure(source),
    after: structure,
  });

  const mayHaveAsked = trial.plan.command !== null && !project.reporter.interactive;
  const checks = [
    {
      code: "migration_incomplete",
      found: unpushed,
      allowed: false,
      hint: mayHaveAsked ? NO_TERMINAL_HINT : "Promote again, and answer its questions.",
    },
    { code: "foreign_key_broken", found: brokenKeys, allowed: false, hint: "Fix the migration in the sandbox." },
    {
      code: "schema_drift",
      found: drift,
      allowed: allowances.allowDrift,
      hint: `Fix the migrations in the sandbox (statebox sync ${sandbox.id} brings in newer ones), or pass --allow-drift.${mayHaveAsked ? `\n${NO_TERMINAL_HINT}` : ""}`,
    },
    {
      code: "data_loss",
      found: losses,
      allowed: allowances.allowDataLoss,
      hint: "If the loss is meant, pass --allow-data-loss.",
    },
  ].filter(({ found }) => found.length > 0);
  const failed = checks.filter(({ allowed }) => !allowed);
  if (failed[0]) {
    const lines = failed.flatMap(({ found }) => found).map((line) => `\n  - ${line}`);
    const hints = new Set(failed.flatMap(({ hint }) => hint.split("\n")));
    throw refusal(
      failed[0].code,
      `Rehearsed on a copy of the real database:${lines.join("")}\nNothing was changed.`,
      [...hints].join("\n"),
    );
  }
  const warnings = checks.flatMap(({ code, found }) => found.map((line) => ({ code, message: `Allowed: ${line}.` })));
  return {
    sha256,
    path,
    structure,
    schema: diff.schema,
    tables: diff.tables,
    warnings: [...warnings, ...diff.warnings],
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

function sandboxSchemas(
  project: Project,
  sandbox: Sandbox,
  { allowDrift }: Allowances,
): Record<"baseline" | "sandbox", Structure> {
  const { fork } = sandboxPaths(project, sandbox);
  try {
    if (!existsSync(fork)) throw new Error(`${fork} is gone.`);
    return {
      baseline: storedStructure(snapshotPath(project, sandbox.baseline_sha256 ?? "")),
      sandbox: liveStructure(fork),
    };
  } catch (thrown) {
    if (allowDrift) return { baseline: new Map(), sandbox: new Map() };
    const message = `The sandbox's schema can't be compared with the migrations' result: ${toTasukuError(thrown).message}`;
    throw refusal("schema_drift", message, "Pass --allow-drift to promote without that check.");
  }
}
