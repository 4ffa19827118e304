// Runs one check's command under the rehearsal's guard, and judges it.
import { mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { openDatabase } from "../../database/open.ts";
import { selectNumber } from "../../database/sql.ts";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import { plural } from "../../protocol/wording.ts";
import { redactUrls } from "../../secrets/redact.ts";
import { realFiles } from "../databases.ts";
import { now, type Project } from "../project.ts";
import { runGuarded } from "../promote/checks/guard.ts";
import { type CommandOptions, readOutputTail } from "../sandboxes/shell.ts";
import type { CheckRun } from "./result.ts";

export interface Launch extends Pick<CommandOptions, "cwd" | "env"> {
  /** The sandbox's own databases, which are guarded like the real ones. */
  forks: string[];
  outputPath: string;
}

export async function runOne(project: Project, command: string, launch: Launch): Promise<Omit<CheckRun, "on">> {
  const { cwd, env, forks, outputPath } = launch;
  mkdirSync(dirname(outputPath), { recursive: true });
  rmSync(outputPath, { force: true });
  const seconds = project.config.checkTimeout;
  const timeout = AbortSignal.timeout(seconds * 1000);
  // The guard warns only if the command opened a guarded database, which fails the check below anyway.
  const reporter = { ...project.reporter, warn(): void {} };
  const signal = AbortSignal.any([project.signal, timeout]);
  // Without `processSignals` the command gets a process group of its own, which can be ended as a whole.
  const own = { ...project, reporter, signal, processSignals: undefined };
  using _readers = keepLogs(forks);
  const opened: string[] = [];
  const started = performance.now();
  let exit_code: number | null = null;
  let failure: string | null = null;
  try {
    const databases = [...Object.values(realFiles(project)), ...forks];
    const onRealOpened = (path: string): void => void opened.push(path);
    const options = { cwd, env, onTerminal: false, outputPath, endsGroup: true, databases, onRealOpened };
    exit_code = (await runGuarded(own, command, options)).code;
    if (exit_code !== 0) failure = `exited with status ${exit_code}`;
  } catch (error) {
    if (errorCode(error) === "real_database_reached") failure = describeReach(errorMessage(error), command, forks);
    else if (error !== timeout.reason) throw error;
  }
  project.signal.throwIfAborted();
  if (timeout.aborted) failure = `was ended after ${plural(seconds, "second")} (check_timeout)`;
  // Whatever it says, a check that read another database says nothing of the copy.
  else if (opened[0]) failure = `opened ${labelOf(opened[0], forks)}, where it can't write, in place of its copy`;
  return {
    passed: failure === null,
    failure: failure && redactUrls(failure),
    exit_code,
    finished_at: now(),
    duration_ms: Math.round(performance.now() - started),
    output_path: outputPath,
    output_tail: redactUrls(readOutputTail(outputPath)),
  };
}

/**
 * Where the guard is a write lock, its connection may be the last to close, and SQLite then moves the WAL
 * into the fork. That would outdate the result at once. A read-only connection that closes later prevents it.
 */
function keepLogs(forks: string[]): Disposable {
  const readers = new DisposableStack();
  for (const fork of forks.filter((path) => Bun.file(`${path}-wal`).size > 0)) {
    try {
      selectNumber(readers.use(openDatabase(fork, "read", 0)), "PRAGMA schema_version");
    } catch {
      // Another program has it locked, so the guard's connection is not the last.
    }
  }
  return readers;
}

const labelOf = (path: string, forks: string[]): string =>
  `${forks.includes(path) ? "the sandbox's" : "the real"} database ${path}`;

/** The guard's first line, as a clause. It calls all that it guards "the real database". */
function describeReach(message: string, command: string, forks: string[]): string {
  const [line = ""] = message.replace(`\`${command}\` was run on a copy, but `, "").split("\n");
  const clause = forks.reduce((text, fork) => text.replace(`the real database ${fork}`, labelOf(fork, forks)), line);
  return clause.replace(/\.( Nothing was changed\.)?$/, "");
}
