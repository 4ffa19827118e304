// What only a server's queue does. test/providers/operating.test.ts has what all providers share.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "../../runtime/protocol/client.ts";
import { cleanEnv, exec, tasukuRuntime } from "../support/programs.ts";
import { makeNotesDatabase, printed } from "../support/runs.ts";
import { eventually, scratch } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

const WAITS = { queue_seconds: 600 };

async function startFull(settings = {}) {
  const server = await startServer({ MAX_RUNS: 1, ...settings });
  await printed(server, await server.start("echo ready; sleep 600", { id: "holder" }), "ready");
  return server;
}

test("a queued run keeps its blobs and its whole timeout, and no later request passes it", async () => {
  await using server = await startFull({ RETENTION_MINUTES: 0.01 });
  const blob = await server.upload(makeNotesDatabase());
  await server.start('test -s "$SANDBOX_DB_PATH" && echo ready && sleep 600', {
    id: "next",
    database: { blob },
    ...WAITS,
  });
  await server.start("true", { id: "brief", timeout_seconds: 0.001, ...WAITS });
  const unused = await server.upload(makeNotesDatabase(undefined, "DELETE FROM notes"));
  await eventually(() => !existsSync(join(server.workspace, "blobs", unused)), "retention to remove a newer blob");

  await server.client.cancelRun("holder");
  expect((await server.post("/v1/runs", { command: ["true"] })).status).toBe(429);
  await printed(server, { id: "next" }, "ready");
  expect((await server.client.getRun("brief")).state).toBe("queued");
});

test("a drain cancels queued runs at once, and after a kill they are interrupted, never started", async () => {
  const settings = { WORKSPACE: scratch("ws"), DRAIN_SECONDS: 600 };
  const marker = join(scratch(), "started");
  const request = { command: ["touch", marker], labels: { bot: "review" }, ...WAITS };
  await using killed = await startFull(settings);
  await killed.start(request, { id: "killed" });
  await killed.stop("SIGKILL");

  await using server = await startServer({ MAX_RUNS: 1, ...settings });
  const cut = await server.start(request, { id: "killed" });
  expect(cut).toMatchObject({ state: "failed", labels: request.labels, queued_ms: expect.any(Number) });
  expect(cut.error).toEqual({ code: "interrupted", message: expect.stringContaining("never started") });
  expect(cut).not.toHaveProperty("queued_until");
  expect(await (await server.call("/metrics")).text()).toContain('{cause="infrastructure",code="interrupted"} 2');

  await server.start("sleep 600", { id: "active" });
  await server.start(request, { id: "drained" });
  const exited = server.stop();
  expect(await server.client.waitForRun("drained")).toMatchObject({
    state: "cancelled",
    error: { code: "server_stopping" },
  });
  expect((await server.post("/v1/runs", request)).status).toBe(503);
  await server.client.cancelRun("active");
  expect(await exited).toBe(0);
  expect(existsSync(marker)).toBe(false);
});

test("`tasuku-runtime run` labels its run, and says that it waits", async () => {
  await using server = await startFull();
  const run = (...flags) =>
    exec([tasukuRuntime, "run", "--url", server.url, ...flags, "--", "echo", "done"], {
      env: cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token }),
    });
  const finished = run("--label", "pr=a=b", "--label", "empty=", "--queue-seconds", "600");
  await eventually(
    async () => (await server.client.listRuns({ state: "queued", labels: { pr: "a=b", empty: "" } })).runs[0],
  );
  await server.client.cancelRun("holder");
  expect(await finished).toMatchObject({
    code: 0,
    stdout: "done\n",
    stderr: expect.stringContaining("Waiting up to 600 s"),
  });
  expect(await run("--label", "pr")).toMatchObject({ code: 2, stderr: expect.stringContaining("NAME=VALUE") });
  expect(await run("--label", "a=1", "--label", "a=2")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("twice"),
  });
});

test("what can't be honoured is refused", async () => {
  await using server = await startServer({ MAX_QUEUED: 0 });
  for (const [path, fields] of [
    ["/queue_seconds", WAITS],
    ["/labels/a=b", { labels: { "a=b": "c" } }],
    ["/labels/a", { labels: { a: "two\nlines" } }],
    ["/labels/a", { labels: { a: "\ud800" } }],
    ["/labels/a", { labels: { a: "key an-invented-key" }, secrets: { KEY: "an-invented-key" } }],
  ]) {
    await expect(server.start("true", fields)).rejects.toMatchObject({ status: 422, errors: [{ path }] });
  }

  // The first release's server ignores every filter.
  await server.run("true");
  const client = createClient({ ...server, fetch: (url, init) => fetch(url.split("?")[0], init) });
  await expect(client.listRuns({ state: "failed" })).rejects.toMatchObject({ code: "server_too_old" });
  await expect(client.listRuns({ labels: { a: "b" } })).rejects.toMatchObject({ code: "server_too_old" });
  await expect(client.listRuns({ state: [] })).rejects.toMatchObject({ code: "invalid_request" });
});
