import { afterAll, beforeAll, expect, test } from "bun:test";
import { connect, createServer } from "node:net";
import { createClient, outputBytes } from "../../../runtime/protocol/client.ts";
import { printed } from "../../support/runs.ts";
import { startServer } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const eventsOf = (run, options) => Array.fromAsync(server.client.events(run.id, options));
const outputOf = (events, stream = "stdout") =>
  events.filter((event) => event.type === "output" && event.stream === stream);
const joined = (events) => Buffer.concat(outputOf(events).map(outputBytes));
const numbers = (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join("");

test.each([
  ["blank lines", "printf '\\n\\na\\n\\n\\r\\n'", Buffer.from("\n\na\n\n\r\n")],
  ["no final newline", "printf abc", Buffer.from("abc")],
  ["a 5 MB line", "head -c 5000000 /dev/zero | tr '\\0' x", Buffer.alloc(5_000_000, "x")],
  ["invalid UTF-8 and NUL", "printf 'a\\377\\376\\0b\\342\\202'", Buffer.from([97, 255, 254, 0, 98, 0xe2, 0x82])],
  ["a byte order mark", "printf '\\357\\273\\277a'", Buffer.from("\uFEFFa")],
  ["text that looks like an event", "printf 'data: x\\n\\nevent: end\\n\\n'", Buffer.from("data: x\n\nevent: end\n\n")],
])("output is exact: %s", async (_, script, expected) => {
  const run = await server.start(script);
  const events = await eventsOf(run);
  expect(joined(events).equals(expected)).toBe(true);
  expect((await server.output(run)).equals(expected)).toBe(true);
  expect(events.at(-1).run.stdout).toEqual({
    bytes: expected.length,
    truncated: false,
    tail: String(expected.subarray(-16384)),
  });
  let offset = 0;
  for (const event of outputOf(events)) {
    expect(event.offset).toBe(offset);
    offset += outputBytes(event).length;
  }
});

test("a character split across writes arrives whole", async () => {
  const split = "printf 'a\\360\\237'; sleep 0.2; printf '\\230'; sleep 0.2; printf '\\200b'";
  const events = await eventsOf(await server.start(`${split}; yes '€' | head -n 200000 | tr -d '\\n'`));
  expect(
    outputOf(events)
      .map(({ text }) => text)
      .join(""),
  ).toBe(`a😀b${"€".repeat(200_000)}`);
  expect(events.at(-1).run.stdout.tail).toBe("€".repeat(5461));
});

test("events count up from 1, through each state, and the streams stay apart", async () => {
  const events = await eventsOf(await server.start("cat; echo err >/dev/stderr", { stdin: "in é" }));
  expect(events.map(({ id }) => id)).toEqual(events.map((_, index) => index + 1));
  expect(events.filter(({ type }) => type === "state").map(({ state }) => state)).toEqual([
    "preparing",
    "running",
    "completed",
  ]);
  expect([String(joined(events)), outputOf(events, "stderr")[0].text]).toEqual(["in é", "err\n"]);
});

test("past the limit, output is counted and dropped, the command goes on, and the tail is true", async () => {
  const run = await server.run("seq 100000; touch went-on", { max_output_bytes: 1000 });
  const all = numbers(100_000);
  expect(run).toMatchObject({ state: "completed", summary: { files: { added: 1 } } });
  expect(run.stdout).toEqual({ bytes: all.length, truncated: true, tail: all.slice(-16384) });
  expect(String(await server.output(run))).toBe(all.slice(0, 1000));
  const events = await eventsOf(run);
  expect(String(joined(events))).toBe(all.slice(0, 1000));
  expect(events.filter(({ type }) => type === "truncated")).toMatchObject([{ stream: "stdout", offset: 1000 }]);
  expect((await server.run("printf abc", { max_output_bytes: 3 })).stdout.truncated).toBe(false);
});

test("output can be read from an offset, and followed", async () => {
  const run = await server.start("trap 'printf second; exit' TERM; printf first; while :; do sleep 0.05; done");
  await printed(server, run, "first");
  expect(await (await server.client.output(run.id, "stdout", { offset: 2 })).text()).toBe("rst");
  const followed = await server.client.output(run.id, "stdout", { offset: 5, follow: true });
  await server.client.cancelRun(run.id);
  expect(await followed.text()).toBe("second");
  expect(await (await server.client.output(run.id, "stdout", { offset: 99 })).text()).toBe("");
});

test("readers that stall delay neither the run nor another reader", async () => {
  const run = await server.start("head -c 40000000 /dev/zero | tr '\\0' x", { max_output_bytes: 2 ** 26 });
  const stalled = ["events", "output/stdout?follow=true"].map((path) => {
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1").pause();
    socket.write(`GET /v1/runs/${run.id}/${path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${server.token}\r\n\r\n`);
    return socket;
  });
  const events = await eventsOf(run);
  expect([joined(events).length, events.at(-1).run.state]).toEqual([40_000_000, "completed"]);
  for (const socket of stalled) {
    const head = await new Promise((resolve) => socket.once("data", resolve).resume());
    socket.destroy();
    expect(String(head)).toStartWith("HTTP/1.1 200");
  }
});

test("a reader resumes after any event with no gap and no repeat", async () => {
  const run = await server.run("for n in 1 2 3; do echo $n; sleep 0.05; done");
  const all = await eventsOf(run);
  for (const { id } of all) expect(await eventsOf(run, { after: id })).toEqual(all.slice(id));
});

test.each(["cuts", "goes silent on"])(
  "the client resumes by itself when the network %s its connection",
  async (fault) => {
    let connections = 0;
    const sockets = [];
    const relay = createServer((client) => {
      const upstream = connect(Number(new URL(server.url).port), "127.0.0.1");
      let budget = 150_000 + 1001 * connections++;
      for (const socket of [client, upstream]) sockets.push(socket.on("error", () => {}));
      client.pipe(upstream);
      upstream.on("data", (data) => {
        if (budget > 0) client.write(data.subarray(0, budget));
        budget -= data.length;
        if (budget <= 0 && fault === "cuts") setTimeout(() => client.end(), 100);
      });
    });
    await new Promise((resolve) => relay.listen(0, "127.0.0.1", resolve));
    const client = createClient({
      url: `http://127.0.0.1:${relay.address().port}`,
      token: server.token,
      retry: { attempts: 50, maxDelayMs: 10 },
    });
    const run = await server.run("seq 100000");
    const events = await Array.fromAsync(client.events(run.id, { idleTimeoutMs: 500 }));
    relay.close();
    for (const socket of sockets) socket.destroy();
    expect(String(joined(events))).toBe(numbers(100_000));
    expect(connections).toBeGreaterThan(3);
  },
);

test("a command that is silent for 30 seconds keeps its stream and its waiting call", async () => {
  const waiting = server.post("/v1/runs?wait=true", { id: "silent", command: ["sh", "-c", "sleep 32; echo awake"] });
  while ((await server.call("/v1/runs/silent")).status === 404) await Bun.sleep(10);
  const [events, output] = await Promise.all(
    ["events", "output/stdout?follow=true"].map(async (path) => (await server.call(`/v1/runs/silent/${path}`)).text()),
  );
  expect(events.match(/^: /gm).length).toBeGreaterThanOrEqual(4);
  expect(events.indexOf("event: end")).toBeGreaterThan(events.indexOf("awake"));
  expect(output).toBe("awake\n");
  expect(await (await waiting).json()).toMatchObject({ state: "completed", stdout: { tail: "awake\n" } });
});
