import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { makeRepository } from "../../../support/programs.ts";
import { makeNotesDatabase } from "../../../support/runs.ts";
import { eventually, isLinux, lacks } from "../../../support/scratch.ts";
import { startServer } from "../../../support/server.ts";
import { complaints, createRandom, ISOLATION, isFull, report, someFeatures, TIMEOUT, tally } from "./support.ts";

const MAX_RUNS = 4;
const CLIENTS = 16;
const SCRIPTS = ["true", "exit 3", "seq 200000", "echo a; sleep 0.05; echo b >&2", "sleep 600 & echo left"];

function levels({ pid, workspace }) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const field = (name) => Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1]);
  return {
    memory_mib: Math.round(field("RssAnon") / 1024),
    peak_rss_mib: Math.round(field("VmHWM") / 1024),
    threads: field("Threads"),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    stored: ["blobs", "mirrors", "runs", "trash", "uploads"].flatMap((name) => readdirSync(join(workspace, name)))
      .length,
  };
}

async function load(server, name, runs, statuses) {
  const [source, database] = [makeRepository(), makeNotesDatabase()];
  const bundle = Bun.spawnSync(["git", "bundle", "create", "--quiet", "-", "--all"], { cwd: source }).stdout;
  const blobs = [bundle, readFileSync(database)].map((body) => ({ body, sha256: Bun.SHA256.hash(body, "hex") }));
  /** Hangs up after `patienceMs`. A reply may also be cut off by the deletion of its run. */
  const ask = async (path, init = {}, patienceMs = undefined) => {
    const signal = patienceMs === undefined ? undefined : AbortSignal.timeout(patienceMs);
    const reply = await server.call(path, { ...init, signal, keepalive: false }).catch((error) => {
      if (!signal?.aborted) throw error;
    });
    tally(statuses, reply?.status ?? "hung_up");
    await reply?.arrayBuffer().catch(() => undefined);
    return reply?.status;
  };

  let started = 0;
  const withSandbox = [];
  const client = async (_, number) => {
    const random = createRandom(`${name} ${number}`);
    const pauses = createRandom(`${name} ${number} pauses`);
    for (let count = 0; started++ < runs; count++) {
      const path = `/v1/runs/${name}-${number}-${count}`;
      const request = { id: path.split("/")[3], command: ["sh", "-c", random.pick(SCRIPTS)] };
      Object.assign(request, someFeatures(random, 10).fields);
      if (random.chance(30)) request.queue_seconds = random.pick([1, 600]);
      if (random.chance(8)) {
        Object.assign(request, { repository: { bundle: blobs[0].sha256 }, database: { blob: blobs[1].sha256 } });
        request.command[2] += "; echo new > new";
        withSandbox.push(request.id);
      } else if (withSandbox.length > 0 && random.chance(10)) {
        request.from = { run: withSandbox.at(-1) };
      }
      if (random.chance(5)) request.timeout_seconds = (1 + random.below(50)) / 1000;
      const post = { method: "POST", body: JSON.stringify(request) };
      let status = random.chance(20) ? await ask("/v1/runs?wait=true", post, random.below(40)) : undefined;
      while (status !== 200 && status !== 202) {
        if (status === 429) await Bun.sleep(20 + pauses.below(200));
        // The earlier run may be unfinished, deleted or expired.
        if (status === 422) post.body = JSON.stringify({ ...request, from: undefined });
        if (status === 422)
          for (const { body, sha256 } of blobs) await ask(`/v1/blobs/${sha256}`, { method: "PUT", body });
        expect(status).toBeOneOf([undefined, 422, 429]);
        status = await ask("/v1/runs", post);
      }
      const actions = [
        () => ask(`${path}/cancel`, { method: "POST" }, random.chance(30) ? random.below(20) : undefined),
        () => ask(path, { method: "DELETE" }),
        () => ask(`${path}/events`),
        () => ask(`${path}/events`, {}, random.below(60)),
        () => ask(`${path}/output/stdout?follow=true`, {}, random.below(60)),
        () => ask(`${path}/artifacts/summary.json`),
        () => ask(random.chance(20) ? `${path}/diff` : "/v1/runs"),
      ];
      await Promise.all([0, 1].map(() => Bun.sleep(random.below(60)).then(random.pick(actions))));
      await ask(`${path}?wait=true`);
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  await eventually(() => levels(server).stored === 0, "retention to empty the workspace");
}

test.skipIf(lacks(isLinux, "Linux"))(
  "many clients that cancel and hang up get no 5xx, and leave nothing behind",
  async () => {
    await using server = await startServer({ ISOLATION, MAX_RUNS, RETENTION_MINUTES: 0.02 });
    const [warmUp, runs] = isFull ? [300, 2000] : [20, 60];
    const statuses = {};
    // Threads, launchers and compiled code come with the first runs, and are no leak.
    await load(server, "warm", warmUp, statuses);
    const before = levels(server);
    await load(server, "load", runs, statuses);

    expect(Object.keys(statuses).filter((status) => status >= 500)).toEqual([]);
    expect(complaints(server)).toEqual([]);
    const outcomes = {};
    const lines = server
      .log()
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const completed = new Set(lines.filter(({ state }) => state === "completed").map(({ run }) => run));
    const active = new Set();
    let most = 0;
    for (const { message, run, state, code } of lines) {
      // A queued run that completed had its slot before any later run was admitted straight to one.
      if (message === "run admitted" && (state !== "queued" || completed.has(run))) active.add(run);
      if (message === "run admitted" && state !== "queued") most = Math.max(most, active.size);
      if (message !== "run finished") continue;
      active.delete(run);
      if (run.startsWith("load")) tally(outcomes, code ?? state);
    }
    expect([active.size, most]).toEqual([0, MAX_RUNS]);
    expect(["completed", "failed", "cancelled", "timed_out"]).toEqual(expect.arrayContaining(Object.keys(outcomes)));
    expect(Object.values(outcomes).reduce((sum, count) => sum + count)).toBeGreaterThanOrEqual(runs);

    // The margins are one spare launcher, and threads that Bun starts and stops by itself.
    const isLevel = (now) =>
      now.descriptors <= before.descriptors + 5 &&
      now.threads <= before.threads + 3 &&
      now.memory_mib <= before.memory_mib + 24;
    await eventually(() => isLevel(levels(server))).catch(() => expect(levels(server)).toEqual(before));
    report("load", { outcomes, statuses, most_at_once: most, before, after: levels(server) });
  },
  TIMEOUT,
);

if (isFull) {
  test("a connection that was answered and then forgotten is closed", async () => {
    await using server = await startServer();
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
    socket.write(`GET /v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${server.token}\r\n\r\n`);
    let reply = "";
    socket.on("data", (data) => (reply += data)).on("error", () => undefined);
    await new Promise((resolve) => socket.on("close", resolve));
    expect(reply).toStartWith("HTTP/1.1 200");
  }, 300_000);
}
