// The stored results of a sandbox's checks. A page never runs one.
import { html, type Markup } from "../../changes/report/markup.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { formatDuration } from "../../protocol/wording.ts";
import { lastChecksOperation } from "../../statebox/operations/check.ts";
import type { Visit } from "../visit.ts";
import { checkMark, commands, output, when } from "./parts.ts";
import type { Subject } from "./subject.ts";

type Check = (typeof lastChecksOperation.output.static)["checks"][number];

export async function checksTab(visit: Visit, { id, sandbox }: Subject): Promise<Markup> {
  const checks = await storedChecks(visit, id);
  if (checks.length === 0) {
    return html`<p class="empty">The project has no checks. Add them to statebox.yml, as in <code>checks: {test: npm test}</code>.</p>`;
  }
  return html`<div id="checks" data-live>${checks.map(checkBlock)}${commands(sandbox.state !== "discarded" && ["Run them", "check", id])}</div>`;
}

/** To the operation, a project without checks is a mistake. Here it is an empty tab. */
async function storedChecks({ context }: Visit, id: string): Promise<Check[]> {
  try {
    return (await lastChecksOperation.run({ id }, context)).checks;
  } catch (error) {
    if (error instanceof TasukuError && error.code === "check_not_found") return [];
    throw error;
  }
}

function checkBlock({ name, command, status, last_run: run }: Check): Markup {
  const title = html`${checkMark(status)}<bdi class="name">${name}</bdi><code class="ui-soft">${command}</code>`;
  if (!run) return html`<div class="bare">${title}</div>`;
  const place = run.on === "merge" ? "the merged code and rehearsed data" : "a copy of the sandbox";
  const outcome = run.passed ? "It passed" : `It ${run.failure ?? "failed"}`;
  return html`<details id="check-${name}"${status === "failed" && " open"}><summary>${title}</summary>
${run.output_tail && output(run.output_tail)}
<p class="cut">${outcome} after ${formatDuration(run.duration_ms)}, ${when(run.finished_at)}, on ${place}.
${status === "outdated" && "The sandbox has changed since."} All its output is in <code>${run.output_path}</code>.</p></details>`;
}
