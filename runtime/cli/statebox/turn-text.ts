// What a sandbox's turns did and used, in words.
import type { Summary } from "../../protocol/diff.ts";
import type { AgentResult } from "../../protocol/run.ts";
import { formatCost, formatDuration } from "../../protocol/wording.ts";
import type { TurnView } from "../../statebox/ledger/turns.ts";
import type { SandboxDetails } from "../../statebox/operations/show.ts";
import { type Colors, grouped, visibleLines } from "../terminal/style.ts";
import { describeFinalized } from "./finalize.ts";

const SHOWN_PROMPT_CHARACTERS = 80;

function describeUsage(usage: NonNullable<AgentResult["usage"]>): string {
  const { input_tokens, cached_input_tokens, output_tokens, cost_usd } = usage;
  const tokens = `${grouped(input_tokens)} tokens in (${grouped(cached_input_tokens)} cached), ${grouped(output_tokens)} out`;
  return cost_usd === null ? tokens : `${tokens}, ${formatCost(cost_usd)}`;
}

/** The last words of `agent run`. */
export function describeTurn(view: SandboxDetails, summary: Summary, paint: Colors): string {
  const turn = view.turns.at(-1);
  const lines: string[] = [];
  // A remote run's error has been shown with its outcome.
  if (turn?.agent?.error && turn.host === null) lines.push(`${paint.red("error:")} ${visibleLines(turn.agent.error)}`);
  if (turn?.agent?.usage)
    lines.push(paint.dim(`${formatDuration(turn.duration_ms)}, ${describeUsage(turn.agent.usage)}`));
  return [...lines, describeFinalized(view, summary, paint)].join("\n");
}

/** Rows of `show`, by their label. */
export function turnFacts({ turns, usage, agent }: SandboxDetails): Record<string, string[]> {
  return {
    turns: turns.map(turnLine),
    usage: usage ? [describeUsage(usage)] : [],
    error: agent?.error ? [agent.error] : [],
  };
}

function turnLine({ number, outcome, duration_ms, host, checkpoint, prompt }: TurnView): string {
  const where = host === null ? "" : ` on ${host}`;
  const saved = checkpoint === null ? "" : `, checkpoint ${checkpoint}`;
  const line = `${number}. ${outcome.replace("_", " ")} in ${formatDuration(duration_ms)}${where}${saved}`;
  if (prompt === null) return line;
  const characters = [...prompt.trim().replace(/\s+/g, " ")];
  const cut = characters.length > SHOWN_PROMPT_CHARACTERS ? "…" : "";
  return `${line}: ${characters.slice(0, SHOWN_PROMPT_CHARACTERS).join("")}${cut}`;
}
