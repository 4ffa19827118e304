import { expect, test } from "bun:test";
import { newRun } from "../../runtime/protocol/run.ts";
import { failureCause, runCounts } from "../../runtime/protocol/run-counts.ts";

const runWith = (fields) => ({ ...newRun("a"), ...fields });

test.each([
  ["completed", null, undefined],
  ["cancelled", "server_stopping", undefined],
  ["failed", null, "command"],
  ["failed", "setup_failed", "command"],
  ["timed_out", "timed_out", "command"],
  ["failed", "ref_not_found", "request"],
  ["failed", "disk_full", "infrastructure"],
  ["failed", "internal_error", "infrastructure"],
])("a run that is %s with the code %p has the cause %p", (state, code, cause) => {
  expect(failureCause(runWith({ state, error: code && { code } }))).toBe(cause);
});

test("a run adds its failure, wait, cache, tokens and refusals", () => {
  const run = runWith({
    state: "failed",
    error: { code: 'a"} 1\nb' },
    queued_ms: 1500,
    cache: "hit",
    agent: { usage: { input_tokens: 30, cached_input_tokens: 20, output_tokens: 7 } },
    egress: [
      { allowed: true, count: 5 },
      { allowed: false, count: 2 },
    ],
  });
  expect(runCounts(run).map(({ name, labels, value }) => [name, ...Object.values(labels), value])).toEqual([
    ["tasuku_run_failures_total", "command", "a_____b", 1],
    ["tasuku_queue_wait_seconds_total", 1.5],
    ["tasuku_cache_total", "hit", 1],
    ["tasuku_agent_tokens_total", "input", 30],
    ["tasuku_agent_tokens_total", "cached_input", 20],
    ["tasuku_agent_tokens_total", "output", 7],
    ["tasuku_egress_refusals_total", 2],
  ]);
});
