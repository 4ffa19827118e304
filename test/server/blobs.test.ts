import { afterAll, beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { eventually } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer({ MAX_BLOB_BYTES: "1MiB" });
});
afterAll(() => server.stop());

const digestOf = (bytes) => Bun.SHA256.hash(bytes, "hex");
const put = (sha256, body, range) =>
  server.call(`/v1/blobs/${sha256}`, {
    method: "PUT",
    body,
    headers: range ? { "content-range": `bytes ${range}` } : {},
  });
const uploads = () => readdirSync(join(server.workspace, "uploads"));

test("a blob is stored once, and HEAD gives its size", async () => {
  const bytes = randomBytes(5000);
  expect(await server.client.hasBlob(digestOf(bytes))).toBe(false);
  expect((await put(digestOf(bytes), bytes)).status).toBe(201);
  expect((await put(digestOf(bytes), bytes)).status).toBe(200);
  const head = await server.call(`/v1/blobs/${digestOf(bytes)}`, { method: "HEAD" });
  expect([head.status, head.headers.get("content-length")]).toEqual([200, "5000"]);
});

test("a wrong digest is 422 and leaves nothing, whole or in parts", async () => {
  const sha256 = digestOf("abcd");
  expect((await (await put(sha256, "abcX")).json()).code).toBe("digest_mismatch");
  expect((await put(sha256, "ab", "0-1/4")).status).toBe(202);
  expect((await put(sha256, "cX", "2-3/4")).status).toBe(422);
  expect([await server.client.hasBlob(sha256), uploads()]).toEqual([false, []]);
});

test("parts may come in any order, overlap and repeat", async () => {
  const bytes = randomBytes(300);
  const part = async (start, end) =>
    (await put(digestOf(bytes), bytes.subarray(start, end), `${start}-${end - 1}/300`)).status;
  expect([
    await part(200, 300),
    await part(0, 120),
    await part(0, 120),
    await part(100, 200),
    await part(0, 120),
  ]).toEqual([202, 202, 202, 201, 200]);
  expect(readFileSync(join(server.workspace, "blobs", digestOf(bytes)))).toEqual(bytes);
});

test.each(["5-2/10", "0-10/10", "0-1/*", "0-5/10", "0-0/10"])(
  "the range %s with a body of two bytes is 400",
  async (range) => {
    expect(await (await put(digestOf("other"), "ab", range)).json()).toMatchObject({
      status: 400,
      code: "invalid_range",
    });
    expect(uploads()).toEqual([]);
  },
);

test("a blob over the limit is 413, however it is sent", async () => {
  const bytes = randomBytes(2 ** 20 + 1);
  const chunked = new Blob([bytes]).stream().pipeThrough(new TransformStream());
  expect((await put(digestOf(bytes), bytes)).status).toBe(413);
  expect((await put(digestOf(bytes), chunked)).status).toBe(413);
  expect((await put(digestOf(bytes), "a", `0-0/${bytes.length}`)).status).toBe(413);
  expect(uploads()).toEqual([]);
});

test("an upload that breaks off leaves nothing", async () => {
  const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
  socket.write(
    `PUT /v1/blobs/${digestOf("x")} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${server.token}\r\nContent-Length: 999\r\n\r\nabc`,
  );
  await eventually(() => uploads().length === 1);
  socket.destroy();
  await eventually(() => uploads().length === 0);
  expect(server.log()).not.toContain('"error"');
});

test("the client uploads in parts, and not at all the second time", async () => {
  const bytes = randomBytes(250_000);
  const sent = [];
  const upload = () =>
    server.client.putBlob(digestOf(bytes), new Blob([bytes]), {
      partBytes: 100_000,
      onProgress: (done) => sent.push(done),
    });
  expect([await upload(), await upload(), sent]).toEqual([true, false, [100_000, 200_000, 250_000]]);
});

test("a run can't name a blob that was never uploaded", async () => {
  const reply = await server.post("/v1/runs", { command: ["true"], database: { blob: digestOf("never") } });
  expect(await reply.json()).toMatchObject({ status: 422, code: "unknown_blob", errors: [{ path: "/database/blob" }] });
});
