// Whether promote would accept a sandbox now. The only way to know is to ask it, so this is a dry run.

import { errorCode, TasukuError } from "../../protocol/errors.ts";
import { checkSandbox } from "../checks/on-sandbox.ts";
import type { CheckResult } from "../checks/result.ts";
import { configuredChecks, storedResults } from "../checks/store.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { promote } from "../promote/promote.ts";
import { distrust, isRunning } from "../sandboxes/lookup.ts";
import type { Verdict } from "./comparison.ts";

export interface JudgeOptions {
  /** False runs nothing at all. */
  rehearse: boolean;
  checks: boolean;
}

const UNKNOWN = { promotable: null, refusal: null, undecided: null, rows_not_promoted: null, warnings: [] };

/** These say nothing about the sandbox. */
const OWN_FAILURES = ["interrupted", "disk_full", "internal_error", "busy", "invalid_config"];

export async function judgeSandbox(
  project: Project,
  sandbox: Sandbox,
  options: JudgeOptions,
): Promise<Verdict & { checks: CheckResult[] }> {
  const verdict = await decide(project, sandbox, options);
  return { ...verdict, checks: await storedResults(project, sandbox) };
}

async function decide(project: Project, sandbox: Sandbox, { rehearse, checks }: JudgeOptions): Promise<Verdict> {
  const { id, state, origin } = sandbox;
  if (!rehearse) return { ...UNKNOWN, undecided: "not_rehearsed" };
  const isOpen = state !== "discarded" && state !== "promoted";
  if (isOpen && origin !== "local" && !(await hasConsent(project, sandbox))) {
    return { ...UNKNOWN, undecided: "needs_consent" };
  }
  // Several rehearsals can't share the terminal, and their warnings belong beside their sandbox.
  const reporter = { ...project.reporter, interactive: false, warn(): void {}, async confirm(): Promise<void> {} };
  const quiet = { ...project, reporter };
  project.reporter.note(`Trying a promote of ${id}`);
  try {
    const { report } = await promote(quiet, id, { dryRun: true, rehearse: true, checks, onReport(): void {} });
    if (report.outcome === "unchanged") throw refusal("sandbox_promoted", `${id} has been promoted already.`);
    const { rows_not_promoted, warnings } = report;
    const isUnchecked = !checks && report.checks.length > 0;
    const answer = isUnchecked ? { undecided: "checks_not_run" as const } : { promotable: true };
    return { ...UNKNOWN, ...answer, rows_not_promoted, warnings };
  } catch (error) {
    const { code, message, hint = null } = aboutSandbox(project, error);
    if (checks && isOpen && code !== "check_failed") await checkAsItIs(quiet, sandbox);
    return { ...UNKNOWN, promotable: false, refusal: { code, message, hint } };
  }
}

function aboutSandbox({ signal }: Project, error: unknown): TasukuError {
  signal.throwIfAborted();
  if (error instanceof TasukuError && !OWN_FAILURES.includes(error.code)) return error;
  throw error;
}

async function hasConsent({ reporter }: Project, sandbox: Sandbox): Promise<boolean> {
  try {
    await reporter.confirm(`${distrust(sandbox)} Run its setup, migrations and checks on this machine?`);
    return true;
  } catch (error) {
    if (["confirmation_required", "declined"].includes(errorCode(error) ?? "")) return false;
    throw error;
  }
}

/** Promote stopped before its checks, so there is no merge to run them on. */
async function checkAsItIs(project: Project, sandbox: Sandbox): Promise<void> {
  if (isRunning(project, sandbox)) return;
  const known = (await storedResults(project, sandbox)).filter(({ passed }) => passed !== null);
  const checks = configuredChecks(project).filter((check) => !known.some(({ name }) => name === check.name));
  // If the sandbox is too broken to be copied, they stay `not_run`, and the refusal says why.
  if (checks.length > 0)
    await checkSandbox(project, sandbox.id, { checks }).catch((error) => aboutSandbox(project, error));
}
