import { expect, test } from "bun:test";
import { renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readTokenFile } from "../../runtime/server/tokens.ts";
import { artifactNames, printed, warningCodes } from "../support/runs.ts";
import { eventually, scratch } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";

const [OLD, NEW, OTHER] = ["old", "new", "other"].map((name) => `invented-${name}-token-0123456789`);

function fileWith(content) {
  const path = join(scratch("tokens"), "tokens");
  writeFileSync(path, content);
  return path;
}

const logged = (server, message) =>
  server
    .log()
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter((line) => line.message === message);

test("a token file reads the same however it was saved", () => {
  const text = `# The bot\n${OLD}\n\n  ${NEW} \t\n#${OTHER}\n${OLD}`;
  const crlf = `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`;
  for (const content of [text, crlf, text.replaceAll("\n", "\r"), Buffer.from(crlf, "utf16le")]) {
    expect(readTokenFile(fileWith(content))).toEqual([OLD, NEW]);
  }
  expect(() => readTokenFile(fileWith(`${OLD}\nshort`))).toThrow("the token on line 2 must have 16 characters");
  expect(() => readTokenFile(fileWith("# the tokens of all our bots\n"))).toThrow("holds no token");
});

test("a lone token may start with #, but commenting out the last token makes no new one", () => {
  const path = fileWith(`#${OLD}\n`);
  expect(readTokenFile(path)).toEqual([`#${OLD}`]);
  expect(readTokenFile(path, [`#${OLD}`])).toEqual([`#${OLD}`]);
  expect(() => readTokenFile(path, [OLD])).toThrow("holds no token");
});

test("SIGHUP replaces the tokens, keeps them if the file is bad, and disturbs no run", async () => {
  // A link that is pointed elsewhere, as Kubernetes updates a secret.
  const [TOKEN_FILE, WORKSPACE] = [join(scratch("link"), "tokens"), scratch("ws")];
  symlinkSync(fileWith(`${OLD}\n${OTHER}\n`), TOKEN_FILE);
  const pointAt = (content) => {
    symlinkSync(fileWith(content), `${TOKEN_FILE}.new`);
    renameSync(`${TOKEN_FILE}.new`, TOKEN_FILE);
  };
  await using server = await startServer({ TOKEN_FILE, WORKSPACE });
  const as = (token, path) => server.call(path, { headers: { authorization: `Bearer ${token}` } });
  const statuses = () => Promise.all([OLD, NEW, OTHER].map(async (token) => (await as(token, "/v1/runs")).status));
  const hangUp = async (message) => {
    const before = logged(server, message).length;
    process.kill(server.pid, "SIGHUP");
    return eventually(() => logged(server, message)[before]);
  };
  const run = await server.start("echo kept > kept.txt; echo ready; sleep 600", {
    secrets: { KEY: "an-invented-key" },
  });
  await printed(server, run, "ready");
  expect(await statuses()).toEqual([200, 401, 200]);

  pointAt(`${NEW}\n${OTHER}\n`);
  expect(await hangUp("the tokens were read again")).toMatchObject({ tokens: 2, added: 1, removed: 1 });
  expect(await statuses()).toEqual([401, 200, 200]);
  const failed = "the tokens were not read again, and stay as they were";
  pointAt(`${OLD}\ntoo-short\n`);
  expect(await hangUp(failed)).toMatchObject({ level: "error", error: expect.stringContaining("line 2") });
  rmSync(TOKEN_FILE);
  await hangUp(failed);
  expect(await statuses()).toEqual([401, 200, 200]);
  const metrics = (await (await as(NEW, "/metrics")).text()).split("\n");
  expect(metrics).toContainValues([
    "tasuku_bearer_tokens 2",
    'tasuku_token_reloads_total{result="ok"} 1',
    'tasuku_token_reloads_total{result="failed"} 2',
  ]);
  expect(await (await as(NEW, `/v1/runs/${run.id}`)).json()).toMatchObject({ state: "running" });
  expect(server.log()).not.toMatch(/invented|too-short/);

  // The run began under a token that is gone, and its work can still be checked for secrets after a crash.
  await server.stop("SIGKILL");
  pointAt(`${OTHER}\n${NEW}\n`);
  await using next = await startServer({ TOKEN_FILE, WORKSPACE });
  const cut = await next.client.getRun(run.id);
  expect(warningCodes(cut)).toEqual([]);
  expect(artifactNames(cut)).toContain("files.diff");
});

test("the token may come in Tasuku-Authorization, and refused logins are logged at a bounded rate", async () => {
  await using server = await startServer();
  const status = async (headers, path = "/v1/runs") => (await fetch(server.url + path, { headers })).status;
  const ours = { "tasuku-authorization": `Bearer ${server.token}` };
  process.kill(server.pid, "SIGHUP");
  expect(await status(ours)).toBe(200);
  expect(await status({ ...ours, authorization: "Bearer the-proxy's-own" })).toBe(200);
  expect(await status({ "tasuku-authorization": `Bearer ${OLD}` }, "/healthz")).toBe(401);
  for (let count = 0; count < 29; count++) expect(await status({}, `/v1/runs/${OTHER}`)).toBe(401);

  expect(await server.stop()).toBe(0);
  await eventually(() => logged(server, "stopped").length > 0);
  const lines = logged(server, "login refused");
  expect(lines.slice(0, 2)).toMatchObject([
    { level: "warn", from: "127.0.0.1", reason: "wrong token", route: "/healthz" },
    { reason: "no token", route: "/v1/runs/{id}" },
  ]);
  expect(lines.slice(10)).toMatchObject([{ not_logged: 20 }]);
  expect(server.log()).not.toContain("invented");
});
