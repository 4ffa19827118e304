// Runs a request's checks in the sandbox that its command left. The artifacts are already written
// by then, which is why nothing that a check writes can be in them.
import type { Launcher, Step } from "../../process/launcher/types.ts";
import type { CheckRequest, CheckResult } from "../../protocol/checks.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import type { Run } from "../../protocol/run.ts";
import { TAIL_BYTES } from "../../protocol/run.ts";
import type { Warning } from "../../protocol/schema.ts";
import { createMasker, maskText } from "../../secrets/mask.ts";
import { appendEvent } from "../events/event-log.ts";
import { tailText } from "../events/output.ts";
import { type RunEntry, saveRecord } from "../storage/run-record.ts";

/** Where checks run: confined as the command was, with its variables but none of its secrets. */
export interface CheckSite extends Pick<Step, "cwd" | "env" | "signal"> {
  secrets: readonly Buffer[];
  acquireLauncher(): Promise<Launcher>;
}

const NOT_STARTED = ["command_not_found", "command_not_executable", "folder_not_found"];

/** `finished` is the run as it will be reported, and gets the results. Never throws. */
export async function runChecks(
  entry: RunEntry,
  finished: Run,
  checks: CheckRequest[],
  site: CheckSite,
): Promise<void> {
  // Shared with the run that clients see meanwhile.
  const results = entry.run.checks ?? [];
  finished.checks = results;
  let done = 0;
  const unfinished = (reason: string): Warning => {
    const names = checks.slice(done).map(({ name }) => name);
    return { code: "checks_unfinished", message: `These checks did not finish: ${names.join(", ")}. ${reason}` };
  };
  try {
    await using cleanup = new AsyncDisposableStack();
    const launcher = cleanup.adopt(await site.acquireLauncher(), (acquired) => acquired.close());
    for (const check of checks) {
      site.signal.throwIfAborted();
      // Stored as finished. After a crash, recovery would otherwise take a new diff, with the
      // check's files in it.
      const warnings = [...finished.warnings, unfinished("The server stopped abruptly.")];
      saveRecord({ ...entry, run: { ...finished, warnings, finished_at: new Date().toISOString() }, plan: null });
      const result = await runCheck(launcher, check, site);
      results[done] = result;
      appendEvent(entry.events, { type: "check", ...result });
      if (result.exit_code === null) site.signal.throwIfAborted();
      done++;
    }
  } catch (error) {
    finished.warnings.push(unfinished(maskText(errorMessage(error), site.secrets)));
  }
}

async function runCheck(
  launcher: Launcher,
  { name, command }: CheckRequest,
  { cwd, env, signal, secrets }: CheckSite,
): Promise<CheckResult> {
  // The command may have left a secret in a file that the check prints.
  const maskers = { stdout: createMasker(secrets), stderr: createMasker(secrets) };
  let tail = Buffer.alloc(0);
  let total = 0;
  const keep = (bytes: Buffer): void => {
    total += bytes.length;
    tail = Buffer.concat([tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
  };
  const onOutput: Step["onOutput"] = (stream, chunk) => keep(maskers[stream].push(chunk));
  let code: number | null = null;
  let note = "";
  try {
    const exit = await launcher.run({ argv: command, cwd, env, signal, onOutput });
    // A check that is stopped may answer TERM by exiting with 0, which is no pass.
    if (!signal.aborted) code = exit.code;
    if (exit.signal) note = `The check was ended by ${exit.signal}.\n`;
  } catch (error) {
    if (!NOT_STARTED.includes(errorCode(error) ?? "")) throw error;
    note = `${maskText(errorMessage(error), secrets)}\n`;
  }
  for (const rest of [maskers.stdout.flush(), maskers.stderr.flush(), Buffer.from(note)]) keep(rest);
  return { name, exit_code: code, passed: code === 0, tail: tailText(tail, total) };
}
