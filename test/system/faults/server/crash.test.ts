import { expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isFinished } from "../../../../runtime/protocol/run.ts";
import { startGitHost } from "../../../support/git-host.ts";
import { cleanEnv, makeRepository, tasukuRuntime } from "../../../support/programs.ts";
import { isAlive, makeNotesDatabase, pidsIn, printed, sql } from "../../../support/runs.ts";
import { eventually, isLinux, lacks, scratch } from "../../../support/scratch.ts";
import { startServer } from "../../../support/server.ts";
import {
  complaints,
  createRandom,
  expectAtRest,
  expectWhole,
  ISOLATION,
  isFull,
  REAL_KEY,
  report,
  someFeatures,
  TIMEOUT,
  tally,
} from "./support.ts";

const newSettings = () => ({ WORKSPACE: scratch("ws"), TOKEN: "the-same-token-after-a-restart", ISOLATION, PORT: 0 });

async function killWhileStarting(settings, afterMs) {
  const variables = Object.entries(settings).map(([name, value]) => [`TASUKU_RUNTIME_${name}`, String(value)]);
  const child = Bun.spawn([tasukuRuntime, "serve"], { env: cleanEnv(Object.fromEntries(variables)), stdout: "ignore" });
  await Bun.sleep(afterMs);
  child.kill("SIGKILL");
  await child.exited;
}

test(
  "kill -9 at random moments loses no run and no work, and leaves no process or slot",
  async () => {
    const random = createRandom("crash");
    const source = makeRepository(
      Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`d${n % 9}/${n}`, `${n}\n`])),
    );
    using host = startGitHost(source);
    // One slot fewer than there are clients, so that kills find a run in the queue.
    const settings = { ...newSettings(), MAX_RUNS: 2 };
    let server = await startServer(settings);
    const repositories = [await server.bundle(source), { url: host.url }];
    const database = { blob: await server.upload(makeNotesDatabase()) };
    const figures = { kills: 0, kills_during_recovery: 0 };
    // The first run says how long one takes here, so that the kills fall in every phase on any machine.
    const request = (id) => {
      const { fields, checkSetup } = someFeatures(random, 50);
      const isFollowUp = id !== "first" && random.chance(30);
      return {
        id,
        ...(isFollowUp ? { from: { run: "first" } } : { repository: random.pick(repositories), database }),
        ...fields,
        queue_seconds: 600,
        command: [
          "sh",
          "-c",
          `${checkSetup}; echo ${id} > committed; git add .; git commit -qm work; echo ${id} > loose
      ${sql("DELETE FROM notes WHERE id = 1")}; sleep 600 & echo pid $! $KEY; seq 20000; sleep 0.${random.below(4)}`,
        ],
      };
    };
    const runMs = (await server.run(request("first"))).timings_ms.total;

    for (let round = 0; round < (isFull ? 40 : 2); round++) {
      const seen = new Map();
      const work = async (worker) => {
        for (let count = 0; ; count++) {
          const run = await (await server.post("/v1/runs", request(`r${round}-${worker}-${count}`))).json();
          seen.set(run.id, run);
          if (count % 2 === worker % 2) await server.call(`/v1/runs/${run.id}/diff`);
          seen.set(run.id, await (await server.call(`/v1/runs/${run.id}?wait=true`)).json());
        }
      };
      const workers = Promise.allSettled([0, 1, 2].map(work));
      await Bun.sleep(random.below(4 * runMs));
      await server.stop("SIGKILL");
      await workers;
      expect(complaints(server)).toEqual([]);
      expect(server.log()).not.toContain(REAL_KEY);
      expect(Bun.spawnSync(["grep", "-rlF", REAL_KEY, settings.WORKSPACE]).stdout.toString()).toBe("");
      figures.kills++;
      if (random.chance(30)) {
        await killWhileStarting(settings, random.below(2 * runMs));
        figures.kills_during_recovery++;
      }

      server = await startServer(settings);
      await expectAtRest(server);
      const runs = (await server.client.listRuns({ limit: 500 })).runs;
      expect(runs.map(({ id }) => id)).toEqual(expect.arrayContaining([...seen.keys(), "first"]));
      for (const run of runs.filter(({ id }) => id !== "first")) {
        if (isFinished(seen.get(run.id)?.state ?? "running")) expect(run).toEqual(seen.get(run.id));
        expect([run.state, run.error?.code]).toBeOneOf([
          ["completed", undefined],
          ["failed", "interrupted"],
        ]);
        await expectWhole(server, run);
        const [pid] = pidsIn(String(await server.output(run)));
        tally(figures, run.error ? (pid ? "interrupted_with_work" : "interrupted_before_work") : "completed");
        if (!run.error) expect(run.exit_code).toBe(0);
        const wasChecking = !run.error && run.checks?.[0]?.passed === false;
        if (wasChecking) tally(figures, "killed_during_checks");
        if (pid) {
          await eventually(() => !isAlive(pid), "the run's processes to end");
          expect(run).toMatchObject({
            warnings: wasChecking ? [{ code: "checks_unfinished" }] : [],
            summary: { files: { added: 2, changed: 2 }, rows: { deleted: 1 } },
          });
        }
        await server.client.deleteRun(run.id);
      }
    }
    await expectWhole(server, await server.client.getRun("first"));
    await server.stop();
    report("kill -9", figures);
  },
  TIMEOUT,
);

test.skipIf(lacks(isLinux, "Linux"))(
  "a fetch that outlived the server is ended by the next one",
  async () => {
    const open = new Set();
    using silent = Bun.listen({
      hostname: "127.0.0.1",
      port: 0,
      socket: { open: (socket) => void open.add(socket), close: (socket) => void open.delete(socket), data() {} },
    });
    const settings = newSettings();
    const first = await startServer(settings);
    await first.start("true", { repository: { url: `http://127.0.0.1:${silent.port}/app.git` } });
    await eventually(() => open.size > 0);
    await first.stop("SIGKILL");
    await using second = await startServer(settings);
    await eventually(() => open.size === 0, "the fetch to end");
    await expectAtRest(second);
  },
  TIMEOUT,
);

test(
  "locks of a killed inspector, and an event log cut short or ending in zeros, cost nothing",
  async () => {
    const settings = newSettings();
    const first = await startServer(settings);
    const finished = await first.run("echo done");
    const script = "echo kept > kept; git add .; git commit -qm work; echo ready; sleep 600";
    const cut = await first.start(script, { id: "cut", repository: await first.bundle(makeRepository()) });
    await printed(first, cut, "ready");
    await first.stop("SIGKILL");
    for (const name of readdirSync(join(settings.WORKSPACE, "runs"))) {
      const folder = join(settings.WORKSPACE, "runs", name);
      const lines = readFileSync(join(folder, "events.jsonl"), "utf8").split("\n");
      writeFileSync(join(folder, "events.jsonl"), `${lines[0]}\n\0\0\0\0\n${lines[1].slice(0, 9)}`);
      if (readdirSync(folder).includes("work")) writeFileSync(join(folder, "work/inspection/git/HEAD.lock"), "");
    }
    await using second = await startServer(settings);
    await expectWhole(second, finished);
    const run = await second.client.getRun(cut.id);
    expect(run).toMatchObject({ error: { code: "interrupted" }, warnings: [], summary: { files: { added: 1 } } });
    await expectWhole(second, run);
  },
  TIMEOUT,
);
