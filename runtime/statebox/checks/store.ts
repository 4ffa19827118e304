// The last run of each check is kept in the sandbox's folder, with its output, and goes with the sandbox.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { resolveCommit } from "../../git/run.ts";
import { redactUrls } from "../../secrets/redact.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { withPresentTree } from "../sandboxes/present.ts";
import type { CheckResult, CheckRun } from "./result.ts";
import { type Stamp, stampUntracked } from "./stamp.ts";

const VERSION = 1;

interface Stored {
  version: number;
  /** A digest, since a command may hold a password. */
  command: string;
  stamp: Stamp;
  run: Omit<CheckRun, "output_path">;
}

export interface Check {
  name: string;
  command: string;
}

export function configuredChecks({ config }: Project): Check[] {
  return Object.entries(config.checks).map(([name, command]) => ({ name, command }));
}

export function checkFiles(project: Project, sandbox: Sandbox, name: string): Record<"result" | "output", string> {
  const stem = join(sandboxPaths(project, sandbox).folder, "checks", name);
  return { result: `${stem}.json`, output: `${stem}.log` };
}

const digestOf = (command: string): string => Bun.CryptoHasher.hash("sha256", command, "hex");

export function storeRun(project: Project, sandbox: Sandbox, check: Check, stamp: Stamp, finished: CheckRun): void {
  const { output_path: _, ...run } = finished;
  const stored: Stored = { version: VERSION, command: digestOf(check.command), stamp, run };
  writeFileAtomic(checkFiles(project, sandbox, check.name).result, JSON.stringify(stored), { mode: 0o600 });
}

/** A result that can't be read is as good as none: the check can run again. */
function readStored(path: string): Stored | undefined {
  try {
    const stored: Stored = JSON.parse(readFileSync(path, "utf8"));
    return stored.version === VERSION ? stored : undefined;
  } catch {
    return undefined;
  }
}

export function resultOf({ name, command }: Check, last_run: CheckRun | null, isCurrent = true): CheckResult {
  const common = { name, command: redactUrls(command), last_run };
  if (!last_run) return { ...common, status: "not_run", passed: null };
  if (!isCurrent) return { ...common, status: "outdated", passed: null };
  return { ...common, status: last_run.passed ? "passed" : "failed", passed: last_run.passed };
}

/** One result for each configured check. Runs nothing. Pass `tree` if the sandbox's files were just read. */
export async function storedResults(project: Project, sandbox: Sandbox, tree?: string): Promise<CheckResult[]> {
  let present: Promise<Omit<Stamp, "merge"> | undefined> | undefined;
  const results = configuredChecks(project).map(async (check) => {
    const files = checkFiles(project, sandbox, check.name);
    const stored = readStored(files.result);
    if (!stored) return resultOf(check, null);
    present ??= presentStamp(project, sandbox, tree);
    const { merge, ...stamp } = stored.stamp;
    const isCurrent =
      Bun.deepEquals(stamp, await present) &&
      stored.command === digestOf(check.command) &&
      (await isSameMerge(project, sandbox, merge));
    return resultOf(check, { ...stored.run, output_path: files.output }, isCurrent);
  });
  return Promise.all(results);
}

/** Undefined if the sandbox is too damaged to have one, or is being removed. */
async function presentStamp(
  project: Project,
  sandbox: Sandbox,
  known: string | undefined,
): Promise<Omit<Stamp, "merge"> | undefined> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) return undefined;
  try {
    const untracked = await stampUntracked(project, sandbox);
    return { tree: known ?? (await withPresentTree(project, sandbox, checkout, ({ tree }) => tree)), untracked };
  } catch {
    return undefined;
  }
}

/** A promote moves the branch itself, to the very merge that was checked. */
async function isSameMerge({ top }: Project, { state }: Sandbox, merge: Stamp["merge"]): Promise<boolean> {
  if (!merge || state === "promoted") return true;
  return (await resolveCommit(`refs/heads/${merge.branch}`, { cwd: top })) === merge.onto;
}
