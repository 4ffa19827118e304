// Less usual ways to lose work, or to reach the real database.
import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, readFileSync, realpathSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { exec, git, makeRepository, statebox } from "../../support/programs.ts";
import { eventually, isRoot, scratch, writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, appAt, column, columnsOf, makeApp, read, sql, worktreesOf } from "../../support/statebox.ts";

const countPosts = (path) => column(path, "SELECT count(*) FROM posts")[0];
const withEnv = (app, extra) => appAt(app.root, { ...app.env, ...extra });

test.each([
  ["a link to a tracked file", "./dev.db", (root) => symlinkSync("data/real.db", join(root, "dev.db"))],
  ["below a link to a tracked folder", "./store/real.db", (root) => symlinkSync("data", join(root, "store"))],
  [
    "absolute, through a link to the repository",
    "ABOVE/alias/data/real.db",
    (root) => symlinkSync(root, `${dirname(root)}/alias`),
  ],
])("where database.path is %s, no merge overwrites the real file", async (_, path, link) => {
  const app = makeApp();
  const real = join(app.root, "data/real.db");
  mkdirSync(dirname(real));
  renameSync(app.db, real);
  link(app.root);
  app.git("add", "--all");
  app.git("commit", "-qm", "Track the database");
  writeFiles(app.root, { "statebox.yml": `database:\n  path: ${path.replace("ABOVE", dirname(app.root))}\n` });
  const sandbox = await app.sandbox("foo", ADD_AGE);
  sql(join(sandbox.worktree_path, "data/real.db"), "DELETE FROM posts");
  expect(await app.json("diff", "foo")).toMatchObject({ files: [{ status: "added" }], tables: [{ deleted: 3 }] });
  await app.json("promote", "foo", "--yes");
  expect([countPosts(real), columnsOf(real, "users").at(-1)]).toEqual([3, "age"]);
});

test("an included link to the real database leads to the fork", async () => {
  const app = makeApp({ ignored: { "node_modules/x": "" } });
  const outside = join(scratch(), "real.db");
  renameSync(app.db, outside);
  symlinkSync(outside, app.db);
  symlinkSync(outside, join(app.root, "node_modules/cache.db"));
  const { worktree_path, db_path } = await app.sandbox("foo");
  expect(realpathSync(join(worktree_path, "node_modules/cache.db"))).toBe(db_path);
});

test("the real path is redirected however a dotenv file spells it", async () => {
  const app = makeApp({ files: { ".dev.vars": "" } });
  const lines = (db, folder, url) => [
    `QUOTE="never closed`,
    `DATABASE_URL="sqlite:///${url}?key=\${KEY}"`,
    `FOLDER=${folder}/`,
    `FALLBACK="\${DB:-${db}}"`,
    `OTHER=/elsewhere${app.db}`,
  ];
  const homes = ["~", "$HOME", "${HOME}"];
  writeFiles(app.root, {
    ".env": [...lines(app.db, app.root, "./dev.db"), ...homes.map((home) => `A=${home}/app/dev.db`)].join("\n"),
  });
  app.commit({ ".dev.vars": `DATABASE_URL=jdbc:sqlite:${app.db}` });
  const { worktree_path, db_path, env } = await withEnv(app, { HOME: dirname(app.root) }).sandbox("foo");
  expect(read(worktree_path, ".env").split("\n")).toEqual([
    ...lines(db_path, worktree_path, db_path),
    ...homes.map(() => `A=${db_path}`),
  ]);
  expect(read(worktree_path, ".dev.vars")).toBe(`DATABASE_URL=jdbc:sqlite:${db_path}`);
  expect(env.DATABASE_URL).toStartWith(`sqlite:///${db_path}?`);
});

test("env redirects the shell's other variables, as exec does, also from another sandbox's fork", async () => {
  const app = makeApp();
  const [foo, bar] = [await app.sandbox("foo"), await app.sandbox("bar")];
  const shell = withEnv(app, { A: app.db, B: `file:${bar.db_path}`, ROOT: app.root, PWD: app.root });
  const expected = { A: foo.db_path, B: `file:${foo.db_path}`, ROOT: foo.worktree_path };
  expect(await shell.json("env", "foo")).toEqual({ ...foo.env, ...expected });
  const { stdout } = await shell.run("exec", "foo", "--", "sh", "-c", 'echo "$A $B $ROOT"');
  expect(stdout.trim()).toBe(Object.values(expected).join(" "));
});

test("a deleted link to the fork is made again, and status names a file in its place", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  await app.run("exec", "foo", "--", "git", "clean", "-fdx");
  expect((await app.run("exec", "foo", "--", "sh", "-c", "rm dev.db && touch dev.db")).code).toBe(0);
  expect(await app.problems()).toEqual(["database_link_replaced"]);
});

test("edits are seen where git is told to assume that files are unchanged", async () => {
  const app = makeApp();
  app.git("config", "core.ignoreStat", "true");
  await app.sandbox("foo", undefined, { "app.txt": "changed\n" });
  expect((await app.json("diff", "foo")).files).toMatchObject([{ path: "app.txt" }]);
});

test("work inside a submodule is named, and a discard keeps it with its commits", async () => {
  const app = makeApp();
  const local = ["-c", "protocol.file.allow=always", "submodule", "--quiet"];
  for (const name of ["clean", "committed", "edited", "empty"]) app.git(...local, "add", makeRepository(), name);
  app.git("commit", "-qm", "Add submodules");
  const { worktree_path } = await app.sandbox("foo");
  git(worktree_path, ...local, "update", "--init", "clean", "committed", "edited");
  writeFiles(worktree_path, { "committed/README.md": "one", "edited/README.md": "two", "empty/new.txt": "three" });
  git(join(worktree_path, "committed"), "commit", "-qam", "Unpushed");
  const { warnings } = await app.json("diff", "foo");
  expect(warnings.map(({ message }) => /submodule (\w+)/.exec(message)[1])).toEqual(["committed", "edited", "empty"]);
  const { submodules } = (await app.json("discard", "foo")).artifacts;
  expect(git(join(submodules, "committed"), "log", "-1", "--format=%s")).toBe("Unpushed");
  expect(git(join(submodules, "edited"), "status", "-s")).toBe("M README.md");
  expect(read(submodules, "empty/new.txt")).toBe("three");
});

test("finalize warns of a commit that holds an included dotenv file, until that is dropped", async () => {
  const app = makeApp({ ignored: { ".env": "KEY=invented\n" } });
  const { worktree_path, base_commit } = await app.sandbox("foo", undefined, { "new.txt": "" });
  git(worktree_path, "add", "--force", ".env", "new.txt");
  git(worktree_path, "commit", "-qm", "All");
  expect((await app.run("finalize", "foo")).stderr).toContain(`git reset ${base_commit.slice(0, 8)}`);
  git(worktree_path, "reset", base_commit);
  expect(await app.run("finalize", "foo")).toMatchObject({ stderr: "", stdout: expect.stringContaining(": 1 file\n") });
});

test("a run that deletes its worktree is told so, and is not offered for landing", async () => {
  const { stderr } = await makeApp().run("agent", "run", "--", "sh", "-c", 'rm -r "$PWD"');
  expect(stderr).toContain("is gone");
  expect(stderr).not.toContain("promote");
});

test("a branch that leaves git no room for a sandbox's is named", async () => {
  const app = makeApp();
  app.git("branch", "statebox");
  expect(await app.refused("branch_exists", "create", "--name", "foo")).toContain("git branch -m");
  app.git("branch", "-m", "statebox", "statebox/foo/mine");
  expect(await app.refused("branch_exists", "create", "--name", "foo")).toContain("statebox/foo/mine");
});

test("--html replaces a web page and nothing else", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  for (const name of ["dev.db", "app.txt"]) {
    const before = readFileSync(join(app.root, name));
    expect((await app.run("diff", "foo", "--html", name)).code).toBe(2);
    expect(readFileSync(join(app.root, name))).toEqual(before);
  }
  for (const _ of ["new", "again"]) expect((await app.run("diff", "foo", "--html", "page")).code).toBe(0);
  expect((await app.run("diff", "--html", "foo")).stderr).toContain("statebox diff foo --html");
});

test("--open takes a BROWSER with arguments, and says if it fails", async () => {
  const app = makeApp({ ignored: { browser: '#!/bin/sh\necho "$1|$2" >>"$0.log"\n', "browser.log": "" } });
  chmodSync(join(app.root, "browser"), 0o755);
  await app.sandbox("foo");
  const open = (BROWSER) => withEnv(app, { BROWSER }).run("diff", "foo", "--open", "--html", "a $b.html");
  const page = join(app.root, "a $b.html");
  await open("./browser --new-tab");
  await eventually(() => read(app.root, "browser.log") === `--new-tab|${page}\n`);
  await open("./browser '%s' last");
  await eventually(() => read(app.root, "browser.log").endsWith(`${page}|last\n`));
  await eventually(async () => (await open("./missing")).stderr.includes("./missing was not found"));
});

test("a file that git leaves out for its name is named", async () => {
  const app = makeApp();
  await app.sandbox("foo", undefined, { "a/.GIT/f": "", "git~1": "", "kept.txt": "" });
  const { files, warnings } = await app.json("diff", "foo");
  expect(files).toMatchObject([{ path: "kept.txt" }]);
  expect(warnings.map(({ message }) => message).join()).toContain('"git~1" has a name that git refuses');
});

test("a discard saves files that their owner may not read", async () => {
  const app = makeApp();
  const { worktree_path } = await app.sandbox("foo", undefined, { "closed/a.txt": "first", "b.txt": "second" });
  for (const name of ["closed", "b.txt"]) chmodSync(join(worktree_path, name), 0);
  // Root reads everything, unless it gives that right up.
  const asUser = isRoot && Bun.which("setpriv") ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
  const { stdout, stderr } = await exec([...asUser, statebox, "discard", "foo", "--json"], { cwd: app.root });
  expect(stderr).toBe("");
  expect(read(JSON.parse(stdout).artifacts["files.diff"])).toMatch(/\+second.*\+first/s);
});

test("a create that has no place for its worktree says so, and works through a link to one", async () => {
  const app = makeApp({ ignored: { "../.statebox-worktrees": "" } });
  expect((await app.run("create")).stderr).toContain("is not a folder that you can write to");
  rmSync(worktreesOf(app));
  symlinkSync(scratch(), worktreesOf(app));
  await app.sandbox("foo", ADD_AGE);
  expect(await app.problems()).toEqual([]);
  expect((await app.json("promote", "foo", "--yes")).state).toBe("promoted");
});

test("a variable that names the checkout leads a rehearsal to its copy, and the real database is migrated once", async () => {
  const migrate = `import { Database } from "bun:sqlite";
new Database(process.env.DATA_DIR + "/dev.db").run("INSERT INTO posts (title) VALUES ('migrated')");`;
  const plain = makeApp({ files: { "migrate.ts": migrate }, config: "migrations:\n  apply: bun migrate.ts\n" });
  const app = withEnv(plain, { DATA_DIR: plain.root });
  await app.sandbox("foo", undefined, { "a.txt": "a" });
  await app.json("promote", "foo", "--dry-run");
  expect(countPosts(app.db)).toBe(3);
  await app.json("promote", "foo", "--yes");
  expect(countPosts(app.db)).toBe(4);
});

test("a damaged ledger is named, with a way on that works", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  writeFiles(app.root, { ".statebox/ledger.db": "not a database, and long enough to be read as a header".repeat(9) });
  const { code, stdout } = await app.run("list", "--json");
  expect([code, JSON.parse(stdout).error.code]).toEqual([1, "ledger_damaged"]);
  renameSync(join(app.root, ".statebox/ledger.db"), join(scratch(), "ledger.db"));
  expect(await app.problems()).toEqual(["worktree_unlisted"]);
});
