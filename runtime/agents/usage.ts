import type { AgentResult } from "../protocol/run.ts";

export type Usage = NonNullable<AgentResult["usage"]>;

export const NO_USAGE: Usage = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0, cost_usd: null };

/** Adds `more` to a running total, and takes back `replaced`, an earlier count of the same reply. */
export function addUsage(total: Usage | null, more: Usage, replaced = NO_USAGE): Usage {
  const sum = { ...(total ?? NO_USAGE) };
  for (const field of ["input_tokens", "cached_input_tokens", "output_tokens"] as const) {
    sum[field] = Math.min(Number.MAX_SAFE_INTEGER, Math.max(0, sum[field] + more[field] - replaced[field]));
  }
  return sum;
}
