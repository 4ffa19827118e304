import { expect, test } from "bun:test";
import { isAlive, pidsIn, printed } from "../support/runs.ts";
import { eventually, scratch } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

const isDraining = async (server) => (await fetch(`${server.url}/healthz`)).status === 503;

test("SIGTERM admits no new run, and lets a running one finish within the grace period", async () => {
  await using server = await startServer({ DRAIN_SECONDS: 600 });
  const run = await server.start("trap 'echo finished; exit 0' USR1; echo pid $$; while :; do sleep 0.05; done");
  const [pid] = pidsIn(await printed(server, run, "pid"));
  const waiting = server.call(`/v1/runs/${run.id}?wait=true`);
  const exited = server.stop();
  await eventually(() => isDraining(server));
  expect(await server.client.health()).toMatchObject({ status: "draining", runs: { active: 1, available: 0 } });
  expect(await (await server.post("/v1/runs", { command: ["true"] })).json()).toMatchObject({
    status: 503,
    code: "draining",
  });

  process.kill(pid, "SIGUSR1");
  expect(await (await waiting).json()).toMatchObject({ state: "completed" });
  expect(await exited).toBe(0);
});

test.each([
  ["the grace period", 0.2, 1],
  ["a second signal", 600, 2],
])("after %s a run is cancelled, and its artifacts are there at the next start", async (_, DRAIN_SECONDS, signals) => {
  const WORKSPACE = scratch("ws");
  await using first = await startServer({ WORKSPACE, DRAIN_SECONDS });
  const run = await first.start("echo work > done.txt; echo pid $$; exec sleep 600");
  const [pid] = pidsIn(await printed(first, run, "pid"));
  const events = Array.fromAsync(first.client.events(run.id));
  first.stop();
  if (signals === 2) await eventually(() => isDraining(first)).then(() => first.stop());
  expect((await events).at(-1).run).toMatchObject({ state: "cancelled", error: { code: "server_stopping" } });
  expect([await first.exited, isAlive(pid)]).toEqual([0, false]);

  await using second = await startServer({ WORKSPACE });
  expect(String(await second.artifact(run, "files.diff"))).toContain("+work");
  expect(await Array.fromAsync(second.client.events(run.id))).toEqual(await events);
});
