// Finds a sandbox, and the paths of its parts. The paths are computed from the id and not stored, so a
// copy of a project never reaches into the original.

import { basename, join } from "node:path";
import { isLocked } from "../../files/lock.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { notOffered } from "../confine/parent.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockPath, lockSandbox, type Project, refusal, worktreesFolder } from "../project.ts";

/** A name that is safe as a folder, as a branch and as a word in a shell command. */
const NAME = /^(?!.*\.\.)(?!.*\.lock$)(?!.*\.$)[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u;

export function checkName(name: string, what: string): void {
  if (NAME.test(name) && Buffer.byteLength(name) <= 128) return;
  const hint = "Use up to 64 letters, digits, dots, dashes and underscores, and start with a letter or digit.";
  throw new TasukuError("invalid_name", `${JSON.stringify(name)} can't be the name of a ${what}.`, {
    hint,
    kind: "usage",
  });
}

export interface SandboxPaths {
  branch: string;
  worktree: string;
  /** Holds the database's folder and the mark of running commands. */
  folder: string;
  fork: string;
  runningMark: string;
  artifacts: string;
}

export function sandboxPaths(
  project: Project,
  { id, database_name }: Pick<Sandbox, "id" | "database_name">,
): SandboxPaths {
  // An earlier sandbox of a name that was used again is called name@1, name@2…
  checkName(id.replace(/@\d+$/, ""), "sandbox");
  const folder = join(project.home, "sandboxes", id);
  return {
    branch: `statebox/${id}`,
    worktree: join(worktreesFolder(project), id),
    folder,
    fork: join(folder, "data", basename(database_name)),
    runningMark: join(folder, "running"),
    artifacts: join(project.home, "runs", id),
  };
}

export function listSandboxes({ ledger }: Project): Sandbox[] {
  return ledger.sandboxes.all().filter(({ state }) => state !== "creating");
}

/** All that have not been discarded, including any that is being created. */
export function liveSandboxes({ ledger }: Project): Sandbox[] {
  return ledger.sandboxes.all().filter(({ state }) => state !== "discarded");
}

/** The sandboxes whose recorded paths are from before the project was moved. */
export function sandboxesToRelocate(project: Project): Sandbox[] {
  return listSandboxes(project).filter(
    (sandbox) => sandbox.state !== "discarded" && sandbox.env.SANDBOX_DB_PATH !== sandboxPaths(project, sandbox).fork,
  );
}

/** By id or a unique prefix. With neither, the sandbox that the working folder is in. */
export function findSandbox(project: Project, given: string | undefined, among = listSandboxes(project)): Sandbox {
  const typed = given ?? project.onlySandbox ?? project.inside;
  if (project.onlySandbox !== undefined && typed !== project.onlySandbox)
    throw notOffered(`reach the sandbox ${typed}`);
  const usage = (code: Code, message: string, hint: string): TasukuError =>
    new TasukuError(code, message, { hint, kind: "usage" });
  if (!typed) throw usage("sandbox_not_named", "Name a sandbox.", "statebox list shows them.");
  // A whole id is never taken for the start of another: not that of the working folder, and not one that
  // the ledger has but `among` leaves out.
  const isWhole = given === undefined || project.ledger.sandboxes.all({ id: typed }).length > 0;
  const matches = among.filter(({ id }) => (isWhole ? id === typed : id.startsWith(typed)));
  const current = matches.filter(({ id }) => !id.includes("@"));
  const [only, second] = current.length > 0 ? current : matches;
  const found = matches.find(({ id }) => id === typed) ?? (second ? undefined : only);
  if (found) return found;
  if (!only) throw usage("sandbox_not_found", `There is no sandbox ${typed}.`, "statebox list shows them.");
  const names = matches.map(({ id }) => id).join(", ");
  throw usage("ambiguous_id", `${typed} is the start of several ids: ${names}.`, "Type more of the id.");
}

/** In use for as long as a confined command has processes in the sandbox. */
export const confinedMark = (project: Project, id: string): string => lockPath(project, `confined-${id}`);

/** Takes the sandbox's lock, and reads it again: the last holder may have changed it. */
export async function claimSandbox(project: Project, id: string): Promise<Disposable & { sandbox: Sandbox }> {
  const held = await lockSandbox(project, id);
  const [sandbox] = project.ledger.sandboxes.all({ id });
  // A running confined command could swap a file for a link between our check and our write. Only the statebox that
  // started it can pause it, so any other is refused.
  const isBesideConfined = project.onlySandbox !== id && isLocked(confinedMark(project, id));
  if (sandbox && !isBesideConfined) return { ...held, sandbox };
  held[Symbol.dispose]();
  if (sandbox) {
    const hint = "End it first. It can also rewind and migrate its sandbox itself.";
    throw refusal("sandbox_running", `A confined command is running in ${id}.`, hint);
  }
  throw new TasukuError("sandbox_not_found", `Sandbox ${id} was removed meanwhile.`, { kind: "usage" });
}

export function updateSandbox(project: Project, sandbox: Sandbox, change: Partial<Sandbox>): Sandbox {
  project.ledger.sandboxes.update({ id: sandbox.id }, change);
  return { ...sandbox, ...change };
}

/** Whether a statebox command holds the sandbox's lock. */
export function isBusy(project: Project, { id }: Sandbox): boolean {
  return isLocked(lockPath(project, `sandbox-${id}`));
}

export function isRunning(project: Project, sandbox: Sandbox): boolean {
  return isLocked(sandboxPaths(project, sandbox).runningMark);
}

/** The start of the question before statebox runs a sandbox's code unconfined. Undefined if it need not ask. */
export function distrust({ id, origin }: Sandbox): string | undefined {
  if (origin === "local") return undefined;
  return origin === "remote" ? `${id} came from a remote run.` : `${id} holds the work of a confined command.`;
}

/** A remote turn keeps what a confined command left, so such a sandbox stays confined. */
export function originAfterRemoteRun({ origin }: Partial<Sandbox>): Sandbox["origin"] {
  return origin === "confined" ? origin : "remote";
}

export function refuseDiscarded({ id, state, purged_at }: Sandbox): void {
  if (state !== "discarded") return;
  throw refusal(
    "sandbox_discarded",
    `${id} was discarded.`,
    purged_at ? undefined : `statebox show ${id} lists what was saved.`,
  );
}

/** A promote that is unfinished counts too, and one that was undone does not. */
export function refusePromoted({ ledger }: Project, { id }: Sandbox): void {
  const last = ledger.promotions.all({ sandbox_id: id }).at(-1);
  if (!last || last.undo_step === "done") return;
  const hint = `Start from the result with statebox create, or run statebox undo ${id} first.`;
  throw refusal("sandbox_promoted", `${id} has been promoted.`, hint);
}

/** Whether an `agent run` is at work in the sandbox, here or on another machine. */
export function isInTurn(project: Project, { id }: Sandbox): boolean {
  return isLocked(lockPath(project, `turn-${id}`));
}
