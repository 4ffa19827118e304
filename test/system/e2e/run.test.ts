import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { RunRequest } from "../../../runtime/protocol/request.ts";
import { cleanEnv, exec, git, makeRepository, tasukuRuntime } from "../../support/programs.ts";
import { makeNotesDatabase, sql } from "../../support/runs.ts";
import { chinook, lacks, projectRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
let env;
beforeAll(async () => {
  server = await startServer();
  env = cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token, TASUKU_RUNTIME_URL: server.url });
});
afterAll(() => server.stop());

const run = (args, options = {}) =>
  exec([tasukuRuntime, "run", ...args], { ...options, env: { ...env, ...options.env } });

function digestOfTree(folder) {
  const paths = [...new Bun.Glob("**").scanSync({ cwd: folder, dot: true })].sort();
  return paths.map((path) => `${path} ${Bun.hash(readFileSync(join(folder, path)))}`);
}

test.skipIf(lacks(chinook && existsSync(join(projectRoot, ".git")), "the Chinook database and this project's history"))(
  "a script on a clone of this project and Chinook: the diff is exactly what it did, and the originals are unchanged",
  async () => {
    const [clone, out] = [join(scratch(), "clone"), scratch()];
    git(projectRoot, "clone", "--quiet", projectRoot, clone);
    const originals = () => [digestOfTree(clone), digestOfTree(join(chinook, ".."))];
    const before = originals();
    const edit = sql("CREATE INDEX by_name ON Track (Name); UPDATE Track SET UnitPrice = 1.29 WHERE GenreId = 5");
    const result = await run([
      "--repo",
      clone,
      "--db",
      chinook,
      "--id",
      "chinook",
      "--out",
      out,
      "--",
      "sh",
      "-c",
      `echo '# edited' >> bunfig.toml; ${edit}; echo done`,
    ]);
    expect([result.code, result.stdout]).toEqual([0, "done\n"]);
    expect(result.stderr).toContain("0.99 → 1.29");

    const diff = await server.client.diff("chinook");
    expect(diff.files).toEqual([{ path: "bunfig.toml", status: "modified", additions: 1, deletions: 0 }]);
    expect(diff.schema).toMatchObject([{ type: "index", name: "by_name", change: "created" }]);
    expect(diff.tables).toMatchObject([
      { name: "Track", rows_before: 3503, rows_after: 3503, inserted: 0, updated: 12, deleted: 0 },
    ]);
    expect(diff.tables[0].samples[0]).toEqual({
      op: "update",
      key: { TrackId: 111 },
      before: { UnitPrice: 0.99 },
      after: { UnitPrice: 1.29 },
    });
    expect(originals()).toEqual(before);
    git(clone, "fetch", "--quiet", join(out, "changes.bundle"), "tasuku/chinook");
    expect(git(clone, "diff", "--name-only", "HEAD", "FETCH_HEAD")).toBe("bunfig.toml");
  },
);

test("a repository and a database that the server has seen are not bundled, vacuumed or uploaded again", async () => {
  const args = ["--repo", makeRepository(), "--db", makeNotesDatabase()];
  const uploads = [];
  using relay = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      if (request.method === "PUT") uploads.push(pathname);
      const body = ["PUT", "POST"].includes(request.method) ? await request.bytes() : undefined;
      return fetch(server.url + pathname + search, { method: request.method, headers: request.headers, body });
    },
  });
  const stored = () =>
    [...new Bun.Glob("**/*.{bundle,sqlite,pack}").scanSync({ cwd: join(env.HOME, ".cache"), absolute: true })].map(
      (path) => [path, Bun.file(path).lastModified],
    );
  expect((await run([...args, "--url", relay.url.origin, "true"])).code).toBe(0);
  const first = [stored(), readdirSync(join(server.workspace, "mirrors"))];
  expect(uploads.splice(0)).toHaveLength(2);
  expect((await run([...args, "--url", relay.url.origin, "true"])).code).toBe(0);
  expect([uploads, stored(), readdirSync(join(server.workspace, "mirrors"))]).toEqual([[], ...first]);
});

test("the flags reach the run, and --json prints only the run", async () => {
  const repository = makeRepository({ "a.txt": "first\n" });
  git(repository, "tag", "v1");
  git(writeFiles(repository, { "a.txt": "second\n" }), "commit", "--quiet", "--all", "--message=second");
  const out = scratch();
  const flags = [
    ...[
      "--repo",
      repository,
      "--ref",
      "v1",
      "--extra-ref",
      "main",
      "--db",
      makeNotesDatabase(),
      "--db-env",
      "DB",
      "--db-format",
      "file-url",
    ],
    ...[
      "--env",
      "A=1=2",
      "--env",
      "B",
      "--secret",
      "KEY",
      "--setup",
      "echo set > up.txt",
      "--stdin",
      "-",
      "--output",
      "up.txt",
      "--out",
      out,
      "--json",
    ],
  ];
  const script = 'cat a.txt -; git show origin/main:a.txt; echo "$A $B $KEY ${DB%%/*}"';
  const result = await run([...flags, "--", "sh", "-c", script], {
    stdin: "input\n",
    env: { B: "b", KEY: "a-secret-value" },
  });
  expect(JSON.parse(result.stdout)).toMatchObject({
    state: "completed",
    stdout: { tail: "first\ninput\nsecond\n1=2 b *** file:\n" },
  });
  expect(readFileSync(join(out, "outputs", "up.txt"), "utf8")).toBe("set\n");
});

test("every request field has a flag", async () => {
  const flagOf = {
    command: "<command...>",
    repository: "--repo",
    database: "--db",
    secrets: "--secret",
    setup_secrets: "--setup-secret",
    setup_only_secrets: "--setup-only-secret",
    secret_hosts: "--secret-host",
    timeout_seconds: "--timeout",
    outputs: "--output",
    labels: "--label ",
    databases: "--extra-db ",
    cache: "--cache-scope ",
    files: "--file ",
    checks: "--check ",
    variables: "--variable ",
    limits: "--memory-limit ",
  };
  const { stdout } = await run(["--help"]);
  const fields = Object.keys(RunRequest.properties);
  expect(fields.filter((field) => !stdout.includes(flagOf[field] ?? `--${field.replaceAll("_", "-")} `))).toEqual([]);
});

test.each([
  [["sh", "-c", "exit 42"], 42, "exit status 42"],
  [["sh", "-c", "kill -KILL $$"], 137, "SIGKILL"],
  [["--timeout", "0.2", "sleep", "600"], 124, "timed out"],
  [["no-such-program"], 125, "command_not_found"],
  [[], 2, "Give either a command"],
  [["--repo", "/nonexistent", "true"], 2, "no folder"],
  [["--repo", "git@example.com:a/b.git", "true"], 2, "must be an http or https URL"],
  [["--db", "/nonexistent.db", "true"], 2, "no file"],
  [["--secret", "UNSET", "true"], 2, "UNSET is not set"],
  [["--samples", "many", "true"], 2, "--samples takes a number"],
])("run %j exits %i", async (args, code, message) => {
  expect(await run(args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

test("the token goes over plain HTTP to loopback only, and never by way of a proxy", async () => {
  const seen = [];
  using proxy = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) => new Response(null, { status: seen.push(url) && 500 }),
  });
  const proxied = { env: { HTTP_PROXY: proxy.url.origin, http_proxy: proxy.url.origin } };
  expect(await run(["--url", "http://runtime.example.com", "true"], proxied)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not loopback"),
  });
  expect([(await run(["true"], proxied)).code, seen]).toEqual([0, []]);
});

test("Ctrl-C cancels the run, and its work still comes home", async () => {
  const out = scratch();
  const script = "echo work > a.txt; echo ready; sleep 600";
  const child = Bun.spawn([tasukuRuntime, "run", "--out", out, "sh", "-c", script], { env, stderr: "ignore" });
  await child.stdout.getReader().read();
  child.kill("SIGINT");
  expect(await child.exited).toBe(130);
  expect(readFileSync(join(out, "files.diff"), "utf8")).toContain("+work");
});

test("healthz exits 0 only for a healthy server and a good token", async () => {
  const healthz = (extra, ...args) => exec([tasukuRuntime, "healthz", ...args], { env: cleanEnv(extra) });
  const healthy = await healthz({ TASUKU_RUNTIME_PORT: new URL(server.url).port });
  expect([healthy.code, JSON.parse(healthy.stdout).status]).toEqual([0, "ok"]);
  expect((await healthz({ TASUKU_RUNTIME_TOKEN: "a-wrong-token-0123456789" }, "--url", server.url)).code).toBe(1);
  const stopped = await startServer();
  await stopped.stop();
  expect(await healthz({}, "--url", stopped.url)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(stopped.url),
  });
});
