import { resolve } from "node:path";
import { hasMigration, listMigrations } from "../../statebox/adapters/plan.ts";
import { diffSandbox } from "../../statebox/sandboxes/diff.ts";
import { findSandbox, listSandboxes } from "../../statebox/sandboxes/sandboxes.ts";
import { visible } from "../terminal/style.ts";
import { usageError } from "../usage.ts";
import { answer, type Flags, loadProject } from "./context.ts";

interface DiffFlags extends Flags {
  stat?: boolean;
  samples?: number;
  html?: string | true;
  open?: boolean;
}

const PATCH_BYTES = 8 * 1024 * 1024;

export default async function diff(id: string | undefined, flags: DiffFlags): Promise<void> {
  const file = typeof flags.html === "string" ? resolve(flags.html) : undefined;
  const project = await loadProject(flags);
  if (id === undefined && listSandboxes(project).some((known) => known.id === flags.html)) {
    const hint = `Name the sandbox first: statebox diff ${flags.html} --html`;
    throw usageError(`--html takes ${flags.html} for the name of a file.`, hint);
  }
  const sandbox = findSandbox(project, id);
  const asPage = flags.html !== undefined || flags.open;
  const patchBytes = asPage || !(flags.json || flags.stat) ? PATCH_BYTES : 0;
  const { diff, patch } = await diffSandbox(project, sandbox, { samples: flags.samples, patchBytes });
  const input = {
    diff,
    patch: patch.text,
    patchTruncated: patch.truncated,
    hasMigration: hasMigration(project, diff.files),
    warnings: listMigrations(project, diff.files, sandbox.base_branch ?? "the base commit").warnings,
  };
  if (asPage) {
    const { renderReport } = await import("../../changes/report/html.ts");
    const { openInBrowser, writePage } = await import("./page.ts");
    const path = writePage(file, sandbox.id, await renderReport({ ...input, outcome: sandbox }));
    if (flags.open) await openInBrowser(path, project.reporter);
    answer(flags, { ...diff, html_path: path }, () => visible(path));
  } else if (flags.json) answer(flags, diff, String);
  else {
    const { renderDiff } = await import("../terminal/diff.ts");
    process.stdout.write(renderDiff(input, { stat: flags.stat === true, stream: process.stdout }));
  }
}
