import { afterAll, expect, setDefaultTimeout, test } from "bun:test";
import { connect, createServer } from "node:net";
import { startProxy } from "../../runtime/egress/proxy.ts";

setDefaultTimeout(120_000);
const site = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    if (request.method === "PUT") return new Response(await request.bytes());
    return Response.json({ url: request.url, headers: request.headers });
  },
});
afterAll(() => site.stop(true));

/** Every name leads to loopback, and nothing is ever looked up. */
async function open(options = {}) {
  const [decisions, lookups] = [[], []];
  const proxy = await startProxy({
    policy: { tier: "open" },
    alwaysAllow: [],
    privateRanges: ["127.0.0.1/32"],
    onDecision: (decision) => decisions.push(decision),
    resolve: async (host) => lookups.push(host) && ["127.0.0.1"],
    ...options,
  });
  const login = `Proxy-Authorization: Basic ${btoa(`run:${proxy.credential}`)}\r\n`;
  const send = (text) => {
    const socket = connect(proxy.port, "127.0.0.1").on("error", () => {});
    const chunks = [];
    socket.on("data", (chunk) => chunks.push(chunk)).write(text);
    const reply = new Promise((resolve) => socket.on("close", () => resolve(Buffer.concat(chunks).toString("latin1"))));
    return { socket, reply };
  };
  const ask = (line, { headers = login, body = "" } = {}) => send(`${line} HTTP/1.1\r\n${headers}\r\n${body}`).reply;
  const get = (host) => ask(`GET http://${host}:${site.port}/`);
  return { ...proxy, decisions, lookups, login, send, ask, get, [Symbol.asyncDispose]: proxy.close };
}

test("each tier allows what it says, and a refused name is never looked up", async () => {
  const hosts = ["api.test", "a.example.com", "example.com", "badexample.com"];
  const expected = { none: hosts.slice(0, 1), allowlist: hosts.slice(0, 2), open: hosts };
  for (const [tier, allowed] of Object.entries(expected)) {
    await using proxy = await open({ policy: { tier, allow: ["*.example.com"] }, alwaysAllow: ["api.test"] });
    for (const host of hosts) {
      const refusal = new RegExp(`^HTTP/1.1 403 .*${host}:${site.port} .*"${tier}"`, "s");
      expect(await proxy.get(host)).toMatch(allowed.includes(host) ? /^HTTP\/1.1 200/ : refusal);
    }
    expect(proxy.lookups).toEqual(allowed);
    expect(proxy.decisions).toEqual(hosts.map((host) => ({ host, port: site.port, allowed: allowed.includes(host) })));
  }
});

test("a private address is refused even for an allowed name", async () => {
  await using proxy = await open({ privateRanges: [], alwaysAllow: ["api.test"] });
  for (const host of ["api.test", "127.1"]) expect(await proxy.get(host)).toMatch(/^HTTP\/1.1 403 .*EGRESS_PRIVATE/s);
});

test("only the run's own credential is taken", async () => {
  await using proxy = await open();
  await using other = await open();
  for (const headers of ["", other.login, "Proxy-Authorization: Basic !\r\n"]) {
    expect(await proxy.ask(`GET ${site.url}`, { headers })).toMatch(/^HTTP\/1.1 407 .*proxy-authenticate: Basic/s);
  }
  expect(proxy.decisions).toEqual([]);
});

test("the host sees its own name and no credential", async () => {
  await using proxy = await open();
  const headers = `${proxy.login}Host: other.test\r\nX-Kept: 1\r\nProxy-Connection: keep-alive\r\n`;
  const [head, body] = (await proxy.ask(`GET http://a.test:${site.port}/x?y`, { headers })).split("\r\n\r\n");
  expect(head).toContain("connection: close");
  expect(JSON.parse(body)).toEqual({
    url: `http://a.test:${site.port}/x?y`,
    headers: { host: `a.test:${site.port}`, connection: "close", "x-kept": "1" },
  });
});

test("large bodies pass both ways, also after 100 Continue", async () => {
  await using proxy = await open();
  const body = "0123456789".repeat(2_000_000);
  const headers = `${proxy.login}Expect: 100-continue\r\nContent-Length: ${body.length}\r\n`;
  expect((await proxy.ask(`PUT ${site.url}`, { headers, body })).endsWith(`\r\n\r\n${body}`)).toBe(true);
});

test("a tunnel carries early bytes and a half close, and ends with the proxy", async () => {
  const echo = createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {}).pipe(socket));
  await new Promise((resolve) => echo.listen(0, "127.0.0.1", resolve));
  await using proxy = await open();
  const request = `CONNECT a.test:${echo.address().port} HTTP/1.1\r\n${proxy.login}\r\n`;
  const first = proxy.send(`${request}early `);
  first.socket.once("data", () => first.socket.end("late"));
  expect(await first.reply).toBe("HTTP/1.1 200 Connection Established\r\n\r\nearly late");
  const second = proxy.send(request);
  second.socket.once("data", proxy.close);
  expect(await second.reply).toStartWith("HTTP/1.1 200");
  echo.close();
});

test("bad requests and dead hosts get a clear answer", async () => {
  await using proxy = await open();
  expect(await proxy.ask("GET /")).toStartWith("HTTP/1.1 400");
  expect(await proxy.send("x".repeat(100_000)).reply).toStartWith("HTTP/1.1 400");
  const mute = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: (socket) => void socket.end() } });
  const url = `http://a.test:${mute.port}/`;
  expect(await proxy.ask(`GET ${url}`)).toMatch(/^HTTP\/1.1 502 .*no HTTP reply/s);
  mute.stop(true);
  expect(await proxy.ask(`GET ${url}`)).toMatch(/^HTTP\/1.1 502 .*ECONNREFUSED/s);
  await using unresolved = await open({ resolve: () => Promise.reject(new Error("no such name")) });
  expect(await unresolved.get("a.test")).toMatch(/^HTTP\/1.1 502 .*can't be resolved/s);
});
