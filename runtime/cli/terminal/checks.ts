import { formatDuration } from "../../protocol/wording.ts";
import type { CheckResult } from "../../statebox/checks/result.ts";
import { type Colors, visible, visibleLines } from "./style.ts";

const SHOWN_LINES = 20;

export function paintStatus(status: CheckResult["status"], { green, red, yellow, dim }: Colors): string {
  return { passed: green, failed: red, outdated: yellow, not_run: dim }[status](status.replace("_", " "));
}

/** One line, and for a failure the end of its output. */
export function renderCheck({ name, status, last_run: run }: CheckResult, paint: Colors): string {
  const title = `${paint.bold(name)} ${paintStatus(status, paint)}`;
  if (!run) return title;
  if (status === "outdated") {
    return `${title}: it ${run.passed ? "passed" : "failed"} on an earlier state ${paint.dim(`(${visible(run.output_path)})`)}`;
  }
  const facts = paint.dim(`(${formatDuration(run.duration_ms)}${run.on === "merge" ? ", on the merge" : ""})`);
  if (run.passed) return `${title} ${facts}`;
  const tail = run.output_tail ? visibleLines(run.output_tail).split("\n").slice(-SHOWN_LINES) : [];
  const whole = tail.length > 0 ? [paint.dim(`All its output: ${visible(run.output_path)}`)] : [];
  return [`${title}: ${visible(run.failure ?? "")} ${facts}`, ...tail, ...whole].join("\n    ");
}

/** All of a sandbox's checks in a few words. The worst comes first. */
export function summarizeChecks(checks: CheckResult[], paint: Colors): string {
  const having = (wanted: CheckResult["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const worst = (["failed", "outdated", "passed"] as const).find((status) => having(status) > 0);
  if (!worst) return "";
  const share = having(worst) === checks.length ? "" : `${having(worst)} of ${checks.length} `;
  return share + paintStatus(worst, paint);
}
