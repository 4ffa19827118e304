import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import { acquire, withSandbox } from "../../runtime/providers/index.ts";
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
