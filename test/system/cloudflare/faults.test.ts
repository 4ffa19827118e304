import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { eventFrame } from "../../../runtime/protocol/http.ts";
import { newRun } from "../../../runtime/protocol/run.ts";
import { eventually } from "../../support/scratch.ts";
import { sh, startController } from "./support/controller.ts";
import { lacksWrangler } from "./support/wrangler.ts";

describe.skipIf(lacksWrangler)("the Worker under faults", () => {
  let worker;
  beforeAll(async () => {
    worker = await startController({ TASUKU_MAX_ARTIFACT_BYTES: "200000", TASUKU_GLOBAL_MAX_RUNNING: "20" });
  });
  afterAll(() => worker.stop());
  afterEach(() => {
    Object.assign(worker.platform, { tamper: undefined, failingStarts: 0 });
    return worker.expectIdle();
  });

  async function startWaiting(more = {}) {
    const script = "echo work > file; echo before; until [ -e go ]; do sleep 0.05; done; echo after";
    const { id } = await worker.client.createRun({ ...sh(`pwd >&2; ${script}`), ...more });
    const text = async (stream) => (await worker.client.output(id, stream)).text();
    await eventually(async () => (await text("stdout")) && (await text("stderr")));
    return { id, text, worktree: (await text("stderr")).trim(), container: worker.platform.containers.at(-1) };
  }

  test("a container that finds no capacity is tried again, and then reported", async () => {
    worker.platform.failingStarts = 1;
    expect((await worker.run(sh("true"))).state).toBe("completed");
    worker.platform.failingStarts = 5;
    expect((await worker.run(sh("true"))).error).toEqual({
      code: "container_unavailable",
      message: "The container did not start: No container instance is available.",
    });
  });

  test("a class admits no more runs than its max_instances, whatever room the other has", async () => {
    // The runs stay in preparation, which spares the test ten servers.
    worker.platform.failingStarts = Infinity;
    const replies = await Promise.all(Array.from({ length: 11 }, () => worker.call("/v1/runs", { json: sh("true") })));
    expect(replies.map(({ status }) => status).sort()).toEqual([...Array(10).fill(202), 429]);
    const runs = await Promise.all(replies.filter(({ ok }) => ok).map((reply) => reply.json()));
    await Promise.all(runs.map(({ id }) => worker.client.deleteRun(id)));
  });

  test("a container that dies interrupts its run, which keeps its output and is not started again", async () => {
    const { id, container } = await startWaiting();
    await container.machine.destroy();
    expect(await worker.client.waitForRun(id)).toMatchObject({
      state: "failed",
      error: { code: "interrupted" },
      stdout: { tail: "before\n" },
    });
    expect(worker.platform.containers.at(-1)).toBe(container);
  });

  test("a run goes on through a restart of its object, with no output lost or repeated", async () => {
    const { id, text, worktree, container } = await startWaiting();
    await worker.restartObject(container);
    await Bun.write(`${worktree}/go`, "");
    expect((await worker.client.waitForRun(id)).state).toBe("completed");
    expect(await text("stdout")).toBe("before\nafter\n");
    expect(container.timeoutsSet).toBe(2);
  });

  test("a restart loses a run's secrets, so such a run is interrupted, and keeps its work", async () => {
    const { id, container } = await startWaiting({ secrets: { KEY: "an-invented-key" } });
    await worker.restartObject(container);
    expect(await worker.client.waitForRun(id)).toMatchObject({ state: "failed", error: { code: "interrupted" } });
    expect(await (await worker.client.artifact(id, "files.diff")).text()).toContain("+work");
  });

  test("artifacts past the limit are left out with a warning", async () => {
    const run = await worker.run({ ...sh("head -c 300000 /dev/zero > large; echo a > small"), outputs: ["*"] });
    expect(run.warnings).toMatchObject([
      { code: "artifact_too_large", message: expect.stringContaining("outputs/large") },
    ]);
    expect(run.artifacts.map(({ name }) => name).filter((name) => name.startsWith("outputs/"))).toEqual([
      "outputs/small",
    ]);
  });

  const listed = { name: "files.diff", bytes: 4, sha256: Bun.SHA256.hash("true", "hex") };
  const end = (id, fields) => ({ type: "end", run: { ...newRun(id), state: "completed", ...fields } });
  const output = (offset, text) => ({ type: "output", stream: "stdout", offset, text });

  test("an artifact keeps an odd name, and one that the first release's image withheld is refused as that", async () => {
    const [id, name] = ["odd", "outputs/50% of ä?.txt"];
    const warnings = [{ code: "secret_in_artifacts", message: "Withheld, because they hold a secret: files.diff." }];
    worker.platform.tamper = (request, next) => {
      if (decodeURIComponent(request.url).endsWith(`/artifacts/${name}`)) return new Response("true");
      const last = end(id, { artifacts: [{ ...listed, name }], warnings });
      return request.url.endsWith("/events") ? new Response(eventFrame(1, last)) : next();
    };
    await worker.run({ id, ...sh("true") });
    expect(await (await worker.client.artifact(id, name)).text()).toBe("true");
    await expect(worker.client.artifact(id, "files.diff")).rejects.toMatchObject({ code: "artifact_withheld" });
    await worker.client.deleteRun(id);
  });

  test("withheld artifacts are known by the run's field, whatever its warning says, also after a restart", async () => {
    const [id, name] = ["withheld", "outputs/a, b: c."];
    const warnings = [{ code: "secret_in_artifacts", message: "Withheld, because they hold a secret: files.diff." }];
    worker.platform.tamper = (request, next) => {
      const last = end(id, { withheld_artifacts: [name], warnings });
      return request.url.endsWith("/events") ? new Response(eventFrame(1, last)) : next();
    };
    await worker.run({ id, ...sh("true") });
    await worker.restartObject(worker.platform.containers.at(-1));
    expect((await worker.client.getRun(id)).withheld_artifacts).toEqual([name]);
    await expect(worker.client.artifact(id, name)).rejects.toMatchObject({ status: 403, code: "artifact_withheld" });
    await expect(worker.client.artifact(id, "files.diff")).rejects.toMatchObject({ code: "artifact_not_found" });
    await worker.client.deleteRun(id);
  });

  test.each([
    ["is not as listed", (id) => [end(id, { artifacts: [listed] })], "fake"],
    ["is not as listed", (id) => [end(id, { artifacts: [listed] })], "true, and much more"],
    ["unsafe name", (id) => [end(id, { artifacts: [{ ...listed, name: "../other/files.diff" }] })], "true"],
    ["not this run's end", () => [end("another")], ""],
    ["not this run's end", (id) => [end(id, { state: "running" })], ""],
    ["too large", (id) => [end(id, { warnings: [{ code: "a", message: "a".repeat(2e6) }] })], ""],
    ["one message is larger", () => [{ type: "agent", kind: "message", text: "a".repeat(9e6) }], ""],
    ["past max_output_bytes", () => [output(0, "a".repeat(101))], ""],
    ["a gap or a repeat", () => [output(0, "a"), output(0, "a")], ""],
    ["not valid", () => [{ type: "output", stream: "../stdout" }], ""],
  ])("a container's lie fails the run: %s", async (expected, events, artifact) => {
    const id = crypto.randomUUID();
    worker.platform.tamper = (request, next) => {
      if (request.url.includes("/artifacts/")) return new Response(artifact);
      if (!request.url.endsWith("/events")) return next();
      return new Response(
        events(id)
          .map((event, index) => eventFrame(index + 1, event))
          .join(""),
      );
    };
    expect(await worker.run({ id, ...sh("true"), max_output_bytes: 100 })).toMatchObject({
      state: "failed",
      error: { code: "invalid_reply", message: expect.stringContaining(expected) },
      artifacts: [],
    });
    expect((await worker.storedKeys()).filter((key) => key.endsWith(listed.sha256))).toEqual([]);
  });
});
