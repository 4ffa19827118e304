import { Type } from "@sinclair/typebox";
import { Strict } from "../../protocol/schema.ts";
import { checkSandbox, chooseChecks } from "../checks/on-sandbox.ts";
import { CheckResult } from "../checks/result.ts";
import type { CheckHooks } from "../checks/run.ts";
import { storedResults } from "../checks/store.ts";
import { distrust, findSandbox, refuseDiscarded } from "../sandboxes/lookup.ts";
import { defineOperation } from "./operation.ts";
import { OptionalSandboxId } from "./schemas.ts";

const input = Strict({
  id: OptionalSandboxId,
  only: Type.Optional(Type.Array(Type.String(), { minItems: 1, description: "Names of checks; all if not given" })),
});

const output = Type.Object({
  id: Type.String(),
  passed: Type.Boolean({ description: "Whether every one of these checks passed" }),
  checks: Type.Array(CheckResult),
});

function reportOf(id: string, checks: CheckResult[]): typeof output.static {
  return { id, passed: checks.every(({ passed }) => passed), checks };
}

/** Runs the project's checks on a copy of a sandbox. A check that fails is a result, not an error. */
export const checkOperation = defineOperation({
  input,
  output,
  // It changes no sandbox, but runs the sandbox's code and stores the results.
  readOnly: false,
  async run(project, { id, only }, { onCheck }: CheckHooks) {
    const checks = chooseChecks(project, only);
    const sandbox = findSandbox(project, id);
    refuseDiscarded(sandbox);
    if (distrust(sandbox)) {
      await project.reporter.confirm(`${distrust(sandbox)} Run its code on this machine?`);
    }
    const results = await checkSandbox(project, sandbox.id, { checks, onCheck });
    const stored = await storedResults(project, sandbox);
    if (stored.some(({ name, status }) => status === "outdated" && checks.some((check) => check.name === name))) {
      const message = `${sandbox.id} changed while the checks ran. These results are for its state when they began.`;
      project.reporter.warn({ code: "check_outdated", message });
    }
    return reportOf(sandbox.id, results);
  },
});

/** The stored results, each marked `outdated` if the sandbox has changed since. Runs nothing. */
export const lastChecksOperation = defineOperation({
  input,
  output,
  readOnly: true,
  async run(project, { id, only }) {
    const names = chooseChecks(project, only).map(({ name }) => name);
    const sandbox = findSandbox(project, id);
    const results = await storedResults(project, sandbox);
    return reportOf(
      sandbox.id,
      results.filter(({ name }) => names.includes(name)),
    );
  },
});
