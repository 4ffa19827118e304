import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { outputBytes } from "../../../runtime/protocol/client.ts";
import { cleanEnv, exec, makeRepository, tasukuRuntime } from "../../support/programs.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { CONTROLLER_TOKEN, sh, startController } from "./support/controller.ts";
import { lacksWrangler } from "./support/wrangler.ts";

const sha256 = (bytes) => Bun.SHA256.hash(bytes, "hex");
const codeOf = async (reply) => `${(await reply).status} ${(await (await reply).json()).code}`;

describe.skipIf(lacksWrangler)("the Worker's protocol", () => {
  let worker;
  beforeAll(async () => {
    worker = await startController({ TASUKU_GLOBAL_MAX_RUNNING: "2", TASUKU_MAX_BLOB_BYTES: "4000000" });
  });
  afterAll(() => worker.stop());
  afterEach(() => worker.expectIdle());

  test("needs its token on every route but health, and describes the same routes as the server", async () => {
    const document = await (await worker.call("/openapi.json")).json();
    const server = await startServer({ ISOLATION: "off" });
    const served = await fetch(`${server.url}/openapi.json`, { headers: { authorization: `Bearer ${server.token}` } });
    expect(document).toEqual(await served.json());
    await server.stop();
    for (const [path, methods] of Object.entries(document.paths)) {
      for (const method of Object.keys(methods)) {
        const status = async (headers) => (await fetch(worker.url + path, { method, headers })).status;
        expect([path, await status({}), await status({ authorization: "Bearer wrong" })]).toEqual([
          path,
          path === "/healthz" ? 200 : 401,
          401,
        ]);
      }
    }
  });

  test("refuses what is wrong with a request, and starts nothing", async () => {
    const post = (json, headers) => codeOf(worker.call("/v1/runs", { json, headers }));
    const command = ["true"];
    expect(await codeOf(worker.call("/v1/runs", { method: "POST", body: "{" }))).toBe("400 invalid_json");
    expect(await post({ command, stdin: "x".repeat(1024 * 1024) })).toBe("413 too_large");
    expect(await post({ command, database: { blob: "0".repeat(64) } })).toBe("422 unknown_blob");
    expect(await post({ command }, { "tasuku-instance-id": "another" })).toEndWith("instance_changed");
    expect(await post({ command }, { "tasuku-instance-class": "huge" })).toBe("422 invalid_request");
    for (const wrong of [
      { other: 1 },
      { timeout_seconds: 30_000 },
      { setup_egress: { tier: "open" } },
      { egress: { tier: "none", forwards: [{ env: "A", host: "db.example.test", port: 5432 }] } },
      { credential_mode: "INLINE", secrets: { A: "value" } },
      { repository: { url: "http://git.example.test/a", token: "value" } },
      { repository: { url: "https://git.example.test:8443/a" } },
      { secrets: { A: "two\nlines" }, secret_hosts: { A: ["example.test"] } },
    ]) {
      expect(await post({ command, ...wrong })).toBe("422 invalid_request");
    }
    expect(await codeOf(worker.call("/v1/runs/none/diff"))).toBe("404 run_not_found");
    expect(await codeOf(worker.call("/v1/runs", { method: "PUT" }))).toBe("405 method_not_allowed");
    expect(await codeOf(worker.call("/v1/other"))).toBe("404 not_found");
    expect(worker.platform.containers).toEqual([]);
  });

  test("stores a blob whole or in parts of any size and order, and only with the right digest", async () => {
    const put = async (digest, body, range) => {
      const headers = range ? { "content-range": `bytes ${range}` } : {};
      const reply = await worker.call(`/v1/blobs/${digest}`, { method: "PUT", body, headers });
      return reply.ok ? reply.status : codeOf(reply);
    };
    const [large, empty, other] = [randomBytes(3_000_000), Buffer.alloc(0), sha256("other")];
    expect([await put(sha256(large), large), await put(sha256(large), large)]).toEqual([201, 200]);
    expect(await put(sha256(empty), empty)).toBe(201);
    expect(await put(sha256("stream"), new Blob(["stream"]).stream().pipeThrough(new TransformStream()))).toBe(201);
    const digest = sha256("0123456789");
    expect(await put(digest, "789", "7-9/10")).toBe(202);
    expect(await put(digest, "0123", "0-3/10")).toBe(202);
    expect(await put(digest, "45", "4-6/10")).toBe("400 invalid_range");
    expect(await put(digest, "456", "4-6/11")).toBe("409 range_conflict");
    expect(await worker.client.hasBlob(digest)).toBe(false);
    expect(await put(digest, "234567", "2-7/10")).toBe(201);
    expect(await worker.client.hasBlob(digest)).toBe(true);

    expect(await put(other, large)).toBe("422 digest_mismatch");
    expect([await put(other, "oth", "0-2/5"), await put(other, "ER", "3-4/5")]).toEqual([202, "422 digest_mismatch"]);
    expect(await put(other, "x", "0-0/4000001")).toBe("413 too_large");
    expect((await worker.storedKeys()).filter((key) => key.includes(other) || key.startsWith("uploads/"))).toEqual([]);
  });

  test("serves events, output and the diff while a run lives, and those and its artifacts after", async () => {
    const { client } = worker;
    const script = "echo new > 'new.txt'; printf '\\377ok'; seq 400000 >&2; sleep 100";
    const { id } = await client.createRun({ ...sh(script), outputs: ["*.txt"] });
    const numbers = `${Array.from({ length: 400_000 }, (_, index) => index + 1).join("\n")}\n`;
    const live = Array.fromAsync(client.events(id));
    const followed = client.output(id, "stderr", { follow: true }).then((reply) => reply.text());
    await eventually(async () => (await client.getRun(id)).stderr.bytes === numbers.length);
    expect(await client.diff(id)).toMatchObject({ id, live: true, state: "running", files: [{ path: "new.txt" }] });
    await expect(client.artifact(id, "files.diff")).rejects.toMatchObject({ code: "artifact_not_found" });

    const run = await client.cancelRun(id);
    expect(run.state, run.error?.message).toBe("cancelled");
    expect(worker.platform.living()).toEqual([]);
    expect(await client.cancelRun(id)).toEqual(run);
    const events = await live;
    expect(await Array.fromAsync(client.events(id))).toEqual(events);
    expect(await Array.fromAsync(client.events(id, { after: 3 }))).toEqual(events.slice(3));
    expect(await Array.fromAsync(client.events(id, { after: events.length }))).toEqual([]);
    expect(events.flatMap(({ state }) => state ?? [])).toEqual(["preparing", "running", "cancelled"]);
    expect(events.at(-1).run).toEqual(run);
    const stdout = Buffer.concat(events.filter(({ stream }) => stream === "stdout").map(outputBytes));
    expect([stdout, await (await client.output(id, "stdout")).bytes()]).toEqual(
      Array(2).fill(Buffer.from("\xffok", "latin1")),
    );
    expect(sha256(await followed)).toBe(sha256(numbers));
    expect(sha256(await (await client.output(id, "stderr", { offset: 1234567 })).text())).toBe(
      sha256(numbers.slice(1234567)),
    );
    expect(await (await client.output(id, "stderr", { offset: 1e9 })).text()).toBe("");
    expect(await client.diff(id)).toMatchObject({ live: false, state: "cancelled", files: [{ path: "new.txt" }] });
    expect(await (await client.artifact(id, "outputs/new.txt")).text()).toBe("new\n");

    await client.deleteRun(id);
    await client.deleteRun(id);
    await expect(client.getRun(id)).rejects.toMatchObject({ code: "run_not_found" });
    expect((await worker.storedKeys()).filter((key) => key.startsWith("runs/"))).toEqual([]);
  });

  test("gives each run a new container of its class, and one id one run", async () => {
    const before = worker.platform.containers.length;
    const submit = (json, headers) => worker.call("/v1/runs", { json, headers });
    const request = (value) => ({ id: "once", command: ["true"], secrets: { A: value } });
    const replies = await Promise.all(["first", "second", "third"].map((value) => submit(request(value))));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 202]);
    expect(await codeOf(submit({ id: "once", command: ["false"] }))).toBe("409 id_conflict");
    expect((await worker.client.waitForRun("once")).warnings).toMatchObject([{ code: "secret_without_hosts" }]);
    const waited = await worker.call("/v1/runs?wait=true", {
      json: { id: "small", ...sh("echo 0123456789"), max_output_bytes: 4 },
      headers: { "tasuku-instance-class": "basic" },
    });
    expect([waited.status, (await waited.json()).stdout]).toEqual([
      200,
      { bytes: 11, truncated: true, tail: "0123456789\n" },
    ]);

    const [first, second, ...more] = worker.platform.containers.slice(before);
    expect([first.options.className, second.options.className, more]).toEqual(["StandardRun", "BasicRun", []]);
    expect(first.options.env.TASUKU_RUNTIME_TOKEN).not.toBe(second.options.env.TASUKU_RUNTIME_TOKEN);
    const page = await worker.client.listRuns({ limit: 1 });
    const next = await worker.client.listRuns({ limit: 1, cursor: page.next_cursor });
    expect([page.runs[0].id, next.runs[0].id]).toEqual(["small", "once"]);
    expect((await worker.client.listRuns()).next_cursor).toBeNull();
    expect(await (await worker.call("/metrics")).text()).toContain('tasuku_runs_total{state="completed"} 2\n');
  });

  test("admits TASUKU_GLOBAL_MAX_RUNNING runs across both classes, and a delete frees a slot", async () => {
    const submit = (index) =>
      worker.call("/v1/runs", {
        json: sh("sleep 100"),
        headers: { "tasuku-instance-class": ["basic", "standard"][index % 2] },
      });
    const replies = await Promise.all([0, 1, 2, 3, 4].map(submit));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 202, 429, 429, 429]);
    expect(replies.find(({ status }) => status === 429).headers.get("retry-after")).toBe("2");
    expect((await worker.client.health()).runs).toEqual({ active: 2, max: 2, available: 0 });
    const [first, second] = await Promise.all(replies.filter(({ ok }) => ok).map((reply) => reply.json()));
    await worker.client.deleteRun(first.id);
    expect((await worker.client.health()).runs.available).toBe(1);
    expect((await worker.client.cancelRun(second.id)).state).toBe("cancelled");
  });

  test("tasuku-runtime run works against it as against a server", async () => {
    const out = scratch("out");
    const flags = ["--url", worker.url, "--repo", makeRepository(), "--out", out];
    const result = await exec(
      [tasukuRuntime, "run", ...flags, "--", ...sh("cat README.md | tee copy; exit 4").command],
      {
        env: cleanEnv({ TASUKU_RUNTIME_TOKEN: CONTROLLER_TOKEN }),
      },
    );
    expect(result).toMatchObject({ code: 4, stdout: "hello\n" });
    expect(await Bun.file(`${out}/files.diff`).text()).toContain("+++ b/copy");
  });

  test("a timeout ends a run, also while its container is still starting", async () => {
    expect((await worker.run({ ...sh("sleep 100"), timeout_seconds: 0.01 })).state).toBe("timed_out");
    expect((await worker.run({ ...sh("sleep 100"), timeout_seconds: 2 })).state).toBe("timed_out");
  });
});

test.skipIf(lacksWrangler)("retention removes finished runs, unused blobs and abandoned parts", async () => {
  const worker = await startController({ TASUKU_RETENTION_MINUTES: "0.02" });
  try {
    const { id } = await worker.client.createRun(sh("echo started; sleep 100"));
    await worker.client.putBlob(sha256("unused"), new Blob(["unused"]));
    await worker.call(`/v1/blobs/${sha256("ab")}`, {
      method: "PUT",
      body: "a",
      headers: { "content-range": "bytes 0-0/2" },
    });
    await eventually(async () => (await worker.storedKeys()).length === 0);
    await eventually(async () => (await worker.client.getRun(id)).state === "running");
    expect((await worker.client.cancelRun(id)).artifacts).not.toEqual([]);
    await eventually(
      async () => (await worker.client.listRuns()).runs.length + (await worker.storedKeys()).length === 0,
    );
  } finally {
    await worker.stop();
  }
});
