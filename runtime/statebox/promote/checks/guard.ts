// Keeps a command that is meant for a copy away from the real database, even if it ignores the variable that leads to
// the copy. The kernel denies it that where it can, and the app goes on writing. Elsewhere the write lock is held.
import { statSync } from "node:fs";
import { realDatabasePath, stampDatabase } from "../../../database/fingerprint.ts";
import { holdWriteLocks } from "../../../database/live/held-locks.ts";
import { openDatabase } from "../../../database/open.ts";
import { failureIn } from "../../../database/scripts/run.ts";
import { sidecarsOf } from "../../../database/sidecars.ts";
import { selectNumber } from "../../../database/sql.ts";
import type { GuardedDatabase, Observations } from "../../../process/write-guard/messages.ts";
import { startGuarded } from "../../../process/write-guard/start.ts";
import { TasukuError } from "../../../protocol/errors.ts";
import { realFiles } from "../../databases.ts";
import { type Project, refusal } from "../../project.ts";
import { runShell, type ShellOptions, type Start } from "../../sandboxes/shell.ts";

export interface GuardOptions extends ShellOptions {
  /** The real databases. By default, the project's. */
  databases?: string[] | undefined;
  /** Called with each real database that the command opened. Only the kernel's guard can tell. */
  onRealOpened?: ((database: string) => void) | undefined;
}

type Outcome = Awaited<ReturnType<typeof runShell>>;

interface Job {
  project: Project;
  command: string | string[];
  options: GuardOptions;
  databases: string[];
}

/** Their work is done by a service, in processes that the kernel's guard does not follow. */
const CONTAINER_TOOL = /(?<![\w.-])(docker|docker-compose|podman|nerdctl)(?=\s)/;
const MET_LOCK = /database (table )?is locked|SQLITE_BUSY/i;

class Unavailable extends Error {}

/** As `runShell`, but refuses with `real_database_reached` if the command tried to change a real database. */
export async function runGuarded(
  project: Project,
  command: string | string[],
  options: GuardOptions,
): Promise<Outcome> {
  const job = { project, command, options, databases: options.databases ?? Object.values(realFiles(project)) };
  const reason = reasonToLock(command);
  if (reason) return runUnderLock(job, reason);
  try {
    return await runUnderKernelGuard(job);
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    return runUnderLock(job, error.message);
  }
}

function reasonToLock(command: string | string[]): string | undefined {
  const choice = process.env.STATEBOX_GUARD;
  if (choice === "lock") return "STATEBOX_GUARD=lock is set";
  if (choice) {
    throw new TasukuError("invalid_config", `STATEBOX_GUARD is "${choice}", but its only value is lock.`, {
      kind: "usage",
    });
  }
  const tool = typeof command === "string" ? CONTAINER_TOOL.exec(command)?.[0] : undefined;
  return tool && `the kernel's guard does not reach into ${tool}`;
}

function withFiles(path: string): GuardedDatabase {
  const main = realDatabasePath(path);
  const [wal = "", shm = "", journal = ""] = sidecarsOf(main);
  return { path, files: { main, wal, shm, journal } };
}

/** Throws `Unavailable` if the command has yet to run in another way. */
async function runUnderKernelGuard(job: Job): Promise<Outcome> {
  const { project, command, options } = job;
  let seen!: Observations;
  const start: Start = async (argv, { stdio, ...spawning }) => {
    const started = await startGuarded({ argv, ...spawning, databases: job.databases.map(withFiles) }, stdio);
    if ("unavailable" in started) throw new Unavailable(`the kernel can't guard it here (${started.unavailable})`);
    const exited = started.ended.then(({ code, observations }) => {
      seen = observations;
      return code;
    });
    return { pid: started.pid, exited };
  };
  const copy = options.env.SANDBOX_DB_PATH;
  const stampCopy = (): string | undefined => copy && stampDatabase(copy).text;
  const copyBefore = stampCopy();
  const outcome = await runShell(project, command, { ...options, start });
  const leftCopyAlone = copy !== undefined && stampCopy() === copyBefore;
  for (const database of seen.leftSidecars) removeIdleSidecars(database);

  for (const database of seen.opened) options.onRealOpened?.(database);
  const [denial] = seen.denied;
  if (denial) {
    const { action, file, database } = denial;
    const what = file === database ? "the real database" : `${file}, which belongs to the real database`;
    throw reached(job, `tried to ${action} ${what} ${database}. That was denied`, outcome);
  }
  const [opened] = seen.opened;
  if (opened && leftCopyAlone) {
    const deed = `opened the real database ${opened}, and changed nothing in the copy`;
    if (outcome.code !== 0) throw reached(job, `${deed}. It could not write there, and failed`, outcome);
    project.reporter.warn({ code: "real_database_reached", message: `${nameOf(job)} ${deed}. ${wrongVariable(job)}` });
  }
  if (outcome.code === 0 || !seen.blockedProgram) return outcome;
  const reason = `it failed under the kernel's guard, where ${seen.blockedProgram} can't work`;
  if (leftCopyAlone) throw new Unavailable(reason);
  project.reporter.note(`${nameOf(job)}: ${reason}. Set STATEBOX_GUARD=lock to hold the write lock instead.`);
  return outcome;
}

/** SQLite removes a -wal and -shm as its last connection closes, which the command's own was not allowed to. */
function removeIdleSidecars(database: string): void {
  try {
    using db = openDatabase(database, "write", 0);
    selectNumber(db, "PRAGMA schema_version");
  } catch {
    // The app has it locked, so the files are in use.
  }
}

async function runUnderLock(job: Job, reason: string): Promise<Outcome> {
  const { project, command, options, databases } = job;
  const present = databases.filter((path) => identityOf(path) !== undefined);
  if (present.length > 0) {
    project.reporter.note(
      `The app can't write to ${present.join(" or ")} while ${nameOf(job)} runs on a copy: ${reason}.`,
    );
  }
  await using lock = await holdWriteLocks(present);
  const identities = databases.map(identityOf);
  const onStart = (pid: number): void => {
    lock.outlast(pid);
    options.onStart?.(pid);
  };
  const outcome = await runShell(project, command, { ...options, onStart });
  // The lock binds only programs that go through SQLite.
  const replaced = databases.find((path, index) => identityOf(path) !== identities[index]);
  if (replaced) {
    const message = `The real database ${replaced} was created, emptied, deleted or replaced while ${nameOf(job)} ran on a copy.`;
    throw new TasukuError("real_database_reached", `${message} ${wrongVariable(job)}`, { hint: fixVariable(job) });
  }
  const locked = `the real database ${present.join(" or ")}`;
  const hasMetLock = MET_LOCK.test(outcome.output) || failureIn(outcome.output)?.code === "database_locked";
  if (present.length > 0 && hasMetLock) {
    throw reached(job, `met a locked database, so it probably tried to write to ${locked}`, outcome);
  }
  if (present.length > 0 && outcome.code !== 0 && options.onTerminal) {
    project.reporter.note(
      `If it says that a database is locked, it tried to write to ${locked}. ${wrongVariable(job)}`,
    );
  }
  return outcome;
}

/** Not its size or time, which the app's checkpoints change even under the write lock. */
function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev}:${stats.ino}:${stats.size === 0n}`;
}

const nameOf = ({ command }: Job): string => (typeof command === "string" ? `\`${command}\`` : "The SQL");

function wrongVariable({ project, command }: Job): string {
  if (typeof command !== "string") return "A script probably names it, as in ATTACH.";
  const variables = project.config.database.variables.join(", ");
  return `The variable that should lead it to the copy (${variables}) is probably wrong, or the tool ignores it.`;
}

function fixVariable({ command }: Job): string {
  if (typeof command !== "string") return "Take the real database's path out of the migration.";
  return "Set database.sandbox_path_env in statebox.yml to the variable that the tool reads, or make the tool use $SANDBOX_DB_PATH.";
}

function reached(job: Job, deed: string, { output }: Outcome): TasukuError {
  // The SQL helper's output is not for people, and it takes the guard's denial for a lock on the copy.
  const details = typeof job.command === "string" ? output : "";
  const message = `${nameOf(job)} was run on a copy, but ${deed}. Nothing was changed.\n${wrongVariable(job)}\n${details}`;
  return refusal("real_database_reached", message.trim(), fixVariable(job));
}
