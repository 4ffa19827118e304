import { describe, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../../../support/programs.ts";
import { makeNotesDatabase, printed, sql } from "../../../support/runs.ts";
import { eventually, lacks } from "../../../support/scratch.ts";
import { startServer } from "../../../support/server.ts";
import { makeAuthority } from "../../../support/tls.ts";
import { canMount, smallDisk } from "./machine.ts";
import {
  complaints,
  createRandom,
  expectAtRest,
  expectWhole,
  ISOLATION,
  isFull,
  report,
  someFeatures,
  TIMEOUT,
  tally,
} from "./support.ts";

const MiB = 2 ** 20;
const DISK_FULL = { state: "failed", error: { code: "disk_full" } };
const digest = (bytes) => Bun.SHA256.hash(bytes, "hex");
const withoutLength = (bytes) => new Blob([bytes]).stream().pipeThrough(new TransformStream());
const databaseOf = (bytes) => makeNotesDatabase(undefined, `INSERT INTO notes VALUES (3, zeroblob(${bytes}))`);

/** A test with a server on 32 MiB, which must be at rest and able to run once there is room again. */
function onSmallDisk(name, body) {
  test(
    name,
    async () => {
      using disk = await smallDisk(32 * MiB);
      const settings = { WORKSPACE: disk.path, ISOLATION, EXTRA_CA_FILE: makeAuthority().caFile };
      const start = () => startServer(settings, { prefix: disk.prefix });
      let server = await start();
      const restart = async (signal) => {
        await server.stop(signal);
        expect(complaints(server)).toEqual([]);
        server = await start();
        return server;
      };
      const put = async (bytes, init = {}, sha256 = digest(bytes)) => {
        const reply = await server.call(`/v1/blobs/${sha256}`, { method: "PUT", body: bytes, ...init });
        return { status: reply.status, ...(await reply.json()) };
      };
      try {
        await body({ server, disk, restart, put, blobs: () => readdirSync(join(disk.outside, "blobs")) });
        disk.leave(Infinity);
        expect(await server.run("true")).toMatchObject({ state: "completed" });
        await expectAtRest(server, disk.outside);
        expect(complaints(server)).toEqual([]);
      } finally {
        await server.stop();
      }
    },
    TIMEOUT,
  );
}

describe.skipIf(lacks(canMount(), "root and mount namespaces"))("a full disk", () => {
  onSmallDisk(
    "refuses an upload however it is sent, and evicts no run for one that cannot fit",
    async ({ server, disk, put, blobs }) => {
      const finished = await server.run("echo kept");
      const bytes = randomBytes(12 * MiB);
      const inPart = {
        headers: { "content-range": `bytes 0-${MiB - 1}/${bytes.length}` },
        body: bytes.subarray(0, MiB),
      };
      disk.leave(4 * MiB);
      const refusal = { status: 507, code: "disk_full" };
      for (const init of [{}, inPart]) expect(await put(bytes, init)).toMatchObject(refusal);
      await expectWhole(server, finished);
      expect(await put(bytes, { body: withoutLength(bytes) })).toMatchObject(refusal);
      expect(blobs()).toEqual([]);
      await eventually(() => server.log().includes('"level":"error","message":"the disk is full","error"'));
      const metrics = await (await server.call("/metrics")).text();
      expect(metrics).toContain(`tasuku_disk_size_bytes ${32 * MiB}\n`);
      expect(Number(/^tasuku_disk_free_bytes (\d+)$/m.exec(metrics)[1])).toBeWithin(3 * MiB, 5 * MiB);
      disk.leave(Infinity);
      expect(await put(bytes)).toMatchObject({ status: 201 });
    },
  );

  onSmallDisk("evicts unused blobs, then the oldest runs, and nothing in use", async ({ server, disk, put, blobs }) => {
    const used = await server.upload(databaseOf(2 * MiB));
    const running = await server.start("echo ready; sleep 600", { database: { blob: used } });
    await printed(server, running, "ready");
    for (const id of ["older", "newer"]) await server.run(`head -c ${3 * MiB} /dev/zero`, { id });
    const [older, newer, small, large] = [3, 3, 2, 6.5].map((size) => randomBytes(size * MiB));
    for (const bytes of [older, newer]) await put(bytes);
    const left = async () => [blobs().sort(), (await server.client.listRuns()).runs.map(({ id }) => id)];
    disk.leave(0);

    expect(await put(small, { body: withoutLength(small) })).toMatchObject({ status: 201 });
    expect(await left()).toEqual([[used, digest(newer), digest(small)].sort(), ["newer", "older", running.id]]);
    expect(await put(large)).toMatchObject({ status: 201 });
    expect(await left()).toEqual([[used, digest(large)].sort(), ["newer", running.id]]);
    disk.leave(Infinity);
    await expectWhole(server, await server.client.cancelRun(running.id));
  });

  for (const [what, upload] of Object.entries({
    fork: async (server) => ({ database: { blob: await server.upload(databaseOf(8 * MiB)) } }),
    checkout: async (server) => ({ repository: await server.bundle(makeRepository({ large: "x".repeat(8 * MiB) })) }),
  })) {
    onSmallDisk(`fails a ${what}, unless eviction makes room`, async ({ server, disk, put }) => {
      const sandbox = await upload(server);
      disk.leave(2 * MiB);
      expect(await server.run("true", sandbox)).toMatchObject({ ...DISK_FULL, artifacts: [] });
      await eventually(() => server.log().includes('"level":"error","message":"the disk is full","run"'));
      disk.leave(Infinity);
      await put(randomBytes(10 * MiB));
      disk.leave(2 * MiB);
      expect(await server.run("true", sandbox)).toMatchObject({
        state: "completed",
        summary: { files: { changed: 0 } },
      });
    });
  }

  onSmallDisk("saves no cache at the cost of a finished run", async ({ server, disk }) => {
    const finished = await server.run(`head -c ${8 * MiB} /dev/zero`);
    disk.leave(9 * MiB);
    const setup = [["sh", "-c", `head -c ${6 * MiB} /dev/zero > installed`]];
    const run = await server.run("true", { setup, cache: { scope: "a", key_files: [], paths: ["installed"] } });
    expect(run).toMatchObject({ state: "completed", warnings: [{ code: "cache_not_saved" }] });
    expect(await server.client.getRun(finished.id)).toEqual(finished);
    await eventually(() => readdirSync(join(disk.outside, "trash")).length === 0);
  });

  onSmallDisk(
    "stops a run whose output fills it, which is the same after a restart",
    async ({ server, disk, restart }) => {
      disk.leave(2 * MiB);
      const run = await server.run(`head -c ${8 * MiB} /dev/zero | tr '\\0' x; sleep 600`);
      expect(run).toMatchObject({ ...DISK_FULL, stdout: { truncated: true } });
      await expectWhole(server, run);
      disk.leave(Infinity);
      await expectWhole(await restart(), run);
    },
  );

  onSmallDisk(
    "fails finalize with no half artifact, unless eviction makes room",
    async ({ server, disk, put, blobs }) => {
      const script = `head -c ${3 * MiB} /dev/urandom > noise`;
      disk.leave(5 * MiB);
      const failed = await server.run(script);
      expect(failed).toMatchObject({ ...DISK_FULL, exit_code: 0, artifacts: [], summary: null });
      expect([...new Bun.Glob("runs/*/artifacts/*").scanSync(disk.outside)]).toEqual([]);
      disk.leave(Infinity);
      await put(randomBytes(16 * MiB));
      disk.leave(5 * MiB);
      expect(await server.run(script)).toMatchObject({ state: "completed", summary: { files: { added: 1 } } });
      expect(blobs()).toEqual([]);
    },
  );

  onSmallDisk(
    "lets the server start, and refuses a run without evicting its blob",
    async ({ server, disk, restart, blobs }) => {
      const blob = await server.upload(databaseOf(MiB));
      disk.leave(0);
      const restarted = await restart("SIGKILL");
      const reply = await restarted.post("/v1/runs", { command: ["true"], database: { blob } });
      expect([reply.status, (await reply.json()).code, blobs()]).toEqual([507, "disk_full", [blob]]);
    },
  );

  onSmallDisk("at any point gives either the whole result or disk_full", async ({ server, disk }) => {
    const random = createRandom("disk");
    const [source, database] = [makeRepository({ text: "line\n".repeat(60_000) }), databaseOf(MiB / 4)];
    const script = `set -e; seq 30000; head -c 200000 /dev/urandom > noise; ${sql("DELETE FROM notes WHERE id = 1")}`;
    const figures = {};
    for (let round = 0; round < (isFull ? 60 : 3); round++) {
      disk.leave(Infinity);
      const sandbox = { repository: await server.bundle(source), database: { blob: await server.upload(database) } };
      const earlier = random.chance(40) ? await server.run("echo turn >> text", sandbox) : undefined;
      const { fields, checkSetup } = someFeatures(random, 50);
      const request = { ...(earlier ? { from: { run: earlier.id } } : sandbox), ...fields, queue_seconds: 600 };
      disk.leave(140_000 + random.below(3 * MiB));
      const run = await server.run(`${checkSetup}; ${script}`, { ...request, outputs: ["noise"] });
      tally(figures, run.error?.code ?? run.state);
      if (run.error && run.error.code !== "setup_failed") expect(run).toMatchObject(DISK_FULL);
      else if (run.exit_code !== 0) expect(run.stderr.tail).toMatch(/No space left|disk is full/);
      else {
        expect(run.summary).toMatchObject({ files: { added: 1, changed: earlier ? 2 : 1 }, rows: { deleted: 1 } });
        // A cache and a check come second to the result, and say so if they found no room.
        const excused = [fields.cache && "cache_not_saved", fields.checks && "checks_unfinished"];
        expect(run.warnings.filter(({ code }) => !excused.includes(code))).toEqual([]);
      }
      await expectWhole(server, run);
      await expectAtRest(server, disk.outside);
      await server.client.deleteRun(run.id);
    }
    report("full disk", figures);
  });
});
