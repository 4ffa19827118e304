// The Worker's queue and filters across restarts. test/providers/operating.test.ts has the rest.
import { expect, test } from "bun:test";
import { sh, startController } from "./support/controller.ts";
import { lacksWrangler } from "./support/wrangler.ts";

test.skipIf(lacksWrangler)("the first release's runs keep their slot, and are found by state", async () => {
  const worker = await startController({ TASUKU_GLOBAL_MAX_RUNNING: 1 });
  const { client } = worker;
  try {
    for (const [id, status] of Object.entries({ passed: 0, failed: 1 }))
      await worker.run({ id, ...sh(`exit ${status}`) });
    await client.createRun({ id: "holder", ...sh("echo started; sleep 100") });
    for await (const event of client.events("holder")) if (event.type === "output") break;
    expect(await (await worker.call("/__test/first-release")).text()).toContain("Restarted by the test");

    const next = await client.createRun({ id: "next", ...sh("true"), queue_seconds: 100, labels: { a: "b" } });
    expect(next.state).toBe("queued");
    const ids = async (filter) => (await client.listRuns({ ...filter, limit: 1 })).runs.map(({ id }) => id);
    expect(await ids({ state: "completed" })).toEqual(["passed"]);
    expect(await ids({ state: "running" })).toEqual(["holder"]);
    expect(await ids({ labels: { a: "b" } })).toEqual(["next"]);

    await client.deleteRun("holder");
    expect((await client.waitForRun("next")).state).toBe("completed");
    await worker.expectIdle();
  } finally {
    await worker.stop();
  }
});
