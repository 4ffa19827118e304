// The round trip: a real server behind TLS does the work, and it arrives as a local sandbox.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { Type } from "@sinclair/typebox";
import { probeKernel } from "../../../runtime/process/confinement/kernel-probe.ts";
import { fieldErrors } from "../../../runtime/protocol/validate.ts";
import { runRemoteOperation } from "../../../runtime/statebox/operations/run-remote.ts";
import { startModelApi } from "../../support/model-api.ts";
import { cleanEnv, git, makeRepository } from "../../support/programs.ts";
import { filesHolding, sql as remoteSql } from "../../support/runs.ts";
import { isLinux, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { ADD_AGE, appAt, column, columnsOf, makeApp, read, SCHEMA, sql } from "../../support/statebox.ts";
import { startTlsFront } from "../../support/tls.ts";
import { installTools } from "../../support/tools.ts";

const MIGRATE = `echo '${ADD_AGE}' > migrations/002_age.sql && ${remoteSql(ADD_AGE)}`;

/** Gives the app's user the profiles `home` (the default) and `other`, and the secrets for them. */
function withProfiles(app, server, front) {
  const profile = (header) => ({
    provider: "EXTERNAL_RUNTIME",
    config: { base_url: front.url, auth_header_template: header, timeout_minutes: 10 },
  });
  const profiles = { home: profile("Bearer ${secrets.HOME_TOKEN}"), other: profile("Bearer ${secrets.OTHER_TOKEN}") };
  writeFiles(app.env.HOME, {
    ".config/statebox/providers.yml": JSON.stringify({ version: 1, default: "home", profiles }),
  });
  Object.assign(app.env, {
    HOME_TOKEN: server.token,
    TASUKU_RUNTIME_TOKEN: server.token,
    NODE_EXTRA_CA_CERTS: front.caFile,
  });
  return app;
}

describe("a command on an external host", () => {
  let server;
  let front;
  beforeAll(async () => {
    server = await startServer();
    front = startTlsFront(server.url);
  });
  afterAll(() => Promise.all([front.stop(), server.stop()]));

  const newApp = (options) => withProfiles(makeApp(options), server, front);
  const remotely = (app, script, ...flags) =>
    app.run("agent", "run", "--name", "far", "--url", front.url, ...flags, "--", "sh", "-c", script);
  const refs = (app) =>
    app
      .git("for-each-ref", "--format=%(refname)")
      .split("\n")
      .filter((ref) => !ref.startsWith("refs/statebox-checkpoints/far/"));

  test("its commits, loose work and rows come home, and promote lands them", async () => {
    const app = newApp({
      ignored: { ".env": "LOCAL_ONLY=never-uploaded-value\n" },
      config: "worktree:\n  include: [.env]\n",
    });
    const viaPath = `bun -e 'new (require("bun:sqlite").Database)("./dev.db").run("DELETE FROM posts WHERE id = 3")'`;
    const script = `echo two > app.txt; git commit -qam "Remote commit"; git tag planted; ${MIGRATE}; ${viaPath}; ls -A; sleep 0.1`;
    const result = await remotely(app, script);
    expect([result.code, result.stdout.includes(".env")], result.stderr).toEqual([0, false]);
    expect(await filesHolding(server.workspace, "never-uploaded-value")).toEqual([]);
    expect(refs(app)).toEqual(["refs/heads/main", "refs/heads/statebox/far"]);
    expect(app.git("log", "--format=%s", "main..statebox/far")).toBe("Work of sandbox far\nRemote commit");

    const diff = await app.json("diff", "far");
    expect(diff).toMatchObject({
      state: "completed",
      live: false,
      schema: [{ name: "users" }],
      tables: [{ name: "posts", deleted: 1 }],
    });
    expect(diff.files.map(({ path }) => path)).toEqual(["app.txt", "migrations/002_age.sql"]);
    await app.refused("confirmation_required", "promote", "far", "--dry-run");
    await app.json("promote", "far", "--yes");
    expect([read(app.root, "app.txt"), columnsOf(app.db, "users").at(-1)]).toEqual(["two\n", "age"]);
  });

  test("a second run uploads nothing, and a profile's runs are removed from the host", async () => {
    const app = newApp();
    const uploads = () => front.requests.splice(0).filter(({ method }) => method === "PUT").length;
    await app.json("agent", "run", "--on", "home", "--", "true");
    expect(uploads()).toBeGreaterThan(0);
    const second = await app.json("agent", "run", "--remote", "--", "true");
    expect(fieldErrors(Type.Omit(runRemoteOperation.output, ["summary"]), second)).toEqual([]);
    expect([uploads(), second.origin, second.run.state]).toEqual([0, "remote", "completed"]);
    expect((await server.call(`/v1/runs/${second.run.id}`)).status).toBe(404);
  });

  test("attempts and a later turn work on a profile, though it keeps no run", async () => {
    const app = newApp();
    const append = ["--", "sh", "-c", "echo $SANDBOX_ATTEMPT >> app.txt"];
    const { sandboxes } = await app.json("agent", "run", "--attempts", "2", "--name", "x", "--on", "home", ...append);
    expect(sandboxes.map(({ undecided }) => undecided)).toEqual(["needs_consent", "needs_consent"]);
    const { project_path, turns } = await app.json("agent", "run", "--continue", "x-2", ...append);
    expect([read(project_path, "app.txt"), turns[1].host]).toEqual(["one\n2\n2\n", "home"]);
  });

  test("--kind picks the repository's profile, and a failure before the run leaves nothing", async () => {
    const app = newApp({ config: "provider:\n  kinds: {review: other}\n" });
    for (const [flags, message] of [
      [["--kind", "review"], "OTHER_TOKEN"],
      [["--on", "hom"], "Did you mean home?"],
      [["--secret", "UNSET"], "UNSET is not set"],
      [["--egress", "none"], "isolation is off"],
    ].slice(0, (await server.client.health()).isolation.mode === "off" ? 4 : 3)) {
      const result = await app.run("agent", "run", ...flags, "--", "true");
      expect([result.code > 0, result.stderr]).toEqual([true, expect.stringContaining(message)]);
    }
    expect([await app.json("list"), refs(app)]).toEqual([[], ["refs/heads/main"]]);
  });

  test("setup and secrets reach the run, and it exits as the command did", async () => {
    const app = newApp();
    app.env.KEY = "a-secret-value";
    const result = await remotely(
      app,
      'echo "$KEY"; cat made.txt; exit 7',
      "--secret",
      "KEY",
      "--setup",
      "echo made > made.txt",
    );
    expect([result.code, result.stdout]).toEqual([7, "***\nmade\n"]);
    expect(await app.json("show", "far")).toMatchObject({ state: "failed", exit_code: 7 });
  });

  test("in a monorepo it starts in the project's folder, with every configured variable", async () => {
    const config = "version: 1\ndatabase:\n  path: ./dev.db\n  sandbox_path_env: [ONE, TWO]\n";
    const top = makeRepository(
      { "apps/web/statebox.yml": config, ".gitignore": "dev.db\n" },
      { folder: join(scratch(), "mono") },
    );
    const app = withProfiles(appAt(join(top, "apps/web")), server, front);
    sql(app.db, SCHEMA);
    const result = await remotely(app, '[ "$ONE" -ef dev.db ] && [ "$TWO" -ef dev.db ] && echo x > new.txt');
    expect(result.code, result.stderr).toBe(0);
    expect((await app.json("diff", "far")).files).toMatchObject([{ path: "apps/web/new.txt" }]);
  });

  test("Ctrl-C cancels the run and keeps its work", async () => {
    const app = newApp();
    const child = app.start([
      "agent",
      "run",
      "--name",
      "far",
      "--on",
      "home",
      "--",
      "sh",
      "-c",
      `${MIGRATE}; echo ready; sleep 600`,
    ]);
    await child.stdout.getReader().read();
    child.kill("SIGINT");
    expect(await child.exited).toBe(130);
    expect(await app.json("diff", "far")).toMatchObject({
      state: "failed",
      files: [{ status: "added" }],
      schema: [{ name: "users" }],
    });
    expect((await server.client.health()).runs.active).toBe(0);
  });

  test("what the run does to the sandbox's own files stays out", async () => {
    const app = newApp({ ignored: { ".env": "A=mine\n" }, config: "worktree:\n  include: [.env]\n" });
    const result = await remotely(
      app,
      "rm dev.db; echo A=theirs > .env; echo junk > dev.db; echo ok > ok.txt; git add -f .; git commit -qm all",
    );
    expect(result.stderr).toContain("left out: .env");
    const { worktree_path, db_path } = await app.json("show", "far");
    expect([read(worktree_path, ".env"), readlinkSync(join(worktree_path, "dev.db"))]).toEqual(["A=mine\n", db_path]);
    expect((await app.json("diff", "far")).files).toMatchObject([{ path: "ok.txt" }]);
  });

  test("if the bundle is withheld for a secret in its history, the files still come home", async () => {
    const app = newApp();
    app.env.KEY = "a-secret-value";
    await remotely(app, 'git commit -q --allow-empty -m "$KEY"; echo ok > ok.txt', "--secret", "KEY");
    expect((await app.json("diff", "far")).files).toMatchObject([{ path: "ok.txt" }]);
    expect(app.git("log", "--all", "--format=%s")).not.toContain(app.env.KEY);
  });

  /** Has the host answer with another bundle, made by `forge` in a clone, and list it truthfully or not. */
  async function withForgedBundle(app, forge, { listed }) {
    const clone = join(scratch(), "forged");
    git(app.root, "clone", "--quiet", app.root, clone);
    forge(clone);
    git(clone, "bundle", "create", "--quiet", join(clone, "..", "forged.bundle"), "--all");
    const bytes = readFileSync(join(clone, "..", "forged.bundle"));
    front.intercept = async (request, next) => {
      if (request.url.endsWith("/changes.bundle")) return new Response(bytes);
      if (!listed || !request.url.endsWith("/events")) return next();
      const [before, end] = (await (await next()).text()).split("event: end\ndata: ");
      const { run } = JSON.parse(end);
      run.head_commit = git(clone, "rev-parse", "HEAD");
      Object.assign(
        run.artifacts.find(({ name }) => name === "changes.bundle"),
        { bytes: bytes.length, sha256: Bun.SHA256.hash(bytes, "hex") },
      );
      return new Response(`${before}event: end\ndata: ${JSON.stringify({ type: "end", run })}\n\n`);
    };
    const result = await remotely(app, "echo claimed > claimed.txt").finally(() => (front.intercept = undefined));
    return { ...result, head: git(clone, "rev-parse", "HEAD") };
  }

  const commitFile = (clone) => {
    git(writeFiles(clone, { "real.txt": "x" }), "add", ".");
    git(clone, "commit", "-qm", "Forged");
  };
  const intoDotGit = (clone) => {
    const entry = `040000 tree ${git(clone, "rev-parse", "HEAD^{tree}")}\t.git\n`;
    const tree = String(Bun.spawnSync(["git", "mktree"], { cwd: clone, stdin: Buffer.from(entry) }).stdout).trim();
    git(clone, "update-ref", "HEAD", git(clone, "commit-tree", "-p", "HEAD", "-m", "Forged", tree));
  };
  test.each([
    ["is not the one listed", commitFile, false, "SHA-256 differs"],
    [
      "does not descend from the base",
      (clone) => git(clone, "commit", "-q", "--amend", "-m", "Forged"),
      true,
      "do not descend",
    ],
    ["writes into .git", intoDotGit, true, "malformed"],
  ])("a bundle that %s is refused, and leaves nothing", async (_, forge, listed, message) => {
    const app = newApp();
    const { code, stderr, head } = await withForgedBundle(app, forge, { listed });
    expect([code, stderr]).toEqual([125, expect.stringContaining(message)]);
    expect([await app.json("list"), refs(app)]).toEqual([[], ["refs/heads/main"]]);
    expect(() => app.git("cat-file", "-e", head)).toThrow();
  });

  test("a bundle's other refs are ignored, and the diff is what it holds, not what the host claims", async () => {
    const app = newApp();
    const before = app.git("rev-parse", "main");
    await withForgedBundle(app, (clone) => [commitFile(clone), git(clone, "tag", "planted")], { listed: true });
    expect([refs(app), app.git("rev-parse", "main")]).toEqual([["refs/heads/main", "refs/heads/statebox/far"], before]);
    expect((await app.json("diff", "far")).files).toMatchObject([{ path: "real.txt" }]);
    expect(existsSync(join(app.root, ".git", "FETCH_HEAD"))).toBe(false);
  });
});

const canConfine = isLinux && probeKernel().lacking.length === 0 && Bun.which("node");

test.skipIf(lacks(canConfine, "Node, and a Linux that can confine runs")).each(["claude", "codex"])(
  "the real %s, confined on a server behind TLS, writes a migration, and promote lands it",
  async (name) => {
    const PATH = [
      join(installTools("test/agents"), "node_modules", ".bin"),
      dirname(Bun.which("node")),
      cleanEnv().PATH,
    ].join(":");
    await using server = await startServer({ ISOLATION: "enforce", EGRESS_PRIVATE: "127.0.0.1/32" }, { env: { PATH } });
    await using api = startModelApi({ steps: [MIGRATE], text: "Users have an age now." });
    const front = startTlsFront(server.url);
    const app = withProfiles(makeApp(), server, front);
    const { agent, secrets } = api.runFields(name);
    Object.assign(app.env, secrets);
    const flags = [
      "--agent",
      name,
      "--prompt",
      "Give users an age",
      "--base-url",
      agent.base_url,
      "--secret",
      ...Object.keys(secrets),
    ];
    const result = await app.run("agent", "run", "--name", "age", "--on", "home", ...flags).finally(front.stop);
    expect([result.code, result.stdout], result.stderr).toEqual([0, "Users have an age now.\n"]);
    expect(columnsOf(app.db, "users")).not.toContain("age");

    await app.json("promote", "age", "--yes");
    expect(read(app.root, "migrations/002_age.sql")).toBe(`${ADD_AGE}\n`);
    expect(column(app.db, "SELECT age FROM users")).toEqual([null, null]);
    expect(await filesHolding(dirname(app.root), api.key)).toEqual([]);
  },
  600_000,
);
