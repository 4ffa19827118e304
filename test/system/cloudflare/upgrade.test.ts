// The first release's own Worker and server write the storage, and today's Worker takes over in the middle of a run.
import { expect, test } from "bun:test";
import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeDatabase } from "../../providers/support/hosts.ts";
import { hasReleasedCommit, releasedSource } from "../../support/released.ts";
import { eventually, lacks, projectRoot, scratch } from "../../support/scratch.ts";
import { sh, startController } from "./support/controller.ts";
import { dryRun, lacksWrangler, readConfiguration } from "./support/wrangler.ts";

const cannotRun = lacksWrangler || lacks(hasReleasedCommit(), "the first release's commit");
const ONE_SLOT = { TASUKU_GLOBAL_MAX_RUNNING: 1 };

/** What decides whether Cloudflare keeps a Worker's objects, bucket and secrets. */
function identity({ name, migrations, durable_objects, r2_buckets, containers }) {
  return { name, migrations, durable_objects, r2_buckets, classes: containers.map(({ class_name }) => class_name) };
}

async function startReleased() {
  const source = await releasedSource();
  expect(identity(readConfiguration())).toEqual(identity(readConfiguration(join(source, "deploy", "cloudflare"))));
  symlinkSync(join(projectRoot, "node_modules"), join(source, "node_modules"));
  // Its imports are relative, so there it wraps the released Worker.
  const wrapper = "test/system/cloudflare/support/worker.js";
  cpSync(join(projectRoot, wrapper), join(source, wrapper));
  const earlier = await dryRun({ main: join(source, wrapper), containers: [] });
  const worker = await startController(ONE_SLOT, { earlier });
  // An image rolls out after its Worker, so today's Worker meets the old server too.
  worker.platform.programs["tasuku-runtime"] = join(source, "runtime", "bin", "tasuku-runtime");
  return worker;
}

async function stored({ call, client }) {
  const { artifacts } = await client.getRun("passed");
  expect(artifacts.length).toBeGreaterThan(0);
  const parts = ["", "/events", "/diff", ...artifacts.map(({ name }) => `/artifacts/${name}`)];
  const replies = {};
  for (const path of ["failed", ...parts.map((part) => `passed${part}`)]) {
    const reply = await call(`/v1/runs/${path}`);
    expect(reply.status, path).toBe(200);
    replies[path] = Buffer.from(await reply.arrayBuffer()).toString("latin1");
  }
  return { replies, instance: (await client.health()).instance_id };
}

test.skipIf(cannotRun)("an upgrade keeps the first release's runs, blobs, slots and unfinished work", async () => {
  let worker = await startReleased();
  try {
    const bytes = makeDatabase();
    const blob = Bun.SHA256.hash(bytes, "hex");
    await worker.client.putBlob(blob, new Blob([bytes]));
    const passed = { id: "passed", ...sh("echo out; echo new > file"), database: { blob } };
    expect((await worker.run(passed)).state).toBe("completed");
    await worker.run({ id: "failed", ...sh("exit 1") });
    const gate = join(scratch(), "gate");
    const waits = `echo before; until [ -e '${gate}' ]; do sleep 0.1; done; echo after | tee late`;
    await worker.client.createRun({ id: "holder", ...sh(waits) });
    for await (const event of worker.client.events("holder")) if (event.type === "output") break;
    const before = await stored(worker);

    await worker.stopWorker();
    worker = await startController(ONE_SLOT, { state: worker.state, platform: worker.platform });
    const { client } = worker;
    expect(await stored(worker)).toEqual(before);
    expect(await client.createRun(passed)).toEqual(await client.getRun("passed"));
    const followUp = client.createRun({ ...sh("true"), from: { run: "passed" } });
    await expect(followUp).rejects.toMatchObject({ code: "run_not_continuable" });

    const next = { id: "next", ...sh("true"), database: { blob }, queue_seconds: 100, labels: { a: "b" } };
    expect((await client.createRun(next)).state).toBe("queued");
    const ids = async (filter) => (await client.listRuns({ ...filter, limit: 1 })).runs.map(({ id }) => id);
    expect(await ids({ state: "completed" })).toEqual(["passed"]);
    expect(await ids({ state: "running" })).toEqual(["holder"]);
    expect(await ids({ labels: { a: "b" } })).toEqual(["next"]);

    writeFileSync(gate, "");
    expect(await client.waitForRun("holder")).toMatchObject({
      state: "completed",
      stdout: { tail: "before\nafter\n" },
    });
    expect((await client.diff("holder")).files).toMatchObject([{ path: "late", status: "added" }]);
    expect(await client.waitForRun("next")).toMatchObject({ state: "completed" });

    for (const id of ["passed", "failed", "holder", "next"]) await client.deleteRun(id);
    await eventually(async () => (await worker.storedKeys()).length === 1);
    expect(await worker.storedKeys()).toEqual([`blobs/${blob}`]);
  } finally {
    await worker.stop();
  }
});
