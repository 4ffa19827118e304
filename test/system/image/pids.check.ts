// The compose file's pid limit: enough for four runs, and not the server's end when one run wants more.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { profileContents } from "../../../deploy/image/profiles.ts";
import { reservedPids } from "../../../runtime/process/pid-reserve.ts";
import { eventually, projectRoot } from "../../support/scratch.ts";
import { engine, image, outcome, startService, succeeded } from "./container.ts";
import { PROGRAMS, programsOf } from "./programs.ts";

const AGENTS = [0, 1, 2, 3].map((index) => (index % 2 && image.withClaudeCode ? "claude" : "codex"));

/** Codex ends a command's process group as soon as it exits, so this waits until the build has left that group. */
const START_BUILD = "setsid -f sh -e build.sh > build.log 2>&1; until [ -e started ]; do sleep 0.1; done";

/**
 * Starts the model stand-in inside the container. It answers no agent until all have asked, has each start build.sh,
 * and keeps them all waiting until every build has ended, however long that takes on this machine.
 */
async function startModel(server) {
  const script = `${readFileSync(join(projectRoot, "test/support/model-api.ts"), "utf8")}
    const names = ${JSON.stringify(AGENTS)};
    const asked = new Set();
    const built = () => [...new Bun.Glob("*/work/worktree/built").scanSync("/workspace/runs")].length;
    let allBuilt = false;
    const apis = names.map((name, index) => {
      const onRequest = async (stepsDone) => {
        asked.add(index);
        while (asked.size < names.length || (stepsDone && !(allBuilt ||= built() === names.length))) await Bun.sleep(200);
      };
      return startModelApi({ steps: [${JSON.stringify(START_BUILD)}], onRequest }).runFields(name);
    });
    await Bun.write("/tmp/requests.json", JSON.stringify(apis));`;
  await engine.call(["exec", "--interactive", server.id, "sh", "-c", "cat > /tmp/model.ts"], { stdin: script });
  await engine.call(["exec", "--detach", server.id, "bun", "/tmp/model.ts"]);
  return JSON.parse(await eventually(() => server.exec("cat /tmp/requests.json || true")));
}

test("four agents at once, each building, stay clear of the reserve", async () => {
  const change = (service) => ({
    ...service,
    environment: { ...service.environment, TASUKU_RUNTIME_EGRESS_PRIVATE: "127.0.0.1/32" },
  });
  await using server = await startService({ change });
  const tools = programsOf(profileContents(image.profile, image.withClaudeCode));
  const builds = tools.filter((tool) => ["npm", "pnpm", "c++", "go", "cargo"].includes(tool));
  const inParallel = builds.map((tool) => `(mkdir ${tool}; cd ${tool}; ${PROGRAMS[tool]}\n) > ${tool}.out &\n`);
  const requests = await startModel(server);
  const setup = [["sh", "-c", 'printf %s "$0" > build.sh', `touch started\n${inParallel.join("")}wait; touch built`]];
  const runs = await Promise.all(requests.map((request) => server.run({ ...request, setup, outputs: ["*.out"] })));

  for (const run of runs) {
    expect(outcome(run)).toEqual(succeeded);
    for (const tool of builds) {
      expect((await (await server.client.artifact(run.id, `outputs/${tool}.out`)).text()).trim()).toBe("42");
    }
  }
  expect(await server.pids("events")).toBe(0);
  const peak = await server.pids("peak").catch(() => undefined);
  if (peak === undefined) return console.log("This kernel does not record the peak of pids");
  console.log(`At most ${peak} pids were in use`);
  expect(peak).toBeLessThan(512 - reservedPids(512));
});

/** Starts no process while it waits, so that it does not depend on the moment at which the pids run out. */
const NEIGHBOUR = `exec perl -e '$| = 1; print "waiting"; select undef, undef, undef, 0.05 until -e "go-on"'`;

// Each hog wants twice the limit and ends after a minute, so it is bounded even if the limit fails.
test.each([
  ["idle processes", `perl -e 'for (1 .. 1024) { $child = fork // next; last unless $child } sleep 60'`],
  ["busy processes", `perl -e '$end = time + 60; while (time < $end) { $forks++ if $forks < 10 && defined fork }'`],
  ["threads", "perl -Mthreads -e 'threads->create(sub { sleep 60 }) for 1 .. 1024; sleep 60'"],
])("a run that keeps starting %s is stopped, with its work kept, and its neighbour finishes", async (_, hog) => {
  await using server = await startService();
  expect(await server.pids("max")).toBe(512);
  const neighbour = await server.start(NEIGHBOUR);
  await server.printed(neighbour);

  const run = await server.run(`echo work > kept.txt; exec ${hog}`);
  expect(run).toMatchObject({ state: "failed", error: { code: "too_many_processes" } });
  expect(run.summary.files.added).toBe(1);

  await server.exec("cd /workspace/runs/*/work/worktree && touch go-on");
  expect(outcome(await server.client.waitForRun(neighbour.id))).toEqual(succeeded);
  expect((await server.client.health()).instance_id).toBe(server.health.instance_id);
  expect(await server.pids("current")).toBeLessThan(64);
});

test("the server lives through a time without any pid, and then serves again", async () => {
  await using server = await startService();
  // Not a run, so the server can do nothing about it. It lasts beyond the ten seconds after which Bun collects garbage.
  const hog = `perl -e '$end = time + 25; while (time < $end && $started < 1024) {
    $child = fork; sleep $end - time, exit if defined $child && !$child;
    $child ? $started++ : select undef, undef, undef, 0.01 }
    1 while wait > 0'`;
  expect(await server.pids("max")).toBe(512);
  await server.exec(hog);
  expect(await server.pids("events")).toBeGreaterThan(0);
  expect(outcome(await server.run("echo work > kept.txt"))).toEqual(succeeded);
  expect((await server.client.health()).instance_id).toBe(server.health.instance_id);
});
