import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { connect } from "node:net";
import { Health, Problem } from "../../runtime/protocol/health.ts";
import { fieldErrors } from "../../runtime/protocol/validate.ts";
import { startServer } from "../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer({
    PROFILE: "any label!",
    MAX_REQUEST_BYTES: "64KiB",
    MAX_TIMEOUT_SECONDS: 100,
    ISOLATION: "off",
  });
});
afterAll(() => server.stop());

async function problem(pending) {
  const response = await pending;
  const body = await response.json();
  expect(response.headers.get("content-type")).toBe("application/problem+json");
  expect(fieldErrors(Problem, body)).toEqual([]);
  expect(body.status).toBe(response.status);
  return body;
}

describe("health and the token", () => {
  test("/healthz answers without a token, and the first log line agrees with it", async () => {
    const health = await (await fetch(`${server.url}/healthz`)).json();
    expect(fieldErrors(Health, health)).toEqual([]);
    expect(health).toMatchObject({
      status: "ok",
      protocol: 1,
      profile: "any label!",
      runs: { max: 4 },
      isolation: { mode: "off" },
    });
    const { version, profile, isolation } = health;
    expect(JSON.parse(server.log().split("\n")[0])).toMatchObject({ version, profile, isolation, address: server.url });
  });

  test.each(["/healthz", "/v1/runs", "/metrics", "/openapi.json", "/nowhere"])(
    "%s refuses a wrong token",
    async (path) => {
      for (const token of ["wrong", server.token.slice(0, -1), server.token + server.token, ""]) {
        const reply = await problem(fetch(server.url + path, { headers: { authorization: `Bearer ${token}` } }));
        expect(reply).toMatchObject({ status: 401, code: "unauthorized" });
      }
      expect((await fetch(server.url + path)).status).toBe(path === "/healthz" ? 200 : 401);
    },
  );

  test("the token is checked before the body is read", async () => {
    const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
    socket.write("POST /v1/runs HTTP/1.1\r\nHost: x\r\nContent-Length: 1000\r\n\r\n{");
    const reply = await new Promise((resolve) => socket.once("data", resolve));
    socket.destroy();
    expect(String(reply)).toStartWith("HTTP/1.1 401");
  });
});

describe("a bad request", () => {
  const url = "https://example.com/a.git";
  const command = ["true"];
  test.each([
    [{}, "/command"],
    [{ command, agent: { name: "claude", prompt: "x" } }, "/command"],
    [{ command: [] }, "/command"],
    [{ command: "true" }, "/command"],
    [{ command: ["a\0b"] }, "/command/0"],
    [{ command, colour: 1 }, "/colour"],
    [{ command, repository: { url, branch: "x" } }, "/repository/branch"],
    [{ command, timeout_seconds: "5" }, "/timeout_seconds"],
    [{ command, timeout_seconds: 101 }, "/timeout_seconds"],
    [{ command, max_output_bytes: 2 ** 28 + 1 }, "/max_output_bytes"],
    [{ command, id: ".." }, "/id"],
    [{ command, id: "a/../b" }, "/id"],
    [{ command, repository: { url, ref: "--upload-pack=x" } }, "/repository/ref"],
    [{ command, repository: { url, ref: "a..b" } }, "/repository/ref"],
    [{ command, repository: { url, extra_refs: ["-x"] } }, "/repository/extra_refs/0"],
    [{ command, repository: { url: "--upload-pack=x" } }, "/repository/url"],
    [{ command, repository: { url: "file:///etc" } }, "/repository/url"],
    [{ command, repository: { url: "ssh://example.com/a" } }, "/repository/url"],
    [{ command, repository: { url: "ext::sh -c id" } }, "/repository/url"],
    [{ command, repository: { url: "https://me:hunter2@example.com/a" } }, "/repository/url"],
    [{ command, repository: {} }, "/repository"],
    [{ command, repository: { url }, database: { path: "../x.db" } }, "/database/path"],
    [{ command, repository: { url }, database: { path: "/etc/x.db" } }, "/database/path"],
    [{ command, database: { path: "x.db" } }, "/database/path"],
    [{ command, repository: { url }, working_directory: ".." }, "/working_directory"],
    [{ command, outputs: ["../*"] }, "/outputs/0"],
    [{ command, outputs: ["{a,..}/x"] }, "/outputs/0"],
    [{ command, env: { "A=B": "x" } }, "/env/A=B"],
    [{ command, env: { A: 1 } }, "/env/A"],
    [{ command, env: { SANDBOX_ID: "x" } }, "/env/SANDBOX_ID"],
    [{ command, secrets: { A: "hunter2\0" } }, "/secrets/A"],
    [{ command, setup_secrets: ["A"] }, "/setup_secrets/0"],
    [{ command, egress: { tier: "allowlist", allow: ["https://example.com"] } }, "/egress/allow/0"],
  ])("%j names %s", async (body, path) => {
    const reply = await problem(server.post("/v1/runs", body));
    expect(reply).toMatchObject({ status: 422, code: "invalid_request" });
    expect(reply.errors.map((error) => error.path)).toContain(path);
    expect(JSON.stringify(reply)).not.toContain("hunter2");
  });

  test("broken JSON is 400, and is not quoted", async () => {
    const reply = await problem(server.call("/v1/runs", { method: "POST", body: '{"secrets": {"A": hunter2}}' }));
    expect(reply).toMatchObject({ status: 400, code: "invalid_json" });
    expect(reply.detail).not.toContain("hunter2");
  });

  test("a large body is 413, with or without a length", async () => {
    const body = JSON.stringify({ command, stdin: "x".repeat(70_000) });
    for (const sent of [body, new Blob([body]).stream().pipeThrough(new TransformStream())]) {
      expect(await problem(server.call("/v1/runs", { method: "POST", body: sent }))).toMatchObject({
        status: 413,
        code: "too_large",
      });
    }
  });

  test("a tier that nothing would enforce is refused", async () => {
    expect((await problem(server.post("/v1/runs", { command, egress: { tier: "none" } }))).code).toBe(
      "egress_not_enforceable",
    );
    expect((await server.run({ command, egress: { tier: "open" } })).state).toBe("completed");
  });

  test.each([
    ["GET", "/v1/runs/nobody", 404, "run_not_found"],
    ["GET", "/v1/runs/nobody/output/neither?offset=x", 404, "run_not_found"],
    ["GET", "/openapi-json", 404, "not_found"],
    ["GET", "/v1/runs/..%2F..", 422, "invalid_request"],
    ["GET", "/v1/runs/%E0%A4%A", 422, "invalid_request"],
    ["GET", "/v1/runs?limit=0", 422, "invalid_request"],
    ["GET", "/v1/runs?cursor=x", 422, "invalid_request"],
    ["POST", "/v1/runs?wait=soon", 422, "invalid_request"],
    ["PUT", "/v1/blobs/abc", 422, "invalid_request"],
    ["PATCH", "/v1/runs", 405, "method_not_allowed"],
    ["GET", "/v2/runs", 404, "not_found"],
  ])("%s %s is %i", async (method, path, status, code) => {
    expect(await problem(server.call(path, { method }))).toMatchObject({ status, code });
  });

  test("a bad parameter is named in the words of the first release", async () => {
    const { id } = await server.run("true");
    const count = "must be a whole number from 0 to 9007199254740991";
    for (const [path, detail] of [
      ["?wait=86401", "The request is not valid. /wait: must be true, false, or up to 86400 seconds."],
      ["/output/stdout?offset=9007199254740992", `The request is not valid. /offset: ${count}.`],
      ["/output/stdout?follow=1", "The request is not valid. /follow: must be true or false."],
      ["/output/both?offset=x", "The stream's name is not valid. /: must be one of: stdout, stderr."],
      ["/artifacts/%E0", "The artifact's name is not valid. /name: must be percent-encoded UTF-8."],
    ]) {
      expect(await problem(server.call(`/v1/runs/${id}${path}`))).toMatchObject({ status: 422, detail });
    }
  });

  test("an artifact's name can't lead out of the run", async () => {
    const { id } = await server.run("true");
    for (const name of ["..%2Frun.json", "outputs%2F..%2F..%2Frun.json", "%2Fetc%2Fpasswd"]) {
      expect((await problem(server.call(`/v1/runs/${id}/artifacts/${name}`))).status).toBe(422);
    }
    expect((await problem(server.call(`/v1/runs/${id}/artifacts/run.json`))).code).toBe("artifact_not_found");
    expect((await problem(server.call(`/v1/runs/${id}/output/record`))).status).toBe(422);
  });
});

describe("runs", () => {
  test("waiting gives 200 and the finished run, or falls back to 202", async () => {
    const done = await server.post("/v1/runs?wait=true", { command: ["sh", "-c", "exit 3"] });
    expect([done.status, await done.json()]).toMatchObject([200, { state: "failed", exit_code: 3, error: null }]);
    const slow = await server.post("/v1/runs?wait=0.1", { id: "slow", command: ["sleep", "600"] });
    expect([slow.status, await slow.json()]).toMatchObject([202, { id: "slow", finished_at: null }]);

    for (let again = 0; again < 2; again++) expect((await server.client.cancelRun("slow")).state).toBe("cancelled");
    for (let again = 0; again < 2; again++)
      expect((await server.call("/v1/runs/slow", { method: "DELETE" })).status).toBe(204);
    expect((await server.call("/v1/runs/slow")).status).toBe(404);
  });

  test("pages list each run once, newest first, also when the cursor's run is deleted", async () => {
    await using own = await startServer();
    for (const id of ["a", "b", "c", "d", "e"]) await own.run({ id, command: ["sleep", "0.01"] });
    const first = await own.client.listRuns({ limit: 2 });
    await own.client.deleteRun("d");
    const rest = await own.client.listRuns({ cursor: first.next_cursor });
    expect([...first.runs, ...rest.runs].map(({ id }) => id)).toEqual(["e", "d", "c", "b", "a"]);
    expect(rest.next_cursor).toBeNull();
    const metrics = await (await own.call("/metrics")).text();
    expect(metrics).toContain('tasuku_runs_total{state="completed"} 5\n');
    expect(metrics).toContain("tasuku_runs_stored 4\n");
  });
});
