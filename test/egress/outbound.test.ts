// A run's network with placeholders, driven by curl and raw sockets against real TLS hosts on loopback.
import { afterAll, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { connect as connectTls, createServer as createTlsServer } from "node:tls";
import { brotliCompressSync } from "node:zlib";
import { openRunNetwork } from "../../runtime/egress/run-network.ts";
import { scratch } from "../support/scratch.ts";
import { makeAuthority, startTlsFront } from "../support/tls.ts";

const KEY = "invented-key-123";
const authority = makeAuthority();
const hosts = ["api.test", "other.test", "a.wild.test", "github.com"];
const ENCODERS = { gzip: Bun.gzipSync, br: brotliCompressSync, deflate: Bun.deflateSync };
const site = startTlsFront(
  async (request) => {
    const encoding = new URL(request.url).searchParams.get("encoding");
    const quoted = request.headers.get("authorization") ?? "";
    const body = `${quoted} ${await request.text()}`;
    const headers = { "x-quoted": quoted, ...(encoding && { "content-encoding": encoding }) };
    return new Response(encoding ? ENCODERS[encoding](body) : body, { headers });
  },
  { hosts, authority },
);
afterAll(() => site.stop());

/** Every name leads to loopback, and nothing is ever looked up. */
async function open(fields = {}, options = {}) {
  const decisions = [];
  const folder = scratch();
  const network = await openRunNetwork({
    request: {
      credential_mode: "OUTBOUND",
      egress: { tier: "open" },
      secrets: { KEY, OTHER: "invented-other-456" },
      secret_hosts: { KEY: ["api.test", "*.wild.test", "wrong.test", "github.com"], OTHER: ["other.test"] },
      ...fields,
    },
    folder,
    extraCaFile: authority.caFile,
    privateRanges: ["127.0.0.1/32"],
    resolve: async () => ["127.0.0.1"],
    onDecision: (decision) => decisions.push(decision),
    ...options,
  });
  network.enter("command");
  const { env, secrets } = network.variables("command", { PATH: process.env.PATH });
  const curl = async (url, ...args) => {
    const child = Bun.spawn(["curl", "-qsSi", "--suppress-connect-headers", "-m", "60", ...args, url], { env });
    return child.stdout.text();
  };
  const bearer = ["-H", `Authorization: Bearer ${secrets.KEY}`];
  const tunnel = async (host, port) => {
    const { username, password, port: proxyPort } = new URL(env.HTTPS_PROXY);
    const socket = connect(Number(proxyPort), "127.0.0.1").on("error", () => {});
    socket.write(
      `CONNECT ${host}:${port} HTTP/1.1\r\nProxy-Authorization: Basic ${btoa(`${username}:${password}`)}\r\n\r\n`,
    );
    const first = await new Promise((resolve) => socket.once("data", resolve));
    return Object.assign(socket, { early: first.toString().split("\r\n\r\n")[1] });
  };
  const secure = async (host, port) => {
    const socket = connectTls({
      socket: await tunnel(host, port),
      servername: host,
      ca: readFileSync(env.SSL_CERT_FILE),
    });
    await new Promise((resolve, reject) => socket.on("secureConnect", resolve).on("error", reject));
    return socket;
  };
  return { ...network, folder, env, secrets, decisions, curl, bearer, tunnel, secure };
}

const at = (host, path = "/") => `https://${host}:${site.port}${path}`;
const readAll = (socket) =>
  new Promise((resolve) => {
    let text = "";
    socket
      .on("data", (chunk) => (text += chunk))
      .on("end", () => resolve(text))
      .on("close", () => resolve(text));
  });

async function listen(server) {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  return { port: server.address().port, [Symbol.dispose]: () => server.close() };
}

test("a bound host gets the real value in headers alone, and what it quotes is masked", async () => {
  await using run = await open();
  expect(JSON.stringify([run.env, run.secrets])).not.toContain("invented");
  for (const file of readdirSync(run.folder)) {
    expect(readFileSync(join(run.folder, file), "utf8")).not.toMatch(/PRIVATE KEY|invented/);
  }
  for (const url of [at("api.test"), at("a.wild.test", "/?encoding=gzip"), at("API.test", "/?encoding=br")]) {
    const reply = await run.curl(
      url,
      ...run.bearer,
      "-d",
      run.secrets.KEY,
      "-H",
      "Host: other.test",
      "-H",
      "X-Forwarded-Host: a",
    );
    expect(reply).toMatch(/^HTTP\/1.1 200.*x-quoted: Bearer \*\*\*\r/is);
    expect(reply).toEndWith(`\r\n\r\nBearer *** ${run.secrets.KEY}`);
    const { headers } = site.requests.at(-1);
    expect(headers).toMatchObject({
      authorization: `Bearer ${KEY}`,
      host: new URL(url).host,
      "accept-encoding": "identity",
    });
    expect(headers).not.toContainAnyKeys(["x-forwarded-host", "proxy-authorization"]);
  }
  expect(await run.curl(at("api.test"), "-u", `me:${run.secrets.KEY}`)).toEndWith("\r\n\r\nBasic *** ");
  expect(site.requests.at(-1).headers.authorization).toBe(`Basic ${btoa(`me:${KEY}`)}`);
  expect(await run.curl(at("api.test"), ...run.bearer, "-I")).toMatch(/^HTTP\/1.1 200.*\r\n\r\n$/s);
  expect(await run.curl(at("api.test", "/?encoding=deflate"), ...run.bearer)).toMatch(/^HTTP\/1.1 502.*encoding/s);
  expect(await run.curl(at("api.test", "/?encoding=deflate"))).toStartWith("HTTP/1.1 200");
});

test("a request that the rules refuse never reaches the host", async () => {
  await using run = await open();
  const before = site.requests.length;
  const refusals = [
    [at("other.test"), [], /403.*may not be sent to other.test/s],
    [`http://api.test:${site.port}/`, [], /403.*HTTPS only/s],
    [at("api.test", "/a.git/git-receive-pack"), ["-d", "x"], /403.*never pushes/s],
    [at("github.com"), ["-d", "x"], /403.*No secret may write/s],
    [at("api.test"), ["-H", "Connection: Upgrade", "-H", "Upgrade: websocket"], /426/],
    [at("api.test"), ["--request-target", at("other.test")], /400.*must name a path/s],
    [at("wrong.test"), [], /502.*could not be verified.*ALTNAME/s],
  ];
  for (const [url, args, expected] of refusals) expect(await run.curl(url, ...run.bearer, ...args)).toMatch(expected);
  expect(run.decisions.filter(({ allowed }) => !allowed).map(({ host }) => host)).toEqual([
    "other.test",
    "api.test",
    "api.test",
    "github.com",
  ]);
  await using untrusting = await open({}, { extraCaFile: undefined });
  expect(await untrusting.curl(at("api.test"), ...untrusting.bearer)).toMatch(/502.*could not be verified/s);
  expect(site.requests.length).toBe(before);
});

test("TLS is ended only for bound hosts, by an authority that no other run trusts", async () => {
  await using run = await open({ secret_hosts: { KEY: ["api.test"] } });
  await using other = await open();
  expect(run.warnings).toMatchObject([{ code: "secret_without_hosts", message: expect.stringContaining("OTHER") }]);
  const issuerOf = async (host) => (await run.secure(host, site.port)).getPeerCertificate().issuer.CN;
  expect(await issuerOf("api.test")).toStartWith("tasuku-runtime");
  expect(await issuerOf("other.test")).toStartWith("Test authority");
  expect(await run.curl(at("other.test"), ...run.bearer)).toEndWith(`Bearer ${run.secrets.KEY} `);
  expect(await run.curl(at("api.test"), "--no-show-error", "--cacert", other.env.SSL_CERT_FILE)).toBe("");
  expect(await other.curl(at("api.test"), ...run.bearer)).toEndWith(`Bearer ${run.secrets.KEY} `);
});

test("another protocol at a bound host passes untouched, whichever side speaks first", async () => {
  await using run = await open();
  using echo = await listen(createServer((socket) => socket.pipe(socket)));
  using greeter = await listen(createServer((socket) => socket.end("hello")));
  const first = await run.tunnel("api.test", echo.port);
  expect(await readAll(first.end("SSH-2.0"))).toBe("SSH-2.0");
  const second = await run.tunnel("api.test", greeter.port);
  expect(second.early + (await readAll(second))).toBe("hello");
});

test("both bodies stream, a secret is masked across chunks, and a cut reply does not look whole", async () => {
  await using run = await open();
  const chunk = (text) => `${text.length.toString(16)}\r\n${text}\r\n`;
  const head = `HTTP/1.1 103 ${KEY}\r\nLink: ${KEY}\r\n\r\nHTTP/1.1 200 ${KEY}\r\n${KEY}: 1\r\nTransfer-Encoding: chunked\r\n\r\n`;
  using host = await listen(
    createTlsServer(authority.issue(hosts), (socket) =>
      socket
        .on("error", () => {})
        .on("data", (data) => {
          if (data.includes("ping")) socket.write(head + chunk(`pong ${KEY.slice(0, 5)}`));
          if (data.includes("more")) socket.end(chunk(`${KEY.slice(5)} last`));
        }),
    ),
  );
  const socket = await run.secure("api.test", host.port);
  socket.write(`POST / HTTP/1.1\r\nX-Key: ${run.secrets.KEY}\r\nTransfer-Encoding: chunked\r\n\r\n${chunk("ping")}`);
  socket.on("data", (data) => data.includes("pong") && socket.write(chunk("more")));
  const reply = await readAll(socket);
  expect(reply).toStartWith("HTTP/1.1 103 ***\r\nLink: ***\r\n\r\nHTTP/1.1 200 ***\r\n");
  expect(reply).not.toContain("inven");
  expect(reply).toEndWith(chunk("pong ") + chunk("*** last"));
});

test("large bodies pass whole, many at a time", async () => {
  await using run = await open();
  const body = "0123456789".repeat(1_000_000);
  const file = join(scratch(), "body");
  await Bun.write(file, body);
  const send = (args) => run.curl(at("api.test"), ...args, "--data-binary", `@${file}`);
  const replies = await Promise.all([run.bearer, run.bearer, [], []].map(send));
  expect(replies.map((reply) => reply.endsWith(` ${body}`))).toEqual([true, true, true, true]);
});

test("a WebSocket without a secret works at a bound host", async () => {
  await using run = await open();
  const switching = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
  const accept = (socket) =>
    socket.once("data", () => socket.once("data", (data) => socket.end(data)).write(switching));
  using host = await listen(createTlsServer(authority.issue(hosts), accept));
  const socket = await run.secure("api.test", host.port);
  socket
    .once("data", () => socket.write("frame"))
    .write("GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  expect(await readAll(socket)).toBe(`${switching}frame`);
});

test("a secret with the repository's token may only fetch that repository", async () => {
  await using run = await open({ repository: { url: at("api.test", "/app.git"), token: KEY } });
  expect(await run.curl(at("api.test", "/app/info/refs?service=git-upload-pack"), ...run.bearer)).toEndWith("*** ");
  expect(await run.curl(at("api.test", "/user"), ...run.bearer)).toMatch(/403.*do nothing else/s);
});

test.each([true, false])(
  "a slow reader gets all of a reply whose host has long closed (masked: %p)",
  async (masked) => {
    await using run = await open();
    const body = `${"0123456789".repeat(30_000)}end`;
    const { promise: closed, resolve } = Promise.withResolvers();
    const reply = (socket) =>
      socket.on("close", resolve).once("data", () => socket.end(`HTTP/1.1 200 OK\r\n\r\n${body}`));
    using host = await listen(createTlsServer(authority.issue(hosts), reply));
    const socket = await run.secure("api.test", host.port);
    socket.pause().write(`GET / HTTP/1.0\r\nX-Key: ${masked ? run.secrets.KEY : ""}\r\n\r\n`);
    await Promise.race([closed, Bun.sleep(200)]);
    const text = readAll(socket);
    socket.resume();
    expect((await text).endsWith(`\r\n\r\n${body}`)).toBe(true);
  },
);

test("a host that leaves before the request gives a 502, and one that the client leaves is told", async () => {
  await using run = await open();
  const [left, told] = [Promise.withResolvers(), Promise.withResolvers()];
  using leaving = await listen(
    createTlsServer(authority.issue(hosts), (socket) => socket.on("close", left.resolve).resume().end()),
  );
  const first = await run.secure("api.test", leaving.port);
  await Promise.race([left.promise, Bun.sleep(200)]);
  const request = `GET / HTTP/1.1\r\nX-Key: ${run.secrets.KEY}\r\n\r\n`;
  first.write(request);
  expect(await readAll(first)).toStartWith("HTTP/1.1 502");
  const stream = (socket) =>
    socket
      .on("error", () => {})
      .on("close", told.resolve)
      .once("data", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
  using streaming = await listen(createTlsServer(authority.issue(hosts), stream));
  const second = await run.secure("api.test", streaming.port);
  second.once("data", () => second.destroy()).write(request);
  await told.promise;
});

test("a reply that has no body keeps its length and encoding, and ends cleanly", async () => {
  await using run = await open();
  const answer = (socket) =>
    socket
      .on("error", () => {})
      .once("data", (data) => {
        const [, status, encoding] = /^\w+ \/(\d+)\/(\w+)/.exec(data);
        socket.end(`HTTP/1.1 ${status} ${KEY}\r\nContent-Encoding: ${encoding}\r\nContent-Length: 1234\r\n\r\n`);
      });
  using host = await listen(createTlsServer(authority.issue(hosts), answer));
  for (const [status, ...args] of [[200, "-I"], [304]]) {
    for (const encoding of ["identity", "gzip", "br", "zstd"]) {
      const url = `https://api.test:${host.port}/${status}/${encoding}`;
      const reply = await run.curl(url, ...run.bearer, ...args, "-w", "exit %{exitcode}");
      expect(reply).toStartWith(`HTTP/1.1 ${status} ***\r\n`);
      expect(reply).toEndWith(`Content-Encoding: ${encoding}\r\nContent-Length: 1234\r\n\r\nexit 0`);
    }
  }
});

test("a key with / and + is masked in each way that JSON encoders escape them", async () => {
  const key = "invented/key+12<3=";
  await using run = await open({ secrets: { KEY: key }, secret_hosts: { KEY: ["api.test"] } });
  const byLanguage = {
    php: String.raw`invented\/key+12<3=`,
    go: String.raw`invented/key+12\u003c3=`,
    gson: String.raw`invented/key+12\u003c3\u003d`,
    dotnet: String.raw`invented/key\u002B12\u003C3=`,
  };
  for (const quoted of Object.values(byLanguage)) {
    expect(JSON.parse(`"${quoted}"`)).toBe(key);
    expect(await run.curl(at("api.test"), ...run.bearer, "-d", quoted)).toEndWith("Bearer *** ***");
  }
});

test("a redirect is not followed with the key, and a key in its address is masked", async () => {
  await using run = await open();
  const redirect = (socket) =>
    socket
      .on("error", () => {})
      .once("data", () => socket.end(`HTTP/1.1 307 Moved\r\nLocation: ${at("other.test", `/?key=${KEY}`)}\r\n\r\n`));
  using host = await listen(createTlsServer(authority.issue(hosts), redirect));
  const before = site.requests.length;
  const reply = await run.curl(`https://api.test:${host.port}/`, ...run.bearer, "--location-trusted");
  expect(reply).toMatch(/^HTTP\/1.1 307.*\?key=\*\*\*\r.*HTTP\/1.1 403.*may not be sent to other.test/s);
  expect(site.requests.length).toBe(before);
});
