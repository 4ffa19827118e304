import { afterAll, beforeAll, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { artifactNames, isAlive, pidsIn, printed, sandboxFolders } from "../../support/runs.ts";
import { isLinux, lacks } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const needsLinux = lacks(isLinux, "Linux");
const stubborn = `trap "" TERM; echo pid $$; exec sleep 600`;
const FAMILY = `
  setsid sh -c '${stubborn}' &
  ( sh -c '${stubborn}' & ) &
  ( setsid sh -c 'trap "echo got TERM; exit" TERM; echo pid $$; while :; do sleep 0.05; done' & ) &
  echo work > done.txt; echo pid $$; sleep 600`;

function zombiesBelow(root) {
  const processes = readdirSync("/proc").flatMap((pid) => {
    try {
      const [state, parent] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
      return [{ pid: Number(pid), state, parent: Number(parent) }];
    } catch {
      return [];
    }
  });
  const below = (parent) =>
    processes.filter((item) => item.parent === parent).flatMap((item) => [item, ...below(item.pid)]);
  return below(root).filter(({ state }) => state === "Z");
}

test.skipIf(needsLinux).each([
  ["cancelled", {}],
  ["timed_out", { timeout_seconds: 5 }],
])("%s: TERM, then KILL, reaches descendants that called setsid or forked twice", async (state, more) => {
  const started = await server.start(FAMILY, more);
  if (state === "cancelled") {
    while (pidsIn(await printed(server, started, "pid")).length < 4) await Bun.sleep(20);
    await server.client.cancelRun(started.id);
  }
  const run = await server.client.waitForRun(started.id);
  expect(run).toMatchObject({ state, signal: "SIGTERM", exit_code: null, error: { code: state } });
  expect(run.stdout.tail).toContain("got TERM");
  expect(pidsIn(run.stdout.tail).map(isAlive)).toEqual([false, false, false, false]);
  expect(zombiesBelow(server.pid)).toEqual([]);
  expect(String(await server.artifact(run, "files.diff"))).toContain("+work");
  expect(sandboxFolders(server)).toEqual([]);
});

test("a command that ignores TERM is killed", async () => {
  const run = await server.start(stubborn);
  await printed(server, run, "pid");
  expect(await server.client.cancelRun(run.id)).toMatchObject({ state: "cancelled", signal: "SIGKILL" });
});

test("a background job does not hold the run open, and does not outlive it", async () => {
  const run = await server.run("sleep 600 & echo pid $!; echo hi", { timeout_seconds: 60 });
  expect(run).toMatchObject({ state: "completed", exit_code: 0, stdout: { tail: expect.stringMatching(/hi\n$/) } });
  expect(pidsIn(run.stdout.tail).map(isAlive)).toEqual([false]);
});

test("closing its output is not the end of a command", async () => {
  const run = await server.run("exec >&- 2>&-; sleep 0.3; touch late.txt; exit 7");
  expect(run).toMatchObject({ state: "failed", exit_code: 7, summary: { files: { added: 1 } } });
});

test("a command's own signal is reported, and cancelling afterwards changes nothing", async () => {
  const run = await server.run("kill -KILL $$");
  expect(run).toMatchObject({ state: "failed", exit_code: null, signal: "SIGKILL", error: null });
  expect(await server.client.cancelRun(run.id)).toEqual(run);
  expect(artifactNames(run)).toContain("metadata.json");
});

test("deleting a running run ends it and its readers", async () => {
  const run = await server.start("echo pid $$; exec sleep 600");
  const [pid] = pidsIn(await printed(server, run, "pid"));
  const following = await server.client.output(run.id, "stdout", { follow: true });
  const readers = await Promise.all(Array.from({ length: 20 }, () => server.call(`/v1/runs/${run.id}/events`)));
  await server.client.deleteRun(run.id);
  expect(isAlive(pid)).toBe(false);
  expect(await following.text()).toBe(`pid ${pid}\n`);
  for (const events of readers) expect(await events.text()).toContain("event: end");
});
