// The checkpoints that `run`, `exec`, `migrate` and `sync` make by themselves. They never print anything
// or fail the command. If one can't be made, the reason is kept for `log` to show.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { Warning } from "../../protocol/schema.ts";
import { shellQuote } from "../../protocol/wording.ts";
import { redactUrls } from "../../secrets/redact.ts";
import { whilePaused } from "../confine/pause.ts";
import type { Sandbox } from "../ledger/records.ts";
import { now, type Project } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { isBeingRemoved } from "../sandboxes/removal-guard.ts";
import { adoptStrays } from "../sandboxes/strays.ts";
import { checkpoint } from "./checkpoint.ts";

/** How long the user's command may be held up by a locked database, and by other checkpoints. */
const BUSY_TIMEOUT_MS = 1000;
const LOCK_TIMEOUT_MS = 30_000;
const MAX_MESSAGE = 200;

const failureFile = (project: Project, sandbox: Sandbox): string =>
  join(sandboxPaths(project, sandbox).folder, "checkpoint-failed");

/** A command as a checkpoint's message. */
export function describeCommand(argv: string[]): string {
  return shorten(argv.map((word) => shellQuote(redactUrls(word))).join(" "));
}

/** Any text as a checkpoint's message: one short line, without the passwords of URLs. */
export function asMessage(text: string): string {
  return shorten(
    redactUrls(text)
      .replace(/\s*\n\s*/g, " ")
      .trim(),
  );
}

function shorten(text: string): string {
  const characters = [...text];
  return characters.length > MAX_MESSAGE ? `${characters.slice(0, MAX_MESSAGE).join("")}…` : characters.join("");
}

export async function autoCheckpoint(project: Project, sandbox: Sandbox, message: string): Promise<void> {
  if (!project.config.checkpoints.auto) return;
  // A removal holds the timeline, and saves the work itself. Waiting for it would only delay the refusal.
  if (isBeingRemoved(project, sandbox)) return;
  const reporter = { ...project.reporter, note(): void {}, warn(): void {} };
  const quiet = { ...project, reporter, signal: AbortSignal.timeout(LOCK_TIMEOUT_MS) };
  try {
    // The user must hear of an adoption, so it can't be left to the quiet checkpoint.
    const told = { ...quiet, reporter: project.reporter };
    await whilePaused(told, [sandbox], () => adoptStrays(told, sandbox));
    await checkpoint(quiet, sandbox, { message, busyTimeoutMs: BUSY_TIMEOUT_MS });
  } catch (error) {
    if (errorCode(error) === "sandbox_discarded") return;
    try {
      const report = `An automatic checkpoint could not be made at ${now()} (${message}): ${errorMessage(error)}`;
      writeFileSync(failureFile(project, sandbox), report);
    } catch {
      // The disk is full, or the sandbox is gone.
    }
  }
}

/**
 * Checkpoints what was changed by hand, so that the step is not blamed for it and can be rewound alone.
 * Then checkpoints the step, however it ends.
 */
export async function asStep<T>(
  project: Project,
  sandbox: Sandbox,
  message: string,
  step: () => Promise<T>,
): Promise<T> {
  await autoCheckpoint(project, sandbox, `Before ${message}`);
  try {
    return await step();
  } finally {
    // A late Ctrl-C must not replace the step's own exit status.
    using _ = project.processSignals?.defer();
    await autoCheckpoint(project, sandbox, message);
  }
}

/** The latest failure. That step's changes are then part of the next checkpoint. */
export function failedCheckpoint(project: Project, sandbox: Sandbox): Warning | undefined {
  const path = failureFile(project, sandbox);
  if (!existsSync(path)) return undefined;
  return {
    code: "checkpoint_skipped",
    message: readFileSync(path, "utf8") || "An automatic checkpoint could not be made.",
  };
}
