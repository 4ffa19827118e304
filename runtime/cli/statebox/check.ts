import type { CheckResult } from "../../statebox/checks/result.ts";
import { checkOperation, lastChecksOperation } from "../../statebox/operations/check.ts";
import { renderCheck } from "../terminal/checks.ts";
import { colors, plural } from "../terminal/style.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function check(
  id: string | undefined,
  flags: Flags & { only?: string[]; last?: boolean },
): Promise<number> {
  const paint = colors(process.stdout);
  const print = (result: CheckResult): void => {
    if (!flags.json) process.stdout.write(`${renderCheck(result, paint)}\n`);
  };
  const operation = flags.last ? lastChecksOperation : checkOperation;
  const context = { ...contextFor(flags), onCheck: print };
  const report = await operation.run({ id, only: flags.only }, context);
  if (flags.last) report.checks.forEach(print);
  answer(flags, report, () => {
    const passed = report.checks.filter((one) => one.passed).length;
    const rerun = report.checks.some((one) => one.passed === null) ? ` To run them: statebox check ${report.id}` : "";
    return `${report.id}: ${passed} of ${plural(report.checks.length, "check")} passed.${rerun}`;
  });
  return report.passed ? 0 : 1;
}
