// Remote runs that start from a sandbox's own work: later turns, forks of a point, and attempts.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { probeKernel } from "../../../runtime/process/confinement/kernel-probe.ts";
import { pathWithAgents, signIn } from "../../support/local-agents.ts";
import { startModelApi, USAGE } from "../../support/model-api.ts";
import { cleanEnv, git } from "../../support/programs.ts";
import { filesHolding, sql as inFork } from "../../support/runs.ts";
import { eventually, isLinux, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { ADD_AGE, column, columnsOf, makeApp, read, sql } from "../../support/statebox.ts";

const titles = (path) => column(path, "SELECT title FROM posts");

describe("a command", () => {
  let server;
  beforeAll(async () => {
    server = await startServer({ MAX_RUNS: 8 });
  });
  afterAll(() => server.stop());
  const newApp = (options) => {
    const app = makeApp(options);
    app.env.TASUKU_RUNTIME_TOKEN = server.token;
    return app;
  };

  test("goes on at a server whose address has a path", async () => {
    using proxy = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      fetch(request) {
        const { pathname, search } = new URL(request.url);
        if (!pathname.startsWith("/behind/")) return new Response(null, { status: 404 });
        return fetch(new Request(server.url + pathname.slice("/behind".length) + search, request));
      },
    });
    const [app, url] = [newApp(), `${proxy.url.origin}/behind`];
    await app.json("agent", "run", "--name", "x", "--url", url, "--", "true");
    const { turns } = await app.json("agent", "run", "--continue", "x", "--", "true");
    expect(turns.map(({ host }) => host)).toEqual([url, url]);
  });

  test("goes on from local edits, commits, rows and migrations, and promote lands every turn", async () => {
    const app = newApp({ ignored: { ".env": "LOCAL=never-sent-value\n" }, config: "worktree:\n  include: [.env]\n" });
    const { project_path, db_path } = await app.sandbox("x", undefined, { "migrations/002_age.sql": ADD_AGE });
    await app.json("migrate", "x");
    writeFiles(project_path, { "app.txt": "local\n", "gone.txt": "" });
    sql(db_path, "DELETE FROM posts WHERE id = 1");
    const change = inFork("UPDATE users SET age = 3; DELETE FROM posts WHERE id = (SELECT min(id) FROM posts)");
    const script = `echo remote >> app.txt; rm gone.txt; ${change}`;
    const first = await app.json("agent", "run", "--continue", "x", "--url", server.url, "--", "sh", "-c", script);
    expect(first).toMatchObject({ id: "x", origin: "remote", state: "completed" });
    expect([read(project_path, "app.txt"), titles(db_path)]).toEqual(["local\nremote\n", ["three"]]);
    expect([existsSync(join(project_path, "gone.txt")), await filesHolding(server.workspace, "never-sent")]).toEqual([
      false,
      [],
    ]);

    // The host is that of the turn before. A database that the run leaves alone stays as it was sent.
    const second = await app.json("agent", "run", "--continue", "x", "--", "sh", "-c", "echo again >> app.txt");
    expect([second.turns.map(({ host }) => host), titles(db_path)]).toEqual([[server.url, server.url], ["three"]]);
    const [from, to] = second.turns.map(({ checkpoint }) => String(checkpoint));
    expect(await app.json("diff", "x", "--from", from, "--to", to)).toMatchObject({
      files: [{ path: "app.txt" }],
      tables: [],
    });
    await app.json("promote", "x", "--yes");
    expect([read(app.root, "app.txt"), columnsOf(app.db, "users").at(-1)]).toEqual(["local\nremote\nagain\n", "age"]);
    expect((await app.run("agent", "run", "--continue", "x", "--", "true")).stderr).toContain("has been promoted");
  });

  test("attempts start from a point, and are compared once the user agrees to run their code", async () => {
    const app = newApp();
    const source = await app.sandbox("source", ADD_AGE, { "app.txt": "point\n" });
    await app.json("checkpoint", "source");
    writeFiles(source.project_path, { "app.txt": "later\n" });
    const script = `echo $SANDBOX_ATTEMPT | tee -a app.txt; ${inFork("UPDATE users SET age = 1")}; [ $SANDBOX_ATTEMPT = 2 ]`;
    const flags = ["--attempts", "2", "--name", "x", "--from", "source:1", "--url", server.url, "--yes"];
    const { attempts, sandboxes } = await app.json("agent", "run", ...flags, "--", "sh", "-c", script);
    expect(
      attempts.map(({ sandbox }) => [sandbox.outcome, sandbox.origin, read(sandbox.project_path, "app.txt")]),
    ).toEqual([
      ["failed", "remote", "point\n1\n"],
      ["completed", "remote", "point\n2\n"],
    ]);
    expect(sandboxes[1]).toMatchObject({ promotable: true, summary: { schema: { changed: 1 } } });
    expect(column(attempts[1].sandbox.db_path, "SELECT age FROM users")).toEqual([1, 1]);
    expect(read(attempts[0].sandbox.artifacts["turn-1.log"])).toMatch(/^1\nRun x-1-\S+ failed/);
  });

  test("Ctrl-C cancels every attempt, and brings home the work of each", async () => {
    const app = newApp();
    const script = "echo $SANDBOX_ATTEMPT > app.txt; echo ready; sleep 600";
    const child = app.start([
      "agent",
      "run",
      "--attempts",
      "2",
      "--name",
      "x",
      "--url",
      server.url,
      "--",
      "sh",
      "-c",
      script,
    ]);
    const logs = ["x-1", "x-2"].map((id) => join(app.root, ".statebox", "runs", id, "turn-1.log"));
    await eventually(() => logs.every((log) => existsSync(log) && read(log).includes("ready")));
    child.kill("SIGINT");
    expect(await child.exited).toBe(130);
    const views = await app.json("list");
    expect(views.map(({ project_path }) => read(project_path, "app.txt")).sort()).toEqual(["1\n", "2\n"]);
  });

  test("no failure of a turn costs the sandbox its work, and neither does an edit made meanwhile", async () => {
    const app = newApp({ ignored: { ".env": "LOCAL=1\n" }, config: "worktree:\n  include: [.env]\n" });
    const { project_path, db_path } = await app.sandbox("x", undefined, { "app.txt": "mine\n" });
    sql(db_path, "DELETE FROM posts WHERE id = 1");
    const turn = ["agent", "run", "--continue", "x", "--url", server.url];
    const expectIntact = () =>
      expect([read(project_path, "app.txt"), titles(db_path)]).toEqual(["mine\n", ["two", "three"]]);

    app.env.TASUKU_RUNTIME_TOKEN = "a-wrong-token-of-a-sufficient-length-0000";
    expect((await app.run(...turn, "--", "true")).code).toBe(125);
    expectIntact();
    Object.assign(app.env, { TASUKU_RUNTIME_TOKEN: server.token, HIDDEN: "an-invented-secret" });
    const withheld = await app.json(...turn, "--secret", "HIDDEN", "--", "sh", "-c", "echo $HIDDEN > app.txt");
    expect(withheld.run.withheld_artifacts).toContain("files.diff");
    expectIntact();

    /** Returns what was printed on stderr. */
    const during = async (script, edit, args = turn) => {
      const go = join(scratch(), "go");
      const waiting = `echo ready; until [ -e ${go} ]; do sleep 0.05; done; ${script}`;
      const child = app.start([...args, "--", "sh", "-c", waiting]);
      await child.stdout.getReader().read();
      await edit();
      await Bun.write(go, "");
      const stderr = await child.stderr.text();
      expect(await child.exited, stderr).toBe(0);
      return stderr;
    };
    const contents = (...paths) =>
      paths.map((path) => existsSync(join(project_path, path)) && read(project_path, path));
    const apart = await during("echo theirs > new; echo both > same", () => {
      writeFiles(project_path, { "app.txt": "meanwhile\n", "notes/a": "mine\n", same: "both\n" });
      git(project_path, "rm", "-q", "migrations/001_start.sql");
      git(project_path, "commit", "-qam", "Meanwhile");
      sql(db_path, "DELETE FROM posts WHERE id = 2");
    });
    expect(apart).not.toContain("warning");
    expect([contents("app.txt", "notes/a", "new", "same", "migrations/001_start.sql"), titles(db_path)]).toEqual([
      ["meanwhile\n", "mine\n", "theirs\n", "both\n", false],
      ["three"],
    ]);
    expect(git(project_path, "status", "-s")).toBe("");

    const colliding = await during(`echo theirs > app.txt; touch lib; ${inFork("DELETE FROM posts")}`, () => {
      writeFiles(project_path, { "app.txt": "again\n", "lib/b": "", new: "mine\n" });
      sql(db_path, "UPDATE posts SET title = upper(title)");
    });
    const [, kept] = /replaces that in the database, app.txt, lib\/b\. It is kept in checkpoint (\d+)/.exec(colliding);
    expect([contents("app.txt", "lib", "new"), titles(db_path)]).toEqual([["theirs\n", "", "mine\n"], []]);
    await app.json("rewind", "x", kept);
    expect([contents("app.txt", "lib/b"), titles(db_path)]).toEqual([["again\n", ""], ["THREE"]]);

    const editFirst = async () => writeFiles((await app.json("show", "y")).project_path, { "app.txt": "early\n" });
    const first = await during("true", editFirst, ["agent", "run", "--name", "y", "--url", server.url]);
    expect(first).toContain("It is kept in checkpoint 1");
    expect((await app.json("diff", "y", "--to", "1")).files).toMatchObject([{ path: "app.txt" }]);

    git(project_path, "add", "--force", ".env");
    git(project_path, "commit", "-m", "Oops");
    expect(JSON.parse((await app.run(...turn, "--json", "--", "true")).stdout).error.code).toBe("dotenv_committed");
  });
});

const canConfine = isLinux && probeKernel().lacking.length === 0 && Bun.which("node");

describe.skipIf(lacks(canConfine, "Node, and a Linux that can confine runs"))("an agent", () => {
  let server;
  beforeAll(async () => {
    const env = { PATH: pathWithAgents(cleanEnv().PATH) };
    server = await startServer({ ISOLATION: "enforce", EGRESS_PRIVATE: "127.0.0.1/32" }, { env });
  }, 600_000);
  afterAll(() => server?.stop());

  test.each(["claude", "codex"])("%s carries one conversation from a server to this machine and back", async (name) => {
    const steps = [];
    await using api = startModelApi({ steps });
    const app = signIn(makeApp(), api);
    const { agent, secrets } = api.runFields(name);
    const [key] = Object.keys(secrets);
    const remote = ["--url", server.url, "--base-url", agent.base_url, "--secret", key];
    Object.assign(app.env, secrets, { TASUKU_RUNTIME_TOKEN: server.token });
    const turn = (word, ...flags) => {
      steps.push(`echo ${word} >> app.txt`);
      return app.json("agent", "run", ...flags, "--prompt", `Write ${word}`);
    };
    await turn("first", "--name", "x", "--agent", name, ...remote);
    // The server gave it every permission, and the conversation must not bring those here.
    const outside = join(app.root, "outside.txt");
    steps.push(name === "codex" ? `touch ${outside}` : { tool: "Write", input: { file_path: outside, content: "" } });
    await app.json("agent", "run", "--continue", "x", "--local", "--permissions", "settings", "--prompt", "Go out");
    expect(existsSync(outside)).toBe(false);
    await turn("second", "--continue", "x", "--local");
    const { project_path, turns } = await turn("third", "--continue", "x", ...remote);
    expect(JSON.stringify(api.requests.at(-1).body)).toMatch(/Write first.*Write second.*Write third/s);
    expect(read(project_path, "app.txt")).toBe("one\nfirst\nsecond\nthird\n");
    expect(turns.map(({ agent }) => agent.usage.input_tokens)).toEqual(Array(4).fill(2 * USAGE.input));
  });
});
