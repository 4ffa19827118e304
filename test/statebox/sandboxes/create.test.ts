import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { exec, git, makeRepository, statebox } from "../../support/programs.ts";
import { eventually, scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, column, listing, makeApp, onTerminal, read, sql, worktreesOf } from "../../support/statebox.ts";

const names = (path) => column(path, "SELECT name FROM users");
const insert = (path) => `new (require("bun:sqlite").Database)(${path}).run("INSERT INTO users (name) VALUES ('Cy')");`;

test("a sandbox has the documented shape, and says how to enter it", async () => {
  const app = makeApp();
  const { stdout } = await app.run("sandbox", "create", "--name", "foo");
  const worktree = join(worktreesOf(app), "app", "foo");
  expect(stdout).toContain(`cd ${worktree} && eval "$(statebox env foo)"`);
  const [sandbox] = await app.json("list");
  expect(sandbox).toMatchObject({
    id: "foo",
    state: "active",
    branch: "statebox/foo",
    base_branch: "main",
    base_commit: app.git("rev-parse", "HEAD"),
    worktree_path: worktree,
    env: { SANDBOX_ID: "foo", SANDBOX_DB_PATH: sandbox.db_path, DATABASE_URL: sandbox.db_path },
    exit_code: null,
    artifacts: {},
  });
  expect(git(worktree, "status", "-sb")).toBe("## statebox/foo");
  const inside = await exec([statebox, "show", "--json"], { cwd: join(worktree, "migrations"), env: app.env });
  // `list` adds counts and checks to a sandbox, and `show` its turns.
  const { summary: _summary, checks: _checks, ...shared } = sandbox;
  const shown = { ...shared, outcome: null, duration_ms: null, usage: null, agent: null, turns: [] };
  expect(JSON.parse(inside.stdout)).toEqual(shown);
  expect(await app.json("sandbox", "show", "f")).toEqual(shown);
  await app.refused("sandbox_exists", "sandbox", "create", "--name", "foo");
  expect((await app.run("sandbox", "create", "--name", "../x")).code).toBe(2);
});

test("the fork has the rows that are only in an open WAL, and is in WAL mode", async () => {
  const app = makeApp();
  using db = new Database(app.db);
  db.run("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; INSERT INTO users (name) VALUES ('Cy'), ('Di')");
  expect(statSync(`${app.db}-wal`).size).toBeGreaterThan(0);
  const { db_path } = await app.sandbox("foo");
  expect(names(db_path)).toEqual(["Ada", "Bo", "Cy", "Di"]);
  expect(column(db_path, "PRAGMA journal_mode")).toEqual(["wal"]);
});

test("a database that does not exist is an empty baseline, and promote makes it", async () => {
  const app = makeApp({ rows: "" });
  await app.sandbox("foo", "CREATE TABLE t (a);");
  expect(existsSync(app.db)).toBe(false);
  await app.json("promote", "foo", "--yes");
  expect(column(app.db, "SELECT name FROM sqlite_master")).toEqual(["t"]);
  await app.json("undo", "foo", "--yes");
  expect(column(app.db, "SELECT name FROM sqlite_master")).toEqual([]);
});

test.each(["ignored", "linked", "tracked"])(
  "an app that loads an %s .env with override writes to the sandbox",
  async (kind) => {
    const app = makeApp({ name: "my café", files: kind === "tracked" ? { ".gitignore": "dev.db\n" } : {} });
    const dotenv = `# mine\r\nexport DATABASE_URL="${app.db}" # real\r\nOTHER='file:${app.db}?a=1'\r\nKEY=secret\r\n`;
    if (kind === "tracked") app.commit({ ".env": dotenv });
    else if (kind === "linked")
      symlinkSync(join(writeFiles(scratch(), { env: dotenv }), "env"), join(app.root, ".env"));
    else writeFiles(app.root, { ".env": dotenv });
    const load = 'const env = require("node:util").parseEnv(require("node:fs").readFileSync(".env", "utf8"));';
    const program = load + insert("env.DATABASE_URL") + insert('"./dev.db"');
    const sandbox = await app.json("agent", "run", "--", "bun", "--no-env-file", "-e", program);
    expect(names(sandbox.db_path)).toEqual(["Ada", "Bo", "Cy", "Cy"]);
    expect(names(app.db)).toEqual(["Ada", "Bo"]);
    expect(read(sandbox.worktree_path, ".env")).toBe(dotenv.replaceAll(app.db, sandbox.db_path));
    expect(read(app.root, ".env")).toBe(dotenv);
    expect(sandbox.warnings).toEqual([]);
    expect((await app.json("diff", sandbox.id)).files).toEqual([]);
  },
);

test("a variable found only in .env stays out of the environment, and a query string is kept", async () => {
  const ignored = { ".env": "ONLY_HERE=1\nB=file:./dev.db?connection_limit=1\n" };
  const app = makeApp({ ignored, config: "  sandbox_path_env: [A, B]\n  url_format: file-url\n" });
  const { stdout } = await app.run("agent", "run", "--name", "foo", "--", "env");
  const { db_path } = await app.json("show", "foo");
  expect(stdout).not.toContain("ONLY_HERE");
  expect(stdout.split("\n")).toEqual(
    expect.arrayContaining([`A=file:${db_path}`, `B=file:${db_path}?connection_limit=1`]),
  );
});

test("a run says so if the real database changed meanwhile", async () => {
  const app = makeApp();
  const { stderr } = await app.run("agent", "run", "--", "bun", "-e", insert(JSON.stringify(app.db)));
  expect(stderr).toContain("The real database changed during the run (users)");
});

test("a tracked link to the database's folder does not lead a sandbox to the real one", async () => {
  const app = makeApp();
  const data = scratch("data");
  sql(join(data, "app.db"), "CREATE TABLE t (a)");
  symlinkSync(data, join(app.root, "data"));
  app.git("add", "data");
  app.git("commit", "-qm", "Link");
  writeFiles(app.root, { "statebox.yml": "database:\n  path: data/app.db\n  url_format: directory\n" });
  const before = listing(data);
  const { worktree_path, db_path, env } = await app.sandbox("foo");
  expect(realpathSync(join(worktree_path, "data/app.db"))).toBe(db_path);
  expect(env.DATABASE_URL).toBe(dirname(db_path));
  await app.json("discard", "foo");
  expect(listing(data)).toEqual(before);
});

test("included files are the sandbox's own, and are never merged", async () => {
  const files = {
    ".gitignore": "dev.db\nnode_modules\nsecrets\n*.local\n",
    ".worktreeinclude": "*.local\nsecrets/*.pem\n",
  };
  const ignored = {
    "node_modules/a/index.js": "a",
    "secrets/key.pem": "k",
    "secrets/no.txt": "n",
    "deep/x.local": "x",
  };
  const app = makeApp({ files, ignored, config: "worktree:\n  setup: echo $SANDBOX_ID >node_modules/setup\n" });
  symlinkSync(join(app.root, "node_modules/a"), join(app.root, "node_modules/b"));
  const { worktree_path } = await app.sandbox("foo", undefined, { "node_modules/b/index.js": "changed" });
  expect(
    ["node_modules/a/index.js", "secrets/key.pem", "deep/x.local", "node_modules/setup"].map((path) =>
      read(worktree_path, path),
    ),
  ).toEqual(["changed", "k", "x", "foo\n"]);
  expect(existsSync(join(worktree_path, "secrets/no.txt"))).toBe(false);
  expect(read(app.root, "node_modules/a/index.js")).toBe("a");
  git(worktree_path, "add", "--force", ".");
  git(worktree_path, "commit", "-qm", "All");
  expect((await app.json("promote", "foo", "--yes")).files).toEqual([]);
});

test("eight creates at once all succeed, on one baseline and eight ports", async () => {
  const app = makeApp();
  const made = await Promise.all(Array.from({ length: 8 }, () => app.json("sandbox", "create")));
  expect(new Set(made.map(({ env }) => env.PORT)).size).toBe(8);
  for (const { db_path, worktree_path } of made)
    expect([names(db_path).length, read(worktree_path, "app.txt")]).toEqual([2, "one\n"]);
  expect(await app.json("snapshot", "list")).toHaveLength(1);
});

test.each([
  ["ref", () => ["--from", "nowhere"]],
  ["database", (app) => void writeFiles(app.root, { "dev.db": "not a database at all" })],
  ["branch", (app) => void writeFiles(app.root, { ".git/refs/heads/statebox/foo.lock": "" })],
  [
    "interruption",
    (app) =>
      void writeFiles(app.root, {
        "statebox.yml": "database: {path: dev.db}\nworktree: {setup: kill $PPID; exec sleep 60}",
      }),
  ],
  ["checkout", (app) => void rmObject(app, app.git("rev-parse", "HEAD:app.txt"))],
  [
    "setup",
    (app) => void writeFiles(app.root, { "statebox.yml": "database: {path: dev.db}\nworktree: {setup: exit 4}" }),
  ],
])("a create that fails at the %s leaves nothing, and never starts the command", async (_, damage) => {
  const app = makeApp();
  const marker = join(scratch(), "started");
  const { code } = await app.run("agent", "run", "--name", "foo", ...(damage(app) ?? []), "--", "touch", marker);
  expect(code).toBe(125);
  expect([marker, worktreesOf(app)].filter(existsSync)).toEqual([]);
  expect(app.git("branch", "--list", "statebox/*")).toBe("");
  expect(app.git("worktree", "list").split("\n")).toHaveLength(1);
  expect(listing(join(app.root, ".statebox")).filter((line) => line.includes("foo"))).toEqual([]);
  expect(await app.json("list")).toEqual([]);
});

function rmObject(app, id) {
  rmSync(join(app.root, ".git/objects", id.slice(0, 2), id.slice(2)));
}

test("a branch that is not ours survives a create of the same name", async () => {
  const app = makeApp();
  app.git("branch", "statebox/foo");
  await app.refused("branch_exists", "sandbox", "create", "--name", "foo");
  expect(app.git("branch", "--list", "statebox/foo")).toBe("statebox/foo");
});

test("hooks, failing filters, submodules, odd paths and an odd default branch break nothing", async () => {
  const app = makeApp({
    name: "mon projet é",
    branch: "dév/trunk",
    files: { ".gitattributes": "*.up filter=upper\n*.bad filter=bad\n", "a.up": "low\n", "b.bad": "b\n" },
  });
  app.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", makeRepository(), "vendor");
  app.git("commit", "-qm", "Submodule");
  app.git("remote", "add", "origin", makeRepository());
  const settings = {
    "filter.upper.smudge": "tr a-z A-Z",
    "filter.upper.clean": "tr A-Z a-z",
    "filter.bad.smudge": "false",
    "filter.bad.clean": "false",
    "filter.bad.required": "true",
    "submodule.recurse": "true",
  };
  for (const setting of Object.entries(settings)) app.git("config", ...setting);
  mkdirSync(join(app.root, ".git/hooks"), { recursive: true });
  for (const hook of ["pre-commit", "post-checkout", "commit-msg", "reference-transaction", "pre-merge-commit"]) {
    writeFiles(app.root, { [`.git/hooks/${hook}`]: "#!/bin/sh\nexit 1\n" });
    chmodSync(join(app.root, ".git/hooks", hook), 0o755);
  }
  const { worktree_path } = await app.sandbox("foo", ADD_AGE, { "naïve file.up": "NEW\n", "b.bad": "edited\n" });
  expect(read(worktree_path, "a.up")).toBe("LOW\n");
  await app.json("sandbox", "finalize", "foo");
  expect(app.git("diff-tree", "-r", "--name-only", "-z", "HEAD", "statebox/foo")).toBe(
    "b.bad\0migrations/002_foo.sql\0naïve file.up\0",
  );
  expect(app.git("cat-file", "blob", "statebox/foo:naïve file.up")).toBe("new");
  app.git("config", "filter.bad.required", "false");
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({ state: "promoted", base_branch: "dév/trunk" });
  await app.json("discard", "foo");
  expect(existsSync(worktree_path)).toBe(false);
});

test("run and exec exit as their command did, and 125 if it could not start", async () => {
  const app = makeApp();
  const failed = await app.run(
    "sandbox",
    "run",
    "--json",
    "--name",
    "foo",
    "--",
    "sh",
    "-c",
    "echo hi; echo x >new; exit 7",
  );
  expect(failed.code).toBe(7);
  const sandbox = JSON.parse(failed.stdout);
  expect(sandbox).toMatchObject({ state: "failed", exit_code: 7 });
  expect(readdirSync(dirname(sandbox.artifacts["files.diff"]))).toEqual(
    expect.arrayContaining(["files.diff", "schema.diff", "db.diff.json", "summary.json", "metadata.json"]),
  );
  expect(await app.run("exec", "foo", "--", "sh", "-c", 'cat new; echo "$1"; exit 3', "sh", "--json")).toMatchObject({
    code: 3,
    stdout: "x\n--json\n",
  });
  expect((await app.run("exec", "foo", "--", "no-such-program")).code).toBe(125);
  expect((await app.run("agent", "run", "--", "no-such-program")).code).toBe(125);
});

test("env prints what a shell can eval, whatever the path holds", async () => {
  const app = makeApp({ name: "it's $HOME `x`" });
  const { db_path } = await app.sandbox("foo");
  const { stdout } = await exec(["sh", "-c", 'eval "$("$0" env foo)"; printf %s "$DATABASE_URL"', statebox], {
    cwd: app.root,
    env: app.env,
  });
  expect(stdout).toBe(db_path);
});

test("a signal reaches the command, and its work is still finalized", async () => {
  const app = makeApp();
  const child = app.start(["agent", "run", "--name", "foo", "--", "sh", "-c", "echo x >ready; exec sleep 100"]);
  await eventually(() => existsSync(join(worktreesOf(app), "app/foo/ready")));
  await app.refused("sandbox_running", "discard", "foo");
  expect((await app.json("prune", "--older-than", "0s", "--force")).discarded).toEqual([]);
  child.kill("SIGTERM");
  expect(await child.exited).toBe(143);
  expect(await app.json("diff", "foo")).toMatchObject({ state: "failed", live: false, files: [{ path: "ready" }] });
});

test("the command has the user's terminal", async () => {
  const app = makeApp();
  const session = onTerminal(
    app,
    "agent",
    "run",
    "--",
    "sh",
    "-c",
    'test -t 0 && test -t 1 && printf "Name? " && read -r name && echo "got-$name"',
  );
  await session.answer("Name? ", "Ada\r");
  expect(await session.exited).toBe(0);
  await session.answer("got-Ada");
});

test("the baseline is reused until the database is written to, in its WAL too", async () => {
  const app = makeApp();
  using db = new Database(app.db);
  db.run("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; UPDATE users SET name = 'a'");
  await app.sandbox("first");
  const store = join(app.root, ".statebox/baselines");
  const untouched = statSync(store).mtimeMs;
  await app.sandbox("second");
  expect(statSync(store).mtimeMs).toBe(untouched);
  db.run("UPDATE users SET name = 'b'");
  expect(names((await app.sandbox("third")).db_path)).toEqual(["b", "b"]);
});
