// Records a step of an agent as a checkpoint, and finds what the step lost.
import { lossesOf } from "../../changes/report/by-name.ts";
import type { Loss } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { Checkpoint } from "../ledger/checkpoints.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { sandboxDatabases } from "../sandboxes/forks.ts";
import { autoCheckpoint, failedCheckpoint } from "../timeline/automatic.ts";
import { diffPoints } from "../timeline/diff.ts";
import { listCheckpoints, savedDatabase } from "../timeline/points.ts";
import { endVisit, setStepStart, stepStart } from "./step-start.ts";

type NamedLoss = Loss & { database: string };

export interface StepResult {
  from: number;
  to: number;
  losses: NamedLoss[];
  /** The databases that could be read before the step, and are now missing or damaged. */
  broken: string[];
  /** Why there is no checkpoint of the step. */
  failure: Warning | null;
}

/** `isOwn` is false for what happened between the agent's turns. That is recorded, but not held against it. */
export async function recordStep(
  project: Project,
  sandbox: Sandbox,
  { message, isOwn, visitor }: { message: string; isOwn: boolean; visitor?: string | undefined },
): Promise<StepResult> {
  const earlier = await listCheckpoints(project, sandbox);
  const from = stepStart(project, sandbox, visitor) ?? earlier.length - 1;
  const oldFailure = failedCheckpoint(project, sandbox);
  await autoCheckpoint(project, sandbox, message);
  const failure = failedCheckpoint(project, sandbox);
  const checkpoints = await listCheckpoints(project, sandbox);
  const after = checkpoints.at(-1) as Checkpoint;
  const before = checkpoints.find(({ number }) => number === from) ?? after;
  const result = { from: before.number, to: after.number, losses: [], broken: [], failure: null };
  // The step's start is not moved, so the next checkpoint that works reports this step's losses too.
  if (failure && failure.message !== oldFailure?.message) return { ...result, failure };
  if (visitor !== undefined && isOwn) endVisit(project, sandbox, visitor);
  else setStepStart(project, sandbox, after.number, visitor);
  // Losses in a promoted sandbox don't matter: it can't be rewound or promoted again.
  if (!isOwn || before === after || sandbox.state === "promoted") return result;
  const broken = sandboxDatabases(project, sandbox)
    .filter((database) => savedDatabase(after, database).problem && !savedDatabase(before, database).problem)
    .map(({ name }) => name);
  const losses = await lossesBetween(project, sandbox, before, after);
  return { ...result, broken, losses: losses.filter(({ certain }) => certain) };
}

async function lossesBetween(
  project: Project,
  sandbox: Sandbox,
  before: Checkpoint,
  after: Checkpoint,
): Promise<NamedLoss[]> {
  if (after.number === before.number + 1) return after.changes.losses ?? [];
  const range = { from: String(before.number), to: String(after.number), samples: 0, patchBytes: 0 };
  const { diff } = await diffPoints(project, sandbox, range);
  return lossesOf(diff).losses;
}
