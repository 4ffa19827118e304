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

/** A host that records every byte, and calls `reply` once it has a request's head. */
async function rawHost(reply) {
  let received = "";
  const { promise: ended, resolve } = Promise.withResolvers();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => {});
    socket.on("data", (chunk) => {
      const hadHead = received.includes("\r\n\r\n");
      received += chunk.toString("latin1");
      if (!hadHead && received.includes("\r\n\r\n")) reply(socket);
    });
    for (const event of ["end", "close"]) socket.on(event, () => resolve(received));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const authority = `a.test:${server.address().port}`;
  return { authority, url: `http://${authority}/`, ended, [Symbol.dispose]: () => server.close() };
}

const OK = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
const UPGRADE = "Connection: Upgrade\r\nUpgrade: websocket\r\n";

test.each([
  ["a GET", "GET", "\r\n"],
  ["a body", "POST", "Content-Length: 3\r\n\r\nabc"],
  ["a chunked body", "POST", "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"],
  ["Connection: close", "GET", "Connection: close\r\n\r\n"],
  ["an upgrade that the host declines", "GET", `${UPGRADE}\r\n`],
  ["an offer to upgrade with a body", "POST", `${UPGRADE}Content-Length: 3\r\n\r\nabc`],
])("a request pipelined after %s never reaches the host", async (_, method, rest) => {
  using host = await rawHost((socket) => setTimeout(() => socket.end(OK), 50));
  await using proxy = await open();
  const second = `GET http://other.test/second HTTP/1.1\r\n${proxy.login}\r\n`;
  const reply = await proxy.send(`${method} ${host.url} HTTP/1.1\r\n${proxy.login}${rest}${second}`).reply;
  expect(reply).toBe("HTTP/1.1 200 OK\r\nconnection: close\r\nContent-Length: 2\r\n\r\nok");
  const received = await host.ended;
  expect(received).not.toMatch(/second|proxy-authorization/i);
  expect(received).toEndWith(rest.slice(rest.indexOf("\r\n\r\n")));
  expect(proxy.lookups).toEqual(["a.test"]);
});

test("an accepted upgrade carries bytes both ways, early ones and a half close included", async () => {
  const switching = `HTTP/1.1 101 Switching Protocols\r\n${UPGRADE}\r\n`;
  using host = await rawHost((socket) => socket.on("end", () => socket.end(" bye")).write(`${switching}hello`));
  await using proxy = await open();
  const { socket, reply } = proxy.send(`GET ${host.url} HTTP/1.1\r\n${proxy.login}${UPGRADE}\r\nearly `);
  socket.once("data", () => socket.end("late"));
  expect(await reply).toBe(`${switching}hello bye`);
  expect(await host.ended).toBe(
    `GET / HTTP/1.1\r\nhost: ${host.authority}\r\nconnection: upgrade\r\nUpgrade: websocket\r\n\r\nearly late`,
  );
});

test("a path, headers, interim replies and trailers pass as they were written", async () => {
  const interim = "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n";
  const rest =
    "Set-Cookie: a\r\nSet-Cookie: \xe9\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n";
  using host = await rawHost((socket) => socket.end(`${interim}HTTP/1.1 299 Odd\r\n${rest}`, "latin1"));
  await using proxy = await open();
  const headers = `X-Twice: 1\r\nX-Twice: é\r\nX-Long: ${"x".repeat(60_000)}\r\n`;
  const reply = await proxy.ask(`POST ${host.url}a/../%zz?q='`, { headers: proxy.login + headers });
  expect(reply).toBe(`${interim}HTTP/1.1 299 Odd\r\nconnection: close\r\n${rest}`);
  expect(Buffer.from(await host.ended, "latin1").toString()).toBe(
    `POST /a/../%zz?q=' HTTP/1.1\r\nhost: ${host.authority}\r\nconnection: close\r\n${headers}\r\n`,
  );
});

test("a reply streams, and the host learns when the client has left", async () => {
  using host = await rawHost((socket) => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
  await using proxy = await open();
  const { socket, reply } = proxy.send(`GET ${host.url} HTTP/1.1\r\n${proxy.login}\r\n`);
  socket.once("data", () => socket.destroy());
  expect(await reply).toBe("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n");
  expect(await host.ended).toStartWith("GET / ");
});

test("a reply that the host cuts short does not look complete", async () => {
  using host = await rawHost((socket) =>
    socket.end("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n"),
  );
  await using proxy = await open();
  expect(await proxy.ask(`GET ${host.url}`)).toEndWith("\r\n\r\n2\r\nok\r\n");
});

test("an HTTP/1.0 client that has half closed gets its reply, without chunks", async () => {
  const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n";
  using host = await rawHost((socket) => socket.end(chunked));
  await using proxy = await open();
  const { socket, reply } = proxy.send(`GET ${host.url} HTTP/1.0\r\n${proxy.login}\r\n`);
  socket.end();
  expect(await reply).toBe("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nok");
});

test("a refusal or an early reply reaches a client that reads only after it has sent a large body", async () => {
  using host = await rawHost((socket) => socket.end("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n"));
  await using proxy = await open({ policy: { tier: "none" }, alwaysAllow: ["a.test"] });
  const body = "x".repeat(20_000_000);
  for (const [url, status] of [
    ["http://b.test/", 403],
    [host.url, 413],
  ]) {
    const { socket, reply } = proxy.send(`PUT ${url} HTTP/1.1\r\n${proxy.login}Content-Length: ${body.length}\r\n\r\n`);
    socket.pause();
    expect(await new Promise((resolve) => socket.write(body, resolve))).toBeFalsy();
    socket.resume();
    expect(await reply).toStartWith(`HTTP/1.1 ${status}`);
  }
});

test("a large reply passes when the host declines an upgrade", async () => {
  const body = "0123456789".repeat(1_000_000);
  using host = await rawHost((socket) => socket.end(`HTTP/1.1 200 OK\r\n\r\n${body}`));
  await using proxy = await open();
  const reply = await proxy.ask(`GET ${host.url}`, { headers: proxy.login + UPGRADE });
  expect(reply.endsWith(`\r\n\r\n${body}`)).toBe(true);
});

test("a request with a body goes to the host whole, without its offer to upgrade", async () => {
  const body = "0123456789".repeat(100_000);
  const length = `Content-Length: ${body.length}\r\n`;
  await using proxy = await open();
  const headers = `${proxy.login}Connection: Upgrade\r\nUpgrade: h2c\r\n${length}`;
  expect((await proxy.ask(`PUT ${site.url}`, { headers, body })).endsWith(`\r\n\r\n${body}`)).toBe(true);
  expect(await proxy.ask(`POST ${site.url}`, { headers, body })).toMatch(/^HTTP\/1.1 200(?!.*h2c)/s);
});

test("endless pipelining closes the connection", async () => {
  using host = await rawHost(() => {});
  await using proxy = await open();
  expect(await proxy.send(`GET ${host.url} HTTP/1.1\r\n${proxy.login}\r\n`.repeat(1000)).reply).toBe("");
});

test.each([
  ["a tunnel", (host) => `CONNECT ${host.authority}`, "\r\n"],
  ["an upgrade", (host) => `GET ${host.url}`, `${UPGRADE}\r\n`],
])("%s keeps what the client sends while the host is looked up", async (_, line, rest) => {
  const accept = (socket) => socket.on("end", () => socket.end("bye")).write(`HTTP/1.1 101 OK\r\n${UPGRADE}\r\n`);
  using host = await rawHost(accept);
  const bytes = `\r\n\r\n${"0123456789".repeat(100_000)}`;
  await using proxy = await open({
    async resolve() {
      socket.end(bytes);
      await Bun.sleep(50);
      return ["127.0.0.1"];
    },
  });
  const { socket, reply } = proxy.send(`${line(host)} HTTP/1.1\r\n${proxy.login}${rest}`);
  expect(await reply).toEndWith("bye");
  expect((await host.ended).endsWith(bytes)).toBe(true);
});

test.each([
  ["HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", "HTTP/1.1 200 OK\r\nconnection: close\r\nContent-Length: 9"],
  ["GET", "HTTP/1.1 304 Not Modified\r\n\r\n", "HTTP/1.1 304 Not Modified\r\nconnection: close\r\n\r\n"],
  ["GET", "HTTP/1.0 200 OK\r\nTrailer: X\r\n\r\nok", "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nok"],
  ["GET", "HTTP/1.1 099 Low\r\n\r\n", "HTTP/1.1 502"],
  ["GET", `HTTP/1.1 101 Unasked\r\n${UPGRADE}\r\n`, "HTTP/1.1 502"],
  ["GET", "SSH-2.0\r\n", "HTTP/1.1 502"],
])("an unusual reply is passed on, or becomes a 502 (%#)", async (method, sent, expected) => {
  using host = await rawHost((socket) => socket.end(sent));
  await using proxy = await open();
  expect(await proxy.ask(`${method} ${host.url}`)).toStartWith(expected);
});
