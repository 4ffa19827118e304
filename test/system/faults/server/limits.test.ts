// Each limit in docs/protocol.md and docs/server.md.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { decodeRunRequest } from "../../../../runtime/protocol/request-rules.ts";
import { artifactNames, makeNotesDatabase, sql, warningCodes } from "../../../support/runs.ts";
import { startServer } from "../../../support/server.ts";
import { complaints, expectAtRest, TIMEOUT } from "./support.ts";

let server;
beforeAll(async () => {
  const sizes = { MAX_BLOB_BYTES: "64KiB", MAX_FILE_BYTES: "32KiB", MAX_ARTIFACT_BYTES: "4KiB", MAX_OUTPUTS_BYTES: 10 };
  server = await startServer({ ...sizes, MAX_OUTPUTS_FILES: 2, MAX_TIMEOUT_SECONDS: 1000 });
}, TIMEOUT);
afterAll(() => server.stop());

const many = (count, item) => Array.from({ length: count }, () => item);
const variables = (count) => Object.fromEntries(many(count).map((_, index) => [`V${index}`, "value"]));
const nested = (levels) => many(levels - 1).reduce((inner) => ({ inner }), {});
const bundle = "0".repeat(64);

test.each([
  ["/id", 64, (size) => ({ id: "a".repeat(size) })],
  ["/command", 4096, (size) => ({ command: many(size, "a") })],
  ["/command/1", 128 * 1024 - 1, (size) => ({ command: ["a", "é".repeat(1000) + "a".repeat(size - 2000)] })],
  ["/env", 1024, (size) => ({ env: variables(size) })],
  ["/env/A", 128 * 1024 - 3, (size) => ({ env: { A: "a".repeat(size) } })],
  ["/secrets", 1024, (size) => ({ secrets: variables(size) })],
  ["/setup", 64, (size) => ({ setup: many(size, ["a"]) })],
  ["/setup/0", 4096, (size) => ({ setup: [many(size, "a")] })],
  ["/outputs", 64, (size) => ({ outputs: many(size, "a") })],
  ["/repository/extra_refs", 64, (size) => ({ repository: { bundle, extra_refs: many(size, "a") } })],
  ["/egress/allow", 256, (size) => ({ egress: { tier: "allowlist", allow: many(size, "example.com") } })],
  ["/secret_hosts/A", 256, (size) => ({ secrets: { A: "a" }, secret_hosts: { A: many(size, "example.com") } })],
  ["/max_output_bytes", 256 * 2 ** 20, (size) => ({ max_output_bytes: size })],
  ["/samples", 1000, (size) => ({ samples: size })],
  [
    "/agent/output_schema",
    64,
    (size) => ({ command: undefined, agent: { name: "codex", prompt: "a", output_schema: nested(size) } }),
  ],
])("%s takes %d, and one more is refused by name", async (path, limit, make) => {
  const request = (size) => JSON.parse(JSON.stringify({ command: ["true"], ...make(size) }));
  expect(decodeRunRequest(request(limit))).toEqual(request(limit));
  const reply = await server.post("/v1/runs", request(limit + 1));
  expect(await reply.json()).toMatchObject({ status: 422, code: "invalid_request", errors: [{ path }] });
});

test("the server's own limits are named in the refusal", async () => {
  const refusal = async (pending) => (await pending).json();
  const raw = (body) => server.call("/v1/runs", { method: "POST", body });
  const cases = [
    [server.post("/v1/runs", { command: ["true"], timeout_seconds: 1001 }), 422, "1000"],
    [server.call("/v1/runs?limit=501"), 422, "500"],
    [server.call("/v1/runs?wait=86401", { method: "POST" }), 422, "86400"],
    [raw(" ".repeat(2 ** 20 + 1)), 413, "1048576"],
    [server.call(`/v1/blobs/${bundle}`, { method: "PUT", body: Buffer.alloc(65_537) }), 413, "65536"],
    [
      raw(`{"agent":{"name":"codex","prompt":"a","output_schema":{"a":${"[".repeat(400_000)}${"]".repeat(400_000)}}}}`),
      422,
      "64",
    ],
  ];
  for (const [pending, status, limit] of cases) {
    expect(await refusal(pending)).toMatchObject({ status, detail: expect.stringContaining(limit) });
  }
});

test("the refusal of a huge field name still fits what a client reads", async () => {
  const refused = await server.client
    .createRun({ command: ["true"], ["x".repeat(500_000)]: 1 })
    .catch((error) => error);
  expect(refused.code).toBe("invalid_request");
});

test(
  "what is too large to keep is named in a warning, and the rest is kept",
  async () => {
    const script = `head -c 32769 /dev/zero > large; head -c 9000 /dev/urandom > noise; ${sql("DELETE FROM notes")}
    echo 0123456789 > out-0; for n in 1 2 3; do echo > out-$n; done`;
    const run = await server.run(script, {
      database: { blob: await server.upload(makeNotesDatabase()) },
      outputs: ["out-*"],
    });
    expect(run).toMatchObject({ state: "completed", summary: { files: { added: 5 }, rows: { deleted: 2 } } });
    expect(warningCodes(run).sort()).toEqual([
      ...many(3, "artifact_too_large"),
      "file_too_large",
      ...many(2, "output_too_large"),
    ]);
    expect(artifactNames(run)).toEqual([
      "db.diff.json",
      "metadata.json",
      "outputs/out-1",
      "outputs/out-2",
      "report.html",
      "schema.diff",
      "summary.json",
    ]);
  },
  TIMEOUT,
);

test(
  "reading a run's changes has a deadline",
  async () => {
    await using hasty = await startServer({ FINALIZE_SECONDS: 1 });
    // Git waits for ever to read this one.
    expect(await hasty.run("mkfifo .gitignore")).toMatchObject({
      state: "failed",
      error: { code: "inspection_timed_out" },
    });
    await expectAtRest(hasty);
    expect(complaints(hasty)).toEqual([]);
  },
  TIMEOUT,
);
