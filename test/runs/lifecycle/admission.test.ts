import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "../../../runtime/protocol/client.ts";
import { makeRepository } from "../../support/programs.ts";
import { sandboxFolders } from "../../support/runs.ts";
import { eventually, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

const statuses = (replies) =>
  Object.entries(Object.groupBy(replies, ({ status }) => status)).map(([status, { length }]) => `${length}×${status}`);

test("of 50 simultaneous requests, exactly MAX_RUNS are admitted", async () => {
  await using server = await startServer({ MAX_RUNS: 2 });
  const replies = await Promise.all(
    Array.from({ length: 50 }, () => server.post("/v1/runs", { command: ["sleep", "600"] })),
  );
  expect(statuses(replies)).toEqual(["2×202", "48×429"]);
  expect(replies.find(({ status }) => status === 429).headers.get("retry-after")).toBe("1");
  expect(await server.client.health()).toMatchObject({ status: "ok", runs: { active: 2, max: 2, available: 0 } });
  expect(readdirSync(join(server.workspace, "runs"))).toHaveLength(2);

  const [first] = (await server.client.listRuns()).runs;
  await server.client.cancelRun(first.id);
  expect((await server.post("/v1/runs?wait=true", { command: ["true"] })).status).toBe(200);
});

test("a retry starts nothing twice, whatever its secrets and field order; another body is 409", async () => {
  await using server = await startServer({ MAX_RUNS: 1 });
  const request = { id: "once", command: ["sleep", "600"], env: { A: "1", B: "2" }, secrets: { KEY: "first-value" } };
  expect(statuses(await Promise.all(Array.from({ length: 20 }, () => server.post("/v1/runs", request))))).toEqual([
    "19×200",
    "1×202",
  ]);
  const reordered = { secrets: { KEY: "second-value" }, env: { B: "2", A: "1" }, command: request.command, id: "once" };
  expect((await server.post("/v1/runs", reordered)).status).toBe(200);
  for (const change of [{ command: ["true"] }, { secrets: { OTHER: "first-value" } }]) {
    expect(await (await server.post("/v1/runs", { ...request, ...change })).json()).toMatchObject({
      status: 409,
      code: "id_conflict",
    });
  }
  expect(server.log().match(/run admitted/g)).toHaveLength(1);
});

test("the client repeats a request whose reply was lost, but never to a server that was replaced", async () => {
  await using first = await startServer();
  await using second = await startServer({ TOKEN: first.token });
  const losingOneReply = (thenAsk) => {
    let isLost = false;
    const send = async (url, init) => {
      const reply = await fetch(isLost ? url.replace(first.url, thenAsk.url) : url, init);
      if (init.method !== "POST" || isLost) return reply;
      isLost = true;
      throw new Error("connection reset");
    };
    return createClient({ url: first.url, token: first.token, fetch: send, retry: { firstDelayMs: 1 } });
  };
  await losingOneReply(first).createRun({ command: ["true"] });
  expect((await first.client.listRuns()).runs).toHaveLength(1);
  expect(
    await losingOneReply(second)
      .createRun({ command: ["true"] })
      .catch((error) => error.code),
  ).toBe("instance_changed");
  const stale = await second.call("/v1/runs", {
    method: "POST",
    body: '{"command":["true"]}',
    headers: { "tasuku-instance-id": "old" },
  });
  expect([stale.status, (await second.client.listRuns()).runs]).toEqual([409, []]);
});

test("each failure has its own code, and leaks no slot, folder or mirror", async () => {
  await using server = await startServer({ MAX_RUNS: 1 });
  const repository = await server.bundle(
    makeRepository({ "notes.txt": "just some text, and no database", "data.sh": "true" }),
  );
  const text = await server.upload(join(writeFiles(scratch(), { text: "neither a bundle nor a database" }), "text"));
  const closed = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const nowhere = `http://127.0.0.1:${closed.port}/a.git`;
  closed.stop(true);

  const cases = [
    ["ref_not_found", { repository: { ...repository, ref: "no-such-branch" } }, "no-such-branch"],
    ["ref_not_found", { repository: { ...repository, ref: "0123abc" } }, "0123abc"],
    ["repository_unreachable", { repository: { url: nowhere } }, nowhere],
    ["invalid_bundle", { repository: { bundle: text } }, "not a git bundle"],
    ["command_not_found", { command: ["no-such-program"] }, "no-such-program"],
    ["command_not_executable", { repository, command: ["./data.sh"] }, "data.sh"],
    ["not_a_database", { repository, database: { blob: text } }, text],
    ["not_a_database", { repository, database: { path: "notes.txt" } }, "notes.txt"],
    ["database_not_found", { repository, database: { path: "notes.txt/dev.db" } }, "dev.db"],
    ["folder_not_found", { repository, working_directory: "notes.txt" }, "notes.txt"],
    ["setup_failed", { setup: [["true"], ["false"]] }, "step 2"],
  ];
  for (const [code, request, named] of cases) {
    const run = await (await server.post("/v1/runs?wait=true", { command: ["echo", "started"], ...request })).json();
    expect(run).toMatchObject({
      state: "failed",
      stdout: { bytes: 0 },
      error: { code, message: expect.stringContaining(named) },
    });
    expect(run.error.message).not.toContain(server.workspace);
    expect([(await server.client.health()).runs.active, sandboxFolders(server)]).toEqual([0, []]);
  }
  expect(readdirSync(join(server.workspace, "mirrors"))).toHaveLength(1);
});

test("retention removes finished runs, unused blobs and mirrors, and nothing that a run is using", async () => {
  await using server = await startServer({ RETENTION_MINUTES: 0.05 });
  const count = (folder) => readdirSync(join(server.workspace, folder)).length;
  const long = await server.start("sleep 600", { repository: await server.bundle(makeRepository({ a: "1" })) });
  await server.run("true", { repository: await server.bundle(makeRepository({ b: "2" })) });
  await eventually(() => count("runs") + count("blobs") + count("mirrors") === 3);
  expect((await server.client.listRuns()).runs).toMatchObject([{ id: long.id, state: "running" }]);
  expect((await server.client.cancelRun(long.id)).warnings).toEqual([]);
  await eventually(() => count("runs") + count("blobs") + count("mirrors") + count("trash") === 0);
});
