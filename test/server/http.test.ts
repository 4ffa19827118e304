// HTTP as load balancers, download managers and hand-written clients speak it.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { connect } from "node:net";
import { createBlobStore } from "../../runtime/runs/storage/blobs.ts";
import { openWorkspace } from "../../runtime/runs/storage/workspace.ts";
import { eventually, scratch } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

let server;
let authorization;
beforeAll(async () => {
  server = await startServer();
  authorization = `Authorization: Bearer ${server.token}`;
  await server.run("printf 0123456789 | tee digits", { id: "done", outputs: ["digits"] });
  await server.start("sleep 600", { id: "running" });
});
afterAll(() => server.stop());

function open(...head) {
  const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
  let reply = "";
  socket.on("data", (data) => (reply += data)).on("error", () => undefined);
  socket.write(`${head.join("\r\n")}\r\n\r\n`);
  return {
    send: (text) => socket.write(text),
    until: (pattern) => eventually(() => pattern.test(reply) && reply, String(pattern)),
    [Symbol.dispose]: () => socket.destroy(),
  };
}

test("HTTP/1.0 without a Host reaches every kind of route, and still needs the token", async () => {
  const body = '{"command":["echo","from a body"]}';
  for (const [head, content, expected] of [
    [["GET /healthz HTTP/1.0"], "", /200 OK.*"status":"ok"/s],
    [["GET /v1/runs HTTP/1.0"], "", /401/],
    [["GET /v1/runs/done/output/stdout?offset=7 HTTP/1.0", authorization], "", /200 OK.*\r\n\r\n789$/s],
    [
      ["POST /v1/runs?wait=true HTTP/1.0", authorization, `Content-Length: ${body.length}`],
      body,
      /200 OK.*from a body/s,
    ],
  ]) {
    using connection = open(...head);
    connection.send(content);
    expect(await connection.until(expected)).toStartWith("HTTP/1.");
  }
});

test("a body that waits for 100 Continue is asked for", async () => {
  const digest = Bun.SHA256.hash("later", "hex");
  using connection = open(
    `PUT /v1/blobs/${digest} HTTP/1.1`,
    "Host: api",
    authorization,
    "Expect: 100-continue",
    "Content-Length: 5",
  );
  await connection.until(/100 Continue/);
  connection.send("later");
  expect(await connection.until(/"received"/)).toContain("201 Created");
});

test("HEAD gives an artifact's size, and does not wait for the end of a stream", async () => {
  const head = (path) => server.call(`/v1/runs/${path}`, { method: "HEAD" });
  expect((await head("done/artifacts/outputs/digits")).headers.get("content-length")).toBe("10");
  expect((await head("running/events")).headers.get("content-type")).toBe("text/event-stream");
  expect((await head("running/output/stdout?follow=true")).status).toBe(200);
  expect((await head("unknown")).status).toBe(404);
});

test.each([
  ["bytes=2-4", 206, "234"],
  ["bytes=-3", 206, "789"],
  ["bytes=10-", 416, ""],
  ["lines=1-2", 200, "0123456789"],
])("an artifact with Range: %s is %d", async (range, status, body) => {
  const reply = await server.call("/v1/runs/done/artifacts/outputs/digits", { headers: { range } });
  expect([reply.status, await reply.text()]).toEqual([status, body]);
});

test("405 says what is allowed", async () => {
  const { status, headers } = await server.call("/v1/runs", { method: "PATCH" });
  expect([status, headers.get("allow")]).toEqual([405, "POST, GET"]);
});

test("a part whose sender went silent does not hold up its retry", async () => {
  const workspace = openWorkspace(scratch("ws"));
  const blobs = createBlobStore(workspace, 100, async () => undefined, 200);
  const put = (text, isSilent) => {
    async function* body() {
      yield Buffer.from(text);
      if (isSilent) await new Promise(() => undefined);
    }
    return blobs.put(Bun.SHA256.hash("whole", "hex"), { body: body(), range: { start: 0, end: 5, total: 5 } });
  };
  expect(await Promise.allSettled([put("wh", true), put("whole", false)])).toMatchObject([
    { reason: { code: "incomplete_body" } },
    { value: { outcome: "created" } },
  ]);
  workspace.unlock();
});
