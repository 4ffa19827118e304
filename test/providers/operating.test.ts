// The conformance suite's part for labels, the queue and a running run's files, on all three providers.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { withSandbox } from "../../runtime/providers/index.ts";
import { lacksWrangler } from "../system/cloudflare/support/wrangler.ts";
import { startCloudflare, startDaytonaHost, startExternal } from "./support/hosts.ts";

// Each has one slot, as a Daytona sandbox always does.
const HOSTS = [
  ["EXTERNAL_RUNTIME", () => startExternal({ MAX_RUNS: 1, MAX_QUEUED: 3 }), false],
  ["DAYTONA", startDaytonaHost, false],
  [
    "CLOUDFLARE_CONTAINER",
    () => startCloudflare({ TASUKU_GLOBAL_MAX_RUNNING: 1, TASUKU_MAX_QUEUED: 3 }),
    lacksWrangler,
  ],
];
const SECRET = "invented-secret-0123456789";
const TRUE = { command: ["true"] };

async function startHolding(client, script = "true", more = {}) {
  const { id } = await client.createRun({ command: ["sh", "-c", `${script}; echo started; sleep 100`], ...more });
  for await (const event of client.events(id)) if (event.type === "output") break;
  return id;
}

const statesOf = async (client, id) =>
  (await Array.fromAsync(client.events(id))).flatMap((event) => (event.type === "state" ? [event.state] : []));

for (const [provider, start, skipped] of HOSTS) {
  describe.skipIf(skipped)(provider, () => {
    let host;
    /** The lease's latest call to its runs, from which `call` takes the address and the credentials. */
    let latest;
    const sandbox = (use, run = {}) => {
      const fetch = (url, init) => {
        if (url.includes("/v1/runs")) latest = { base: url.split("/v1/runs")[0], headers: init.headers };
        return host.front.fetch(url, init);
      };
      const retry = { firstDelayMs: 5, attempts: provider === "DAYTONA" ? 2 : 1 };
      return withSandbox(host.profile, { run, secrets: { organization: host.secrets }, fetch, retry }, use);
    };
    /** A request as curl or the first release's client sends it. */
    const call = (path) => {
      const { "tasuku-features": _, ...headers } = latest.headers;
      return host.front.fetch(latest.base + path, { headers });
    };

    beforeAll(async () => {
      host = await start();
    });
    afterAll(() => host.stop());
    afterEach(async () => {
      expect(await host.held()).toBe(0);
    });

    test("queues runs first-come, and finds them by state and label", async () => {
      await sandbox(async ({ client }) => {
        const ids = async (filter) => (await client.listRuns(filter)).runs.map(({ id }) => id);
        const holder = await startHolding(client, "true", { labels: { bot: "review" } });
        const queue = (id, more) => client.createRun({ ...TRUE, id, queue_seconds: 100, ...more });

        await queue("expires", { queue_seconds: 0.2 });
        const expired = await client.waitForRun("expires");
        expect(expired).toMatchObject({
          state: "failed",
          exit_code: null,
          error: { code: "at_capacity" },
          queued_ms: 200,
        });
        expect(await statesOf(client, "expires")).toEqual(["queued", "failed"]);

        const labels = { bot: "review", "pr/title": "a=b, ü & c" };
        expect(await queue("first", { labels })).toMatchObject({
          state: "queued",
          labels,
          queued_until: expect.any(String),
        });
        await queue("cancelled");
        await queue("deleted");
        expect((await client.health()).queue.waiting).toBe(3);
        if (provider !== "DAYTONA") await expect(queue("fourth")).rejects.toMatchObject({ status: 429 });
        expect(await queue("first", { labels })).toMatchObject({ state: "queued" });
        await expect(queue("first")).rejects.toMatchObject({ code: "id_conflict" });
        await expect(client.file("first", "a")).rejects.toMatchObject({ code: "run_not_running" });
        expect(await client.cancelRun("cancelled")).toMatchObject({ state: "cancelled", exit_code: null });
        await client.deleteRun("deleted");
        await queue("second", { labels: { bot: "implement" } });
        expect(await client.health()).toMatchObject({ runs: { active: 1, available: 0 }, queue: { waiting: 2 } });

        expect(await ids({ state: "queued" })).toEqual(["second", "first"]);
        expect(await ids({ state: ["running", "failed"] })).toEqual(["expires", holder]);
        expect(await ids({ labels })).toEqual(["first"]);
        expect(await ids({ labels: { bot: "review" }, state: "running" })).toEqual([holder]);
        expect(await ids({ labels: { bot: "rev" } })).toEqual([]);
        const page = await client.listRuns({ labels: { bot: "review" }, limit: 1 });
        expect(page.runs.map(({ id }) => id)).toEqual(["first"]);
        expect(await ids({ labels: { bot: "review" }, cursor: page.next_cursor })).toEqual([holder]);

        for (const query of [
          "state=done",
          "state=",
          "state=queued,running",
          "label=bot",
          "label==a",
          "status=failed",
        ]) {
          expect((await call(`/v1/runs?${query}`)).status, query).toBe(422);
        }

        // The first release's client would refuse any reply with the state `queued` in it.
        const waiting = { id: "second", state: "preparing", queued_until: expect.any(String) };
        expect((await (await call("/v1/runs")).json()).runs[0]).toMatchObject(waiting);
        expect(await (await call("/v1/runs/second")).json()).toMatchObject(waiting);
        expect(await (await call("/v1/runs/second/diff")).text()).not.toContain('"queued"');
        expect((await (await call("/v1/runs?state=queued")).json()).runs[0].state).toBe("queued");
        expect((await (await call("/metrics")).text()).split("\n")).toContainValues([
          "tasuku_runs_queued 2",
          'tasuku_run_failures_total{cause="infrastructure",code="disk_full"} 0',
          'tasuku_run_failures_total{cause="infrastructure",code="at_capacity"} 1',
        ]);

        await client.cancelRun(holder);
        const [first, second] = [await client.waitForRun("first"), await client.waitForRun("second")];
        expect([first, second]).toMatchObject([{ state: "completed", labels }, { state: "completed" }]);
        expect(first).not.toHaveProperty("queued_until");
        const leftQueue = ({ created_at, queued_ms }) => Date.parse(created_at) + queued_ms;
        expect(leftQueue(second)).toBeGreaterThanOrEqual(Date.parse(first.finished_at));
        expect(await statesOf(client, "first")).toEqual(["queued", "preparing", "running", "completed"]);
        const events = await (await call("/v1/runs/first/events")).text();
        expect(events).not.toContain('"queued"');
        expect(events.match(/^id: \d+/gm)).toEqual(["id: 1", "id: 2", "id: 3", "id: 4", "id: 5"]);
        expect(await ids({ state: "completed", labels })).toEqual(["first"]);
      });
    });

    test("a lease waits in a full host's queue, or is refused where there is none", async () => {
      const waiting = { queue_seconds: 100 };
      if (provider === "DAYTONA") {
        const refusal = { status: 422, errors: [{ path: "/queue_seconds" }] };
        return await expect(sandbox(() => {}, waiting)).rejects.toMatchObject(refusal);
      }
      await sandbox(async ({ client }) => {
        await startHolding(client);
        await expect(sandbox(() => {})).rejects.toMatchObject({ code: "at_capacity" });
        const run = await sandbox((lease) => lease.client.createRun({ ...TRUE, ...waiting }), waiting);
        expect(run.state).toBe("queued");
        expect((await client.health()).queue.waiting).toBe(0);
      });
    });

    test("reads a running run's file, masked, bounded and through no link", async () => {
      const script = `mkdir -p "a b/ü"; printf '\\377\\0key=%s' "$KEY" > "a b/ü/c?%.bin"; : > empty; ln -s empty link; ln -s "a b" via
        mkfifo pipe; head -c 8388608 /dev/zero > largest; head -c 8388609 /dev/zero > large`;
      await sandbox(async ({ client }) => {
        const id = await startHolding(client, script, { secrets: { KEY: SECRET } });
        const reply = await client.file(id, "a b/ü/c?%.bin");
        expect(reply.headers.get("content-type")).toBe("application/octet-stream");
        expect(Buffer.from(await reply.bytes()).toString("latin1")).toBe("\xff\0key=***");
        expect(await (await client.file(id, "empty")).text()).toBe("");
        expect((await (await client.file(id, "largest")).bytes()).length).toBe(8 * 2 ** 20);
        for (const [path, status, code] of [
          ["missing", 404, "run_file_not_found"],
          ["link", 403, "run_file_not_readable"],
          ["via/ü/c?%.bin", 403, "run_file_not_readable"],
          ["a b", 403, "run_file_not_readable"],
          ["pipe", 403, "run_file_not_readable"],
          ["large", 413, "too_large"],
        ]) {
          await expect(client.file(id, path), path).rejects.toMatchObject({ status, code });
        }
        for (const path of ["a%2F..%2F..%2Fhome", ".git/config", "%2Fempty", "empty/"]) {
          expect((await call(`/v1/runs/${id}/files/${path}`)).status, path).toBe(422);
        }
        await client.cancelRun(id);
        await expect(client.file(id, "empty")).rejects.toMatchObject({ status: 409, code: "run_not_running" });
      });
    });
  });
}
