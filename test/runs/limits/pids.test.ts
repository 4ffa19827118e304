// The reserve of pids. test/system/image/pids.check.ts tests it in the real container too.
import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { findPidLimit } from "../../../runtime/process/pid-limit.ts";
import { parallelismVariables } from "../../../runtime/runs/limits/parallelism.ts";
import { eventually, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { canLimitPids, pidLimit } from "../../system/faults/server/machine.ts";

describe("the limit", () => {
  test.each([
    ["0::/\n", ".", true],
    ["0::/system.slice/a.service\n", "system.slice/a.service", false],
    ["8:pids:/docker/abc\n0::/\n", "pids", true],
    ["8:pids:/a\n0::/\n", "pids/a", false],
  ])("of %j is found in %s", (membership, folder, isContainer) => {
    const mount = scratch();
    writeFiles(join(mount, folder), { "pids.max": "512\n", "pids.current": "12\n", "pids.events": "max 3\n" });
    const limit = findPidLimit(membership, mount);
    expect([limit.max, limit.free(), limit.refusals(), limit.isContainer]).toEqual([512, 500, 3, isContainer]);
  });

  test.each([["0::/\n"], ["0::/gone\n"], [""]])("of %j is none where the cgroup sets none", (membership) => {
    expect(findPidLimit(membership, writeFiles(scratch(), { "pids.max": "max\n" }))).toBeUndefined();
  });
});

test.each([
  [512, 4, 64, "4"],
  [512, 4, 2, "2"],
  [512, 1, 64, "17"],
  [64, 4, 64, "1"],
  [undefined, 4, 64, undefined],
])("%p pids, %i runs and %i cores give %p jobs", (limit, runs, cores, jobs) => {
  const { GOMAXPROCS, CARGO_BUILD_JOBS } = parallelismVariables(limit, runs, cores);
  expect([GOMAXPROCS, CARGO_BUILD_JOBS]).toEqual([jobs, jobs]);
});

describe.skipIf(lacks(canLimitPids() && Bun.which("perl"), "Perl, and the right to make a cgroup"))(
  "under a limit",
  () => {
    const MAX = 160;
    const holding = (count) => `perl -e 'for (1 .. ${count}) { $child = fork // redo; sleep 600, exit unless $child }
    $| = 1; print "holding"; select undef, undef, undef, 0.05 until -e $ENV{GO_ON}'`;

    async function startLimited() {
      const stack = new AsyncDisposableStack();
      const limit = stack.use(pidLimit(MAX));
      const server = stack.use(await startServer({ ISOLATION: "off" }, { prefix: limit.prefix, env: limit.env }));
      const env = { GO_ON: join(scratch(), "go-on") };
      const hold = async (count, after = "") => {
        const run = await server.start(`echo work > kept.txt; ${holding(count)}; ${after}`, { env });
        await eventually(async () => (await server.client.getRun(run.id)).stdout.tail);
        return () => {
          writeFileSync(env.GO_ON, "");
          return server.client.waitForRun(run.id);
        };
      };
      return { ...server, env, hold, limit, [Symbol.asyncDispose]: () => stack.disposeAsync() };
    }

    test("the largest run is stopped and finalized, and only that one", async () => {
      await using server = await startLimited();
      const finishNeighbour = await server.hold(20);
      // Twice, since the second gets the launcher of the first.
      for (const _ of [1, 2]) {
        const run = await server.run(`echo work > kept.txt; ${holding(1000)}`, { env: server.env });
        expect(run).toMatchObject({ state: "failed", error: { code: "too_many_processes" }, warnings: [] });
        expect(run.error.message).toContain(`limit of ${MAX} processes`);
        expect(run.summary.files.added).toBe(1);
      }
      expect(await finishNeighbour()).toMatchObject({ state: "completed", warnings: [] });
    });

    test("no run pays for what is not a run, and one that then fails is told of the limit", async () => {
      await using server = await startLimited();
      const [finishGood, finishBad] = [await server.hold(2), await server.hold(2, "exit 1")];
      const fill = `for (1 .. ${2 * MAX}) { $child = fork // last; sleep 2, exit unless $child } 1 while wait > 0`;
      await Bun.spawn([...server.limit.prefix, "perl", "-e", fill]).exited;
      expect(server.limit.refusals()).toBeGreaterThan(0);
      expect(await finishGood()).toMatchObject({ state: "completed", warnings: [] });
      expect(await finishBad()).toMatchObject({
        exit_code: 1,
        error: null,
        warnings: [{ code: "process_limit_reached" }],
      });
    });
  },
);
