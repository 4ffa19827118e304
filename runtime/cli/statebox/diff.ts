import { resolve } from "node:path";
import { TasukuError, usageError } from "../../protocol/errors.ts";
import type { Context } from "../../statebox/context.ts";
import { diffOperation } from "../../statebox/operations/diff.ts";
import { listOperation } from "../../statebox/operations/list.ts";
import { print } from "../terminal/stream.ts";
import { visible, visibleLines } from "../terminal/style.ts";
import { answer, contextFor, note } from "./context.ts";
import type { RowFlags } from "./diff-rows.ts";

interface DiffFlags extends RowFlags {
  stat?: boolean;
  patch?: boolean;
  samples?: number;
  html?: string | true;
  open?: boolean;
}

const PATCH_BYTES = 8 * 1024 * 1024;

export default async function diff(id: string | undefined, flags: DiffFlags): Promise<void> {
  if (flags.rows !== undefined) return (await import("./diff-rows.ts")).printRows(id, flags.rows, flags);
  const stray = (["db", "kind", "key", "jsonl"] as const).find((flag) => flags[flag] !== undefined);
  if (stray) throw usageError(`--${stray} needs --rows.`, `Name a table: statebox diff ${id ?? "ID"} --rows TABLE`);
  if (flags.patch) return printPatch(id, flags);
  const context = contextFor(flags);
  const file = typeof flags.html === "string" ? flags.html : undefined;
  if (id === undefined && file && (await isSandboxId(file, context))) {
    const hint = `Name the sandbox first: statebox diff ${file} --html`;
    throw usageError(`--html takes ${file} for the name of a file.`, hint);
  }
  const asPage = flags.html !== undefined || flags.open;
  const patch_bytes = asPage || !(flags.json || flags.stat) ? PATCH_BYTES : 0;
  const { from, to, against, samples } = flags;
  const result = await diffOperation.run({ id, from, to, against, samples, patch_bytes }, context);
  const { sandbox, diff } = result;
  const input = {
    diff,
    patch: result.patch,
    patchTruncated: result.patch_truncated,
    hasMigration: result.has_migration ?? undefined,
    warnings: result.migration_warnings,
  };
  if (asPage) {
    // Not a refusal, because the first release took both flags together.
    if (flags.stat) context.reporter.note("--stat does not shorten the page, which also shows rows and lines.");
    const { renderReport } = await import("../../changes/report/html.ts");
    const { openInBrowser, writePage } = await import("./page.ts");
    const page = await renderReport({ ...input, outcome: sandbox });
    const path = writePage(file === undefined ? undefined : resolve(file), sandbox.id, page);
    if (flags.open) await openInBrowser(path, context.reporter);
    answer(flags, { ...diff, html_path: path }, () => visible(path));
  } else if (flags.json) answer(flags, diff, String);
  else {
    const { renderDiff } = await import("../terminal/diff.ts");
    process.stdout.write(renderDiff(input, { stat: flags.stat === true, stream: process.stdout }));
  }
}

/** A confined command may not list sandboxes. Any other failure is reported by the diff that follows. */
async function isSandboxId(word: string, context: Context): Promise<boolean> {
  const sandboxes = await listOperation.run({}, context).catch(() => []);
  return sandboxes.some(({ id }) => id === word);
}

/** A patch is held in memory as one string. */
const WHOLE_PATCH_BYTES = 1024 ** 3;

async function printPatch(id: string | undefined, flags: DiffFlags): Promise<void> {
  const { from, to, against } = flags;
  const request = { id, from, to, against, samples: 0, patch_bytes: WHOLE_PATCH_BYTES };
  const { patch, patch_truncated } = await diffOperation.run(request, contextFor(flags));
  if (patch_truncated) {
    const hint = "statebox finalize writes a patch of any size, as the artifact files.diff.";
    throw new TasukuError("diff_unavailable", "The patch is larger than 1 GB.", { hint });
  }
  await print([process.stdout.isTTY ? visibleLines(patch) : patch]);
  // Bytes that are not UTF-8 were decoded to U+FFFD, which `git apply` would write into the files.
  if (patch.includes("\uFFFD")) {
    note(
      "Bytes that are not UTF-8 are shown as \uFFFD. For git apply, use files.diff, which statebox finalize writes.",
    );
  }
}
