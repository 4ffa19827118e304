import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { writeFileAtomic } from "../../process/files.ts";
import { errorCode, errorMessage, TasukuError } from "../../protocol/errors.ts";
import { diffSandbox } from "../../sandbox/local/diff.ts";
import type { Narrator } from "../../sandbox/local/project.ts";
import { findSandbox } from "../../sandbox/local/sandboxes.ts";
import { hasMigration } from "../../sandbox/local/site.ts";
import { planMigrations } from "../../sandbox/promote/migrations.ts";
import { visible } from "../terminal/style.ts";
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
  const sandbox = findSandbox(project, id);
  const asPage = flags.html !== undefined || flags.open;
  const patchBytes = asPage || !(flags.json || flags.stat) ? PATCH_BYTES : 0;
  const { diff, patch } = await diffSandbox(project, sandbox, { samples: flags.samples, patchBytes });
  const input = {
    diff,
    patch: patch.text,
    patchTruncated: patch.truncated,
    hasMigration: hasMigration(project, diff.files),
    warnings: planMigrations(project, diff.files, sandbox.base_branch ?? "the base commit").warnings,
  };
  if (asPage) {
    const { renderReport } = await import("../../sandbox/report/html.ts");
    const path = file ?? join(mkdtempSync(join(tmpdir(), "statebox-")), `${sandbox.id}.html`);
    writePage(path, await renderReport({ ...input, outcome: sandbox }));
    if (flags.open) openInBrowser(path, project.narrator);
    answer(flags, { ...diff, html_path: path }, () => visible(path));
  } else if (flags.json) answer(flags, diff, String);
  else {
    const { renderDiff } = await import("../terminal/diff.ts");
    process.stdout.write(renderDiff(input, { stat: flags.stat === true, stream: process.stdout }));
  }
}

function writePage(path: string, page: string): void {
  try {
    writeFileAtomic(path, page);
  } catch (error) {
    const problem = { ENOENT: "its folder does not exist", EISDIR: "it is a folder" }[errorCode(error) ?? ""];
    if (!problem) throw error;
    throw new TasukuError("file_unwritable", `${path} can't be written: ${problem}.`, { kind: "usage" });
  }
}

function openInBrowser(path: string, narrator: Narrator): void {
  const opener = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  try {
    Bun.spawn([opener, path], { stdio: ["ignore", "ignore", "ignore"], detached: true }).unref();
  } catch (error) {
    narrator.warn({
      code: "browser_not_started",
      message: `The page was not opened (${errorMessage(error)}). Set BROWSER, or open it yourself.`,
    });
  }
}
