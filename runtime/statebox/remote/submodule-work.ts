import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { SUBMODULES_ARTIFACT } from "../../protocol/inputs.ts";
import type { Run } from "../../protocol/run.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";

/** A sandbox's states hold nothing of a submodule, so a run's patch for them is kept among its artifacts. */
export function keepSubmoduleWork(project: Project, sandbox: Sandbox, run: Run, folder: string): void {
  const patch = join(folder, SUBMODULES_ARTIFACT);
  if (!existsSync(patch)) return;
  const { artifacts } = sandboxPaths(project, sandbox);
  // Named by the run, so that a later turn's does not replace it.
  const kept = join(artifacts, `${run.id}.${SUBMODULES_ARTIFACT}`);
  mkdirSync(artifacts, { recursive: true });
  renameSync(patch, kept);
  const message = `The run's work inside submodules is not in the sandbox, and won't be promoted. It is in ${kept}.`;
  project.reporter.warn({ code: "submodule_work", message });
}
