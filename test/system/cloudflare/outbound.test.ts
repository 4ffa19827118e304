import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DAYTONA_KEY, daytonaProfile, startDaytona } from "../../providers/support/daytona.ts";
import { cleanEnv, git, makeRepository } from "../../support/programs.ts";
import { lacks } from "../../support/scratch.ts";
import { CONTROLLER_TOKEN, sh, startController } from "./support/controller.ts";
import { lacksWrangler } from "./support/wrangler.ts";

const TOKEN = "ghs_inventedRepositoryToken";
const KEY = "sk-invented-model-key";
const BASIC = btoa(`x-access-token:${TOKEN}`);

/** A git host that, given the token, would take a push as readily as a fetch. */
function gitHost(folder) {
  return async (request) => {
    if (request.headers.get("authorization") !== `Basic ${BASIC}`) return new Response(null, { status: 403 });
    const { pathname, search } = new URL(request.url);
    const env = cleanEnv({
      ...{ GIT_PROJECT_ROOT: folder, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "test", REQUEST_METHOD: request.method },
      ...{ PATH_INFO: pathname.replace(/^.*\.git/, "/.git"), QUERY_STRING: search.slice(1) },
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
      GIT_PROTOCOL: request.headers.get("git-protocol") ?? "",
    });
    const { stdout } = Bun.spawnSync(["git", "http-backend"], { env, stdin: await request.bytes() });
    const headers = { "content-type": /Content-Type: (\S+)/.exec(stdout.toString())[1] };
    return new Response(stdout.subarray(stdout.indexOf("\r\n\r\n") + 4), { headers });
  };
}

describe.skipIf(lacksWrangler || lacks(Bun.which("curl"), "curl"))("the outbound handler", () => {
  let worker;
  beforeAll(async () => {
    worker = await startController();
  });
  afterAll(() => worker.stop());
  afterEach(async () => {
    worker.internet.requests.length = 0;
    await worker.expectIdle();
    const stored = [...new Bun.Glob("**").scanSync(worker.state)].map((path) =>
      readFileSync(join(worker.state, path), "latin1"),
    );
    expect(stored.join()).toContain("containerToken");
    const everything = [
      ...stored,
      ...worker.platform.containers.flatMap(({ received }) => received),
      worker.log(),
    ].join();
    expect([TOKEN, BASIC, KEY, CONTROLLER_TOKEN].filter((secret) => everything.includes(secret))).toEqual([]);
  });
  const reached = () => worker.internet.requests.map(({ method, url }) => `${method} ${url}`);

  test("fetches a private repository with a token that the container never has, and refuses a push", async () => {
    const origin = makeRepository({ "README.md": "private\n" });
    worker.internet.answer = gitHost(origin);
    const url = "https://git.example.test/acme/app.git";
    // The run has a placeholder that does fetch, and may reach every host.
    const script = `cat README.md; git commit -qm More --allow-empty
      header="http.extraHeader=Authorization: Basic $(printf x-access-token:$GITHUB_TOKEN | base64 | tr -d '\\n')"
      git -c "$header" ls-remote ${url} > /dev/null && echo fetched
      git -c "$header" ls-remote https://git.example.test/acme/other.git || echo refused
      git -c "$header" push ${url} HEAD:refs/heads/pushed || echo refused`;
    const run = await worker.run({
      ...sh(script),
      repository: { url, token: TOKEN },
      secrets: { GITHUB_TOKEN: TOKEN },
      egress: { tier: "open" },
    });
    expect(run).toMatchObject({
      error: null,
      base_commit: git(origin, "rev-parse", "HEAD"),
      stdout: { tail: "private\nfetched\nrefused\nrefused\n" },
      stderr: { tail: expect.stringContaining("A sandbox never pushes") },
    });
    expect(git(origin, "branch", "--format=%(refname:short)")).toBe("main");
    expect(new Set(reached())).toEqual(
      new Set([`GET ${url}/info/refs?service=git-upload-pack`, `POST ${url}/git-upload-pack`]),
    );
  });

  test("adds a secret for its own host over HTTPS, masks it in the reply, and lets it follow no redirect", async () => {
    worker.internet.answer = async (request) => {
      if (request.url.endsWith("/moved")) return Response.redirect("https://other.example.test/landing", 307);
      const key = request.headers.get("x-api-key");
      const body = Bun.gzipSync(`got ${key} and ${await request.text()}\n`);
      return new Response(body, { headers: { "x-quoted": key, "content-encoding": "gzip" } });
    };
    const script = `ask() { curl -sS -L -H "x-api-key: $KEY" "$@"; }
      ask -d data https://api.example.test/; ask http://api.example.test/; ask https://api.example.test/moved`;
    const run = await worker.run({
      ...sh(script),
      secrets: { KEY },
      secret_hosts: { KEY: ["api.example.test"] },
      egress: { tier: "allowlist", allow: ["*.example.test"] },
    });
    expect(run.stdout.tail.split("\n")).toEqual([
      "got *** and data",
      "tasuku-runtime: Credentials are added over HTTPS only.",
      "tasuku-runtime: This secret may not be sent to other.example.test: see secret_hosts.",
      "",
    ]);
    expect(reached()).toEqual(["POST https://api.example.test/", "GET https://api.example.test/moved"]);
    expect(worker.internet.requests[0].headers["x-api-key"]).toBe(KEY);
  });

  test("tells a HEAD request with a secret the size of a download", async () => {
    worker.internet.answer = () => new Response("x".repeat(1234), { headers: { "content-length": "1234" } });
    const run = await worker.run({
      ...sh('curl -sSI -H "x-api-key: $KEY" https://api.example.test/'),
      secrets: { KEY },
      secret_hosts: { KEY: ["api.example.test"] },
      egress: { tier: "open" },
    });
    expect(run.stdout.tail).toMatch(/^content-length: 1234\r$/im);
  });

  test.each([
    [undefined, []],
    [{ tier: "allowlist", allow: ["a.example.test"] }, ["a"]],
    [{ tier: "open" }, ["a", "b"]],
  ])("enforces the egress %j, and records it", async (egress, allowed) => {
    worker.internet.answer = () => new Response("reached");
    const run = await worker.run({ ...sh("curl -s https://a.example.test/ http://b.example.test/"), egress });
    expect(reached().map((line) => /\/\/(\w)/.exec(line)[1])).toEqual(allowed);
    const lines = [
      { host: "a.example.test", port: 443, allowed: allowed.includes("a") },
      { host: "b.example.test", port: 80, allowed: allowed.includes("b") },
    ];
    expect(run.egress).toMatchObject(lines);
    expect((await Array.fromAsync(worker.client.events(run.id))).filter(({ type }) => type === "egress")).toMatchObject(
      lines,
    );
    expect(worker.platform.containers.at(-1).options).toMatchObject({
      enableInternet: egress?.tier === "open",
      intercepts: ["http:*", "https:*"],
      env: {
        TASUKU_RUNTIME_ISOLATION: "provider",
        TASUKU_RUNTIME_EXTRA_CA_FILE: "/etc/cloudflare/certs/cloudflare-containers-ca.crt",
      },
    });
  });

  test("the providers library works in a Worker too, Daytona's client included", async () => {
    const daytona = startDaytona();
    worker.internet.answer = async (request) => {
      const { method, headers } = request;
      const body = request.body && (await request.bytes());
      return daytona.front.fetch(request.url.replace("http:", "https:"), { method, headers, body, redirect: "manual" });
    };
    const json = {
      profile: daytonaProfile(),
      secrets: { organization: { DAYTONA_API_KEY: DAYTONA_KEY } },
      request: sh("echo hi"),
    };
    const run = await (await worker.call("/__test/library", { json })).json();
    const left = daytona.living();
    await daytona.stop();
    expect([run.stdout.tail, left]).toEqual(["hi\n", []]);
  });
});
