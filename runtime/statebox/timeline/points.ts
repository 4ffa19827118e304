// Points on a sandbox's timeline: a checkpoint's number or name, 0 for the start, or `now`.
import { git } from "../../git/run.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { Checkpoint, SavedDatabase, SavedState } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import { baselineCommit } from "../migrate/files.ts";
import type { Project } from "../project.ts";
import { type SandboxDatabase, sandboxDatabases } from "../sandboxes/forks.ts";
import { checkName, findSandbox, refuseDiscarded } from "../sandboxes/lookup.ts";
import { NO_STEP } from "./steps.ts";

export const NOW = "now";
export type Point = Checkpoint | typeof NOW;

const isNumber = (text: string): boolean => /^\d+$/.test(text);

export function checkCheckpointName(name: string): void {
  checkName(name, "checkpoint");
  if (name !== NOW && !isNumber(name)) return;
  const hint = `Numbers and "${NOW}" are points already. Choose another name.`;
  throw new TasukuError("invalid_name", `"${name}" can't be the name of a checkpoint.`, { hint, kind: "usage" });
}

/** A database that equals its baseline, and has had no migration. */
export function untouched({ name, baseline_sha256 }: Omit<SandboxDatabase, "fork">): SavedDatabase {
  const image = { baseline: baseline_sha256, root: null };
  return {
    name,
    baseline_sha256,
    image,
    problem: null,
    wal: null,
    migrations: [],
    schema_counter: 0,
    fingerprint: null,
  };
}

/** A database that was configured after the checkpoint counts as untouched. */
export function savedDatabase({ databases }: Pick<SavedState, "databases">, database: SandboxDatabase): SavedDatabase {
  return databases.find(({ name }) => name === database.name) ?? untouched(database);
}

/** The sandbox's fields that go with the state's files. `currentBase` reads them. */
export function baseFields(state: SavedState): Pick<Sandbox, "base_commit" | "syncing_commit"> {
  const { base_commit, base_before_sync } = state;
  return base_before_sync === null
    ? { base_commit, syncing_commit: null }
    : { base_commit: base_before_sync, syncing_commit: base_commit };
}

export function startRecord({ id, created_at }: Sandbox, state: SavedState): Checkpoint {
  const { head_commit, tree, conflicts, rescued, base_commit, base_before_sync, baseline_commit, databases } = state;
  const label = { sandbox_id: id, number: 0, names: [], message: null, created_at, changes: NO_STEP };
  return { ...label, head_commit, tree, conflicts, rescued, base_commit, base_before_sync, baseline_commit, databases };
}

/**
 * Oldest first, from point 0 on. The first checkpoint records that point. Until then it follows from the
 * sandbox's own record, so a create does no work for it, and sandboxes of earlier releases have it too.
 */
export async function listCheckpoints(project: Project, sandbox: Sandbox): Promise<[Checkpoint, ...Checkpoint[]]> {
  refuseDiscarded(sandbox);
  const [first, ...rest] = project.ledger.checkpoints.all({ sandbox_id: sandbox.id });
  if (first) return [first, ...rest];
  const commit = await baselineCommit(project, sandbox);
  const tree = await git(["rev-parse", `${commit}^{tree}`], { cwd: project.top });
  const databases = sandboxDatabases(project, sandbox).map(untouched);
  return [
    startRecord(sandbox, {
      head_commit: commit,
      base_commit: commit,
      base_before_sync: null,
      baseline_commit: commit,
      tree,
      conflicts: [],
      rescued: [],
      databases,
    }),
  ];
}

export async function findPoint(project: Project, sandbox: Sandbox, typed: string): Promise<Point> {
  refuseDiscarded(sandbox);
  if (typed === NOW) return NOW;
  const found = (await listCheckpoints(project, sandbox)).find(({ number, names }) =>
    isNumber(typed) ? number === Number(typed) : names.includes(typed),
  );
  if (found) return found;
  throw new TasukuError("checkpoint_not_found", `${sandbox.id} has no checkpoint ${JSON.stringify(typed)}.`, {
    hint: `statebox log ${sandbox.id} lists them. 0 is the start, and ${NOW} is the present.`,
    kind: "usage",
  });
}

/** `ID` or `ID:POINT`. No sandbox's id holds a colon. Inside a sandbox, `:POINT` is enough. */
export async function findSandboxAt(
  project: Project,
  typed: string | undefined,
): Promise<{ sandbox: Sandbox; point: Point }> {
  const colon = typed?.indexOf(":") ?? -1;
  if (typed === undefined || colon < 0) return { sandbox: findSandbox(project, typed), point: NOW };
  const sandbox = findSandbox(project, typed.slice(0, colon) || undefined);
  return { sandbox, point: await findPoint(project, sandbox, typed.slice(colon + 1)) };
}

export const pointName = (point: Point): string => (point === NOW ? NOW : String(point.number));

/** Such as `foo:3`. */
export const pointLabel = ({ sandbox_id, number }: Checkpoint): string => `${sandbox_id}:${number}`;
