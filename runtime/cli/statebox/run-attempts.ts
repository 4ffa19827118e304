// `agent run --attempts N`: shows a line for each attempt while they run, and then compares them.
import { INTERRUPTED, NOT_RUN } from "../../process/exit-status.ts";
import { usageError } from "../../protocol/errors.ts";
import type { LocalWork } from "../../statebox/agents/local-work.ts";
import { MAX_ATTEMPTS } from "../../statebox/agents/options.ts";
import type { Context } from "../../statebox/context.ts";
import { compareOperation } from "../../statebox/operations/compare.ts";
import { type Attempt, type AttemptHooks, localAttemptsOperation } from "../../statebox/operations/run-attempts.ts";
import { type Board, createBoard } from "./attempt-board.ts";
import { renderComparison } from "./comparison.ts";
import { answer, contextFor, note } from "./context.ts";
import { creationInput } from "./create.ts";
import type { RunFlags } from "./run-flags.ts";
import { watchTurn } from "./turn-output.ts";

type RunAll = (
  input: ReturnType<typeof creationInput> & { attempts: number },
  context: Context & AttemptHooks,
  board: Board,
) => Promise<{ name: string; attempts: Attempt[] }>;

export function attemptHere(work: LocalWork, flags: RunFlags): Promise<number> {
  return compareAttempts(flags, (input, context, board) =>
    localAttemptsOperation.run(
      { ...input, work },
      { ...context, watch: (id, log) => watchTurn(board.screensOf(id), log) },
    ),
  );
}

/** The status is 0 if any attempt completed: it takes only one. */
export async function compareAttempts(flags: RunFlags, runAll: RunAll): Promise<number> {
  const count = /^\d+$/.test(flags.attempts ?? "") ? Number(flags.attempts) : 0;
  if (count < 1 || count > MAX_ATTEMPTS) {
    throw usageError(`--attempts takes a number from 1 to ${MAX_ATTEMPTS}, not "${flags.attempts}".`);
  }
  // Each remote attempt listens for Ctrl-C.
  process.setMaxListeners(0);
  const context = contextFor(flags);
  const { name, attempts } = await showProgress((board) => {
    const hooks = { reporterFor: board.add, onEnd: board.end };
    return runAll({ ...creationInput(flags), attempts: count }, { ...context, ...hooks }, board);
  }, context);

  const wasStopped = context.signal.aborted;
  const ids = attempts.flatMap(({ sandbox }) => sandbox?.id ?? []);
  if (ids.length > 0) note(`Each attempt's log is among its artifacts: statebox show ${ids[0]}`);
  // After a Ctrl-C nobody wants to wait for rehearsals and checks.
  const input = { ids, rehearse: !wasStopped };
  const comparison = ids.length > 0 ? await compareOperation.run(input, contextFor(flags)) : undefined;
  answer(flags, { name, attempts, sandboxes: [], differences: [], same: [], warnings: [], ...comparison }, () =>
    comparison ? `\n${renderComparison(comparison, process.stdout)}` : "",
  );
  if (wasStopped) return INTERRUPTED;
  if (ids.length === 0) return NOT_RUN;
  return attempts.some(({ sandbox }) => sandbox?.outcome === "completed") ? 0 : 1;
}

async function showProgress<T>(work: (board: Board) => Promise<T>, context: Context): Promise<T> {
  using board = createBoard(context);
  return await work(board);
}
