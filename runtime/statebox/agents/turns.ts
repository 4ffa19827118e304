// A turn is one `agent run` in a sandbox: the one that made it, or a later one with --continue. The ledger
// keeps how each ended and what it used, for `show` and `compare`.
import { Type } from "@sinclair/typebox";
import { INTERRUPTED } from "../../process/exit-status.ts";
import { AgentResult } from "../../protocol/run.ts";
import { Count, Nullable } from "../../protocol/schema.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Turn, TurnOutcome, type TurnView } from "../ledger/turns.ts";
import { now, type Project } from "../project.ts";

type Usage = AgentResult["usage"];

/** All of a sandbox's turns together. Each field is null for a sandbox in which `agent run` never ran. */
export const Effort = Type.Object({
  outcome: Nullable(TurnOutcome),
  duration_ms: Nullable(Count),
  usage: AgentResult.properties.usage,
});
export type Effort = typeof Effort.static;

export function listTurns({ ledger }: Project, { id }: Pick<Sandbox, "id">): TurnView[] {
  return ledger.turns.all({ sandbox_id: id }).map(({ sandbox_id: _id, ...turn }) => turn);
}

/** A turn is recorded only when it ends, so this is also the number of one that is under way. */
export function nextTurnNumber(project: Project, sandbox: Pick<Sandbox, "id">): number {
  return listTurns(project, sandbox).length + 1;
}

/** The last turn's outcome, and the time and usage of all. */
export function effortOf(project: Project, sandbox: Pick<Sandbox, "id">): Effort {
  const turns = listTurns(project, sandbox);
  const last = turns.at(-1);
  if (!last) return { outcome: null, duration_ms: null, usage: null };
  return {
    outcome: last.outcome,
    duration_ms: turns.reduce((total, { duration_ms }) => total + duration_ms, 0),
    usage: turns.map(({ agent }) => agent?.usage ?? null).reduce(addUsage),
  };
}

/** A cost is given only if it is known for every part, because a partial sum would look like the whole. */
function addUsage(one: Usage, other: Usage): Usage {
  if (!one || !other) return one ?? other;
  return {
    input_tokens: one.input_tokens + other.input_tokens,
    cached_input_tokens: one.cached_input_tokens + other.cached_input_tokens,
    output_tokens: one.output_tokens + other.output_tokens,
    cost_usd: one.cost_usd === null || other.cost_usd === null ? null : one.cost_usd + other.cost_usd,
  };
}

export type TurnEnding = Pick<Turn, "exit_code"> & Partial<Pick<Turn, "outcome" | "agent" | "duration_ms">>;

export interface OpenTurn {
  end(ending: TurnEnding): void;
  /** Call it once the turn's work has been saved. */
  noteCheckpoint(): void;
}

export function beginTurn(
  project: Project,
  { id }: Sandbox,
  { host, prompt }: Pick<Turn, "host" | "prompt">,
): OpenTurn {
  const started_at = now();
  const start = performance.now();
  const key = { sandbox_id: id, number: nextTurnNumber(project, { id }) };
  return {
    noteCheckpoint() {
      const checkpoint = project.ledger.checkpoints.all({ sandbox_id: id }).at(-1)?.number ?? null;
      project.ledger.turns.update(key, { checkpoint });
    },
    end({ exit_code, ...ending }) {
      project.ledger.turns.insert({
        ...key,
        host,
        prompt,
        started_at,
        duration_ms: Math.round(performance.now() - start),
        outcome: outcomeOf(exit_code),
        exit_code,
        agent: null,
        checkpoint: null,
        ...ending,
      });
    },
  };
}

/** For a command that we did not stop ourselves. */
function outcomeOf(status: number): TurnOutcome {
  if (status === 0) return "completed";
  return status === INTERRUPTED ? "cancelled" : "failed";
}
