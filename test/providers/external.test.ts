import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { acquire, TasukuError, withSandbox } from "../../runtime/providers/index.ts";
import { canConfine } from "../support/confined.ts";
import { cleanEnv, exec } from "../support/programs.ts";
import { lacks, projectRoot } from "../support/scratch.ts";
import { makeAuthority, startTlsFront } from "../support/tls.ts";
import { startExternal } from "./support/hosts.ts";

const SLEEP = { command: ["sleep", "100"] };
let host;
const options = (more = {}) => ({
  run: {},
  secrets: { organization: host.secrets },
  fetch: host.front.fetch,
  retry: { attempts: 1 },
  ...more,
});
const withConfig = (config) => ({ ...host.profile, config: { ...host.profile.config, ...config } });

beforeAll(async () => {
  host = await startExternal({ MAX_RUNS: "1" });
});
afterAll(() => host.stop());
afterEach(() => {
  host.front.intercept = undefined;
});

test("every request carries the rendered header, and a wrong token is found before any run", async () => {
  await withSandbox(host.profile, options(), ({ client }) => client.createRun({ command: ["true"] }));
  const sent = new Set(host.front.requests.map(({ headers }) => headers.authorization));
  expect([...sent]).toEqual([`Bearer ${host.server.token}`]);
  const secrets = { organization: { HOST_TOKEN: "not-the-right-token" } };
  await expect(acquire(host.profile, options({ secrets }))).rejects.toMatchObject({ code: "unauthorized" });
});

test("sends nothing to a host whose certificate is not trusted, or is for another name", async () => {
  const authority = makeAuthority();
  const misnamed = startTlsFront(host.server.url, { hosts: ["other.example.test"], authority });
  const unknown = startTlsFront(host.server.url);
  for (const [front, fetch] of [
    [misnamed, misnamed.fetch],
    [unknown, undefined],
  ]) {
    await expect(acquire(withConfig({ base_url: front.url }), options({ fetch }))).rejects.toMatchObject({
      code: "untrusted_certificate",
    });
    expect(front.requests).toEqual([]);
    await front.stop();
  }
});

test("a full host has no room, and a 429 after the check says the same", async () => {
  const late = await acquire(host.profile, options());
  await withSandbox(host.profile, options(), async ({ client }) => {
    await client.createRun(SLEEP);
    await expect(acquire(host.profile, options())).rejects.toMatchObject({ code: "at_capacity", status: 429 });
    await expect(late.client.createRun(SLEEP)).rejects.toMatchObject({ code: "at_capacity", status: 429 });
  });
  await late.release();
});

test("timeout_minutes caps what the host is asked for", async () => {
  const asked = [];
  host.front.intercept = async (request, next) => {
    if (request.method === "POST") asked.push((await request.clone().json()).timeout_seconds);
    return next();
  };
  await withSandbox(host.profile, options(), async ({ client, maxTimeoutSeconds }) => {
    expect(maxTimeoutSeconds).toBe(300);
    for (const limit of [{}, { timeout_seconds: 9000 }, { timeout_seconds: 60 }]) {
      await client.waitForRun((await client.createRun({ command: ["true"], ...limit })).id);
    }
  });
  expect(asked).toEqual([300, 300, 60]);
});

test("release leaves another's run alone, even one whose id the lease tried", async () => {
  await host.server.client.waitForRun((await host.server.client.createRun({ id: "theirs", command: ["true"] })).id);
  const use = ({ client }) => client.createRun({ id: "theirs", command: ["false"] });
  await expect(withSandbox(host.profile, options(), use)).rejects.toMatchObject({ code: "id_conflict" });
  expect((await host.server.client.getRun("theirs")).state).toBe("completed");
});

test("release leaves another's run alone if the lease never sent its id, or learns late that it is taken", async () => {
  await host.server.client.waitForRun((await host.server.client.createRun({ id: "taken", command: ["true"] })).id);
  for (const [method, attempts] of [
    ["GET", 1],
    ["POST", 2],
  ]) {
    const use = ({ client }) => {
      let failures = 0;
      host.front.intercept = (request, next) =>
        request.method === method && failures++ === 0 ? new Response(null, { status: 502 }) : next();
      return client.createRun({ id: "taken", command: ["false"] });
    };
    await expect(withSandbox(host.profile, options({ retry: { attempts } }), use)).rejects.toThrow();
    expect((await host.server.client.getRun("taken")).state).toBe("completed");
  }
});

test("release deletes a run whose reply was lost, though its retry was refused", async () => {
  let tries = 0;
  host.front.intercept = async (request, next) => {
    if (request.method !== "POST") return next();
    if (tries++ > 0) return new Response(null, { status: 429 });
    expect((await next()).status).toBe(202);
    return new Response(null, { status: 502 });
  };
  const use = ({ client }) => client.createRun({ ...SLEEP, id: "lost" });
  await expect(withSandbox(host.profile, options({ retry: { attempts: 2 } }), use)).rejects.toMatchObject({
    status: 429,
  });
  await expect(host.server.client.getRun("lost")).rejects.toMatchObject({ code: "run_not_found" });
});

test("a token with a stray space is masked as the host quotes it", async () => {
  host.front.intercept = ({ headers }) =>
    new TasukuError("unauthorized", `Not ${headers.get("authorization")}.`).toResponse();
  const profile = { provider: "CLOUDFLARE_CONTAINER", config: { instance_class: "basic" } };
  const organization = { TASUKU_CONTROLLER_URL: host.front.url, TASUKU_CONTROLLER_TOKEN: "a-pasted-token " };
  await expect(acquire(profile, options({ secrets: { organization } }))).rejects.toThrow("Not Bearer ***.");
});

test("the token for a Worker on loopback never goes to HTTP_PROXY", async () => {
  let proxied = 0;
  using proxy = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => new Response(String(++proxied), { status: 500 }),
  });
  const code = `import { acquire } from ${JSON.stringify(join(projectRoot, "runtime/providers/index.ts"))};
    const profile = { provider: "CLOUDFLARE_CONTAINER", config: { instance_class: "basic" } };
    console.log((await acquire(profile, { run: {}, secrets: { organization: process.env } })).credentialMode);`;
  const env = cleanEnv({
    HTTP_PROXY: proxy.url.origin,
    TASUKU_CONTROLLER_URL: host.server.url,
    TASUKU_CONTROLLER_TOKEN: host.server.token,
  });
  const { stdout } = await exec([process.execPath, "-e", code], { env });
  expect([stdout, proxied]).toEqual(["OUTBOUND\n", 0]);
});

test("a failed release does not hide the result or the first error from a caller who listens for it", async () => {
  const reported = [];
  const onReleaseError = ({ code }) => reported.push(code);
  host.front.intercept = (request, next) =>
    request.method === "DELETE" ? new Response(null, { status: 500 }) : next();
  const use = async ({ client }) => (await client.waitForRun((await client.createRun({ command: ["true"] })).id)).state;
  expect(await withSandbox(host.profile, options({ onReleaseError }), use)).toBe("completed");
  expect(reported).toEqual(["release_failed"]);
  await expect(withSandbox(host.profile, options(), use)).rejects.toMatchObject({ code: "release_failed" });
  const failing = (lease) => use(lease).then(() => Promise.reject(new Error("First")));
  await expect(withSandbox(host.profile, options(), failing)).rejects.toThrow("First");
});

test("a profile that asks for OUTBOUND refuses a host that would give the run its secrets", async () => {
  await expect(acquire(withConfig({ credential_mode: "OUTBOUND" }), options())).rejects.toMatchObject({
    code: "credential_mode_unsupported",
  });
});

test.skipIf(lacks(canConfine, "a Linux that can confine runs"))(
  "a confining host keeps the secrets only if its profile asks",
  async () => {
    const confining = await startExternal({ ISOLATION: "enforce" });
    await using _ = { [Symbol.asyncDispose]: confining.stop };
    const seenWith = (config) =>
      withSandbox(
        { ...confining.profile, config: { ...confining.profile.config, ...config } },
        options({ secrets: { organization: confining.secrets }, fetch: confining.front.fetch }),
        async ({ client }) => {
          const { id } = await client.createRun({ command: ["printenv", "KEY"], secrets: { KEY: "invented-value" } });
          return (await client.waitForRun(id)).stdout.tail;
        },
      );
    expect(await seenWith({ credential_mode: "OUTBOUND" })).toStartWith("tasuku-placeholder-");
    expect(await seenWith({})).toBe("***\n");
  },
);
