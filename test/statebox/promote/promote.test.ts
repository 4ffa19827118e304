import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../support/programs.ts";
import { writeFiles } from "../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, onTerminal, read, sql } from "../../support/statebox.ts";

const USERS = "id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT";
const rebuild = (extra = "") =>
  `CREATE TABLE new_users (${USERS}${extra}); INSERT INTO new_users (id, name, email) SELECT id, name, email FROM users;
   DROP TABLE users; ALTER TABLE new_users RENAME TO users;`;

test("a promote merges with --no-ff, migrates, leaves uncommitted work alone, and counts hand edits", async () => {
  const app = makeApp({ files: { "other.txt": "a\n", "staged.txt": "a\n" } });
  const sandbox = await app.sandbox("foo", `${ADD_AGE} UPDATE users SET age = 1;`, { "app.txt": "two\n" });
  sql(sandbox.db_path, "UPDATE users SET name = 'Al' WHERE id = 1; DELETE FROM posts WHERE id = 3");
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  writeFiles(app.root, { "other.txt": "mine\n", "staged.txt": "mine\n" });
  app.git("add", "staged.txt");
  const [before, shown] = [app.state(), await app.json("show", "foo")];
  expect(shown).toMatchObject(sandbox);
  await app.refused("confirmation_required", "promote", "foo");
  Object.assign(app.env, {
    EDITOR: "vi",
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "core.pager",
    GIT_CONFIG_VALUE_0: "cat",
  });
  expect((await app.run("promote", "foo", "--dry-run")).stdout).toContain("2 rows changed by hand");
  expect(app.state()).toEqual(before);
  expect(await app.json("show", "foo")).toEqual(shown);
  expect(app.git("rev-parse", "statebox/foo")).toBe(before.head);

  const result = await app.json("sandbox", "promote", "foo", "--yes");
  expect(result).toMatchObject({ state: "promoted", migrations: ["migrations/002_foo.sql"], rows_not_promoted: 2 });
  expect(app.git("log", "-1", "--format=%H %P")).toBe(
    `${result.merge_commit} ${before.head} ${app.git("rev-parse", "statebox/foo")}`,
  );
  expect([read(app.root, "app.txt"), app.state().status]).toEqual(["two\n", before.status]);
  expect(column(app.db, "SELECT name || age FROM users")).toEqual(["Ada1", "Bo1", "Cy1"]);
  expect(column(app.db, "SELECT name FROM sqlite_master")).toEqual(["users", "posts"]);
  expect((await app.json("snapshot", "list")).map(({ name }) => name)).toContain(result.snapshot);
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({ outcome: "unchanged" });
});

test("two promotes at once take turns, and each applies its own migration once", async () => {
  const app = makeApp();
  for (const name of ["a", "b"]) await app.sandbox(name, `INSERT INTO users (name) VALUES ('${name}');`);
  await Promise.all(["a", "b"].map((name) => app.json("promote", name, "--yes")));
  expect(column(app.db, "SELECT name FROM users WHERE id > 2 ORDER BY name")).toEqual(["a", "b"]);
  expect(app.git("rev-list", "--merges", "--count", "HEAD")).toBe("2");
});

test("an edit to a migration on the base branch is reported, and not run", async () => {
  const app = makeApp();
  await app.sandbox("foo", undefined, { "migrations/001_start.sql": "DROP TABLE users;" });
  const { warnings, migrations } = await app.json("promote", "foo", "--yes");
  expect(migrations).toEqual([]);
  expect(warnings).toEqual([
    { code: "migration_edited", message: expect.stringContaining("migrations/001_start.sql") },
  ]);
});

test("migrations run in lexical order, and may hold triggers, transactions, pragmas, a BOM and CRLF", async () => {
  const app = makeApp();
  const first = `PRAGMA foreign_keys = OFF;\nBEGIN;\nCREATE TABLE log (line TEXT);\nCREATE TRIGGER noted AFTER INSERT ON users BEGIN
    INSERT INTO log VALUES (CASE WHEN 1 THEN 'a;b' END);\n  INSERT INTO log VALUES ('END;');\nEND;\nCOMMIT;\nPRAGMA user_version = 4;\n`;
  const second = "INSERT INTO users (name) VALUES ('Zoë') -- no semicolon";
  const files = {
    "migrations/010_b.sql": Buffer.from(`\ufeff${second}`, "utf16le"),
    "migrations/009_a.sql": `\ufeff${first.replaceAll("\n", "\r\n")}`,
  };
  sql((await app.sandbox("foo", undefined, files)).db_path, first + second);
  expect(await app.json("promote", "foo", "--yes")).toMatchObject({ rows_not_promoted: 0 });
  expect(column(app.db, "SELECT line FROM log UNION ALL SELECT name FROM users WHERE id = 3")).toEqual([
    "a;b",
    "END;",
    "Zoë",
  ]);
  expect(column(app.db, "PRAGMA user_version")).toEqual([4]);
});

test("a migration that breaks UNIQUE on rows gained since is refused", async () => {
  const app = makeApp();
  await app.sandbox("foo", "\nCREATE UNIQUE INDEX by_email ON users (email);");
  sql(app.db, "INSERT INTO users (name, email) VALUES ('Twin', 'ada@example.com')");
  expect(await app.refused("migration_failed", "promote", "foo", "--yes")).toContain(
    "002_foo.sql, line 2: UNIQUE constraint failed: users.email",
  );
  expect((await app.json("show", "foo")).state).toBe("active");

  expect(await app.refused("migration_failed", "promote", "foo", "--yes", "--no-rehearse")).toContain(
    "were rolled back",
  );
  expect(await app.problems()).toEqual([]);
  sql(app.db, "DELETE FROM users WHERE name = 'Twin'");
  await app.json("promote", "foo", "--yes");
  expect(column(app.db, "SELECT name FROM sqlite_master WHERE type = 'index'")).toEqual(["by_email"]);
  expect(app.git("rev-list", "--merges", "--count", "HEAD")).toBe("1");
});

test("an older rebuild that drops a column promoted since is refused, naming it", async () => {
  const app = makeApp();
  await app.sandbox("b", rebuild(", bio TEXT"));
  await app.sandbox("a", ADD_AGE);
  await app.json("promote", "a", "--yes");
  expect(await app.refused("schema_drift", "promote", "b", "--yes")).toContain("column users.age");
  await app.json("promote", "b", "--yes", "--allow-drift");
  expect(columnsOf(app.db, "users")).toEqual(["id", "name", "email", "bio"]);
});

test("a rebuild that cascades three child rows to none is refused", async () => {
  const app = makeApp();
  await app.sandbox("foo", `PRAGMA foreign_keys = ON; ${rebuild(", bio TEXT")}`);
  expect(await app.refused("data_loss", "promote", "foo", "--yes")).toMatch(/posts.*3 → 0/);
  await app.json("promote", "foo", "--yes", "--allow-data-loss");
  expect(column(app.db, "SELECT id FROM posts")).toEqual([]);
});

test.each([
  ["data_loss", "ALTER TABLE users DROP COLUMN email;", "users.email"],
  ["data_loss", "ALTER TABLE users DROP COLUMN email; ALTER TABLE users ADD COLUMN mail TEXT;", "users.email"],
  ["data_loss", rebuild().replaceAll(", email)", ")").replace(", email FROM", " FROM"), "users.email is emptied"],
  ["data_loss", "DROP TABLE posts;", "3 → 0"],
  ["foreign_key_broken", "UPDATE posts SET user_id = 9;", "posts → users"],
])("%s: %s", async (code, migration, named) => {
  const app = makeApp();
  await app.sandbox("foo", migration);
  expect(await app.refused(code, "promote", "foo", "--yes")).toContain(named);
});

test("renames that keep their values are no loss", async () => {
  const app = makeApp();
  await app.sandbox("foo", "ALTER TABLE users RENAME COLUMN email TO mail; ALTER TABLE posts RENAME TO articles;");
  expect((await app.json("promote", "foo", "--yes")).warnings).toEqual([]);
});

test("drift is about structure: a change with no migration is refused, and other wording is not", async () => {
  const app = makeApp();
  const { db_path, worktree_path } = await app.sandbox("foo");
  sql(db_path, "ALTER TABLE users ADD a INT DEFAULT 1; ALTER TABLE users ADD b TEXT; CREATE INDEX i ON users(a)");
  expect(await app.refused("schema_drift", "promote", "foo", "--yes")).toContain("index i");
  const migration =
    'alter table "users" add column `b` text; alter table users add [a] int default (1); create index "i" on `users` ("a" asc);';
  writeFiles(worktree_path, { "migrations/002.sql": migration });
  await app.json("promote", "foo", "--yes");
});

test("a conflict is refused, and sync is the place to settle it", async () => {
  const app = makeApp();
  const { worktree_path } = await app.sandbox("foo", undefined, { "app.txt": "theirs\n" });
  app.commit({ "app.txt": "ours\n", "base.txt": "new\n" });
  expect(await app.refused("merge_conflict", "promote", "foo", "--yes")).toContain("statebox sync foo");
  expect((await app.run("sync", "foo")).code).toBe(1);
  await app.refused("conflict_unsettled", "promote", "foo", "--yes");
  git(worktree_path, "merge", "--abort");
  expect((await app.json("diff", "foo")).files.map(({ path }) => path)).toEqual(["app.txt"]);
  expect((await app.run("sync", "foo")).stderr).toContain("app.txt");
  writeFiles(worktree_path, { "app.txt": "both\n" });
  expect(await app.json("sync", "foo")).toMatchObject({ state: "active", base_commit: app.git("rev-parse", "HEAD") });
  expect((await app.json("diff", "foo")).files.map(({ path }) => path)).toEqual(["app.txt"]);
  await app.json("promote", "foo", "--yes");
  expect(read(app.root, "app.txt") + read(app.root, "base.txt")).toBe("both\nnew\n");
});

test.each(["app.txt", " new é.txt", "node_modules/x"])("uncommitted work in %j is never overwritten", async (path) => {
  const app = makeApp({ config: "worktree: {include: []}" });
  const { worktree_path } = await app.sandbox("foo", ADD_AGE, { [path]: "sandbox\n" });
  git(worktree_path, "add", "--force", path);
  writeFiles(app.root, { [path]: "mine\n" });
  expect(await app.refused("checkout_collision", "promote", "foo", "--yes")).toContain(path);
});

test("a database that git tracks is overwritten by no merge, sync or undo", async () => {
  const app = makeApp();
  const track = () => [app.git("add", "--force", "dev.db"), app.git("commit", "-qm", "Track")];
  track();
  const { worktree_path, db_path } = await app.sandbox("foo", ADD_AGE);
  expect(git(worktree_path, "status", "-s", "dev.db")).toBe("");
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  track();
  await app.json("sync", "foo");
  expect(column(join(worktree_path, "dev.db"), "SELECT count(age) || count(*) FROM users")).toEqual(["02"]);
  expect(columnsOf(db_path, "users")).toContain("age");
  git(worktree_path, "update-index", "--no-skip-worktree", "dev.db");
  git(worktree_path, "commit", "-qam", "Commit the link");
  sql(app.db, "INSERT INTO users (name) VALUES ('Di')");
  await app.json("promote", "foo", "--yes");
  await app.json("undo", "foo", "--yes");
  expect(column(app.db, "SELECT name FROM users")).toEqual(["Ada", "Bo", "Cy", "Di"]);
});

test("the merge goes to the branch that the sandbox came from", async () => {
  const app = makeApp();
  await app.sandbox("foo", ADD_AGE);
  app.git("switch", "-qc", "elsewhere");
  const { merge_commit } = await app.json("promote", "foo", "--yes");
  expect(app.git("rev-parse", "main")).toBe(merge_commit);
  expect(existsSync(join(app.root, "migrations/002_foo.sql"))).toBe(false);
});

test.each(["delete", "wal"])("a locked database (%s) gives a clear error and no half promote", async (mode) => {
  const app = makeApp();
  await app.sandbox("foo", ADD_AGE);
  const head = app.git("rev-parse", "HEAD");
  using db = new Database(app.db);
  db.run(`PRAGMA journal_mode = ${mode}; BEGIN IMMEDIATE`);
  const { code, stderr } = await app.run("promote", "foo", "--yes");
  db.run("ROLLBACK");
  expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining("is locked") });
  expect([app.git("rev-parse", "HEAD"), await app.problems(), (await app.json("show", "foo")).state]).toEqual([
    head,
    [],
    "active",
  ]);
});

test.each([false, true])("promote, undo and promote again lands everything (sync between: %p)", async (sync) => {
  const app = makeApp();
  const { worktree_path } = await app.sandbox("foo", ADD_AGE, { "app.txt": "two\n" });
  using open = new Database(app.db);
  await app.json("promote", "foo", "--yes");
  expect(await app.json("undo", "foo", "--yes")).toMatchObject({ state: "completed" });
  expect([read(app.root, "app.txt"), open.query("SELECT * FROM users").columnNames]).toEqual([
    "one\n",
    ["id", "name", "email"],
  ]);
  expect(await app.json("undo", "foo", "--yes")).toMatchObject({ outcome: "unchanged" });
  if (sync) await app.json("sync", "foo");
  writeFiles(worktree_path, { "later.txt": "later\n" });
  await app.json("promote", "foo", "--yes");
  expect(read(app.root, "app.txt") + read(app.root, "later.txt")).toBe("two\nlater\n");
  expect(columnsOf(app.db, "users")).toContain("age");
});

test("undo is refused while a later promote stands, or if rows have changed since", async () => {
  const app = makeApp();
  await app.sandbox("a", ADD_AGE);
  await app.sandbox("b", "CREATE TABLE tags (name);");
  await app.refused("not_promoted", "undo", "a", "--yes");
  for (const id of ["a", "b"]) await app.json("promote", id, "--yes");
  await app.refused("later_promote", "undo", "a", "--yes");
  await app.refused("confirmation_required", "undo", "b");
  app.git("revert", "-m", "1", "--no-edit", "HEAD");
  expect(await app.json("undo", "b", "--yes")).toMatchObject({ revert_commit: null });
  sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
  expect(await app.refused("data_loss", "undo", "a", "--yes")).toContain("users: 1 inserted");
  const { snapshot } = await app.json("undo", "a", "--yes", "--allow-data-loss");
  expect(column(app.db, "SELECT name FROM users")).toEqual(["Ada", "Bo"]);
  await app.json("snapshot", "restore", snapshot, "--yes");
  expect(column(app.db, "SELECT name FROM users")).toEqual(["Ada", "Bo", "Cy"]);
});

test("on a terminal it asks, and rehearses again if rows came while it waited", async () => {
  const app = makeApp();
  await app.sandbox("foo", "CREATE UNIQUE INDEX by_name ON users (name);");
  const head = app.git("rev-parse", "HEAD");
  const declined = onTerminal(app, "promote", "foo");
  await declined.answer("Promote foo into main?", "\r");
  expect(await declined.exited).toBe(3);
  const agreed = onTerminal(app, "promote", "foo");
  await agreed.answer("Promote foo into main?");
  sql(app.db, "INSERT INTO users (name) VALUES ('Ada')");
  await agreed.answer("Promote foo into main?", "y");
  await agreed.answer("UNIQUE constraint failed");
  expect([await agreed.exited, app.git("rev-parse", "HEAD")]).toEqual([3, head]);
});

test("the code of a remote sandbox is not rehearsed without consent", async () => {
  const app = makeApp();
  await app.sandbox("foo", ADD_AGE);
  sql(join(app.root, ".statebox/ledger.db"), "UPDATE sandboxes SET origin = 'remote'");
  expect(await app.refused("confirmation_required", "promote", "foo", "--dry-run")).toContain("remote run");
  await app.json("promote", "foo", "--dry-run", "--yes");
});

test("commits that a sandbox started from land again after each undo", async () => {
  const app = makeApp();
  app.commit({ "ahead.txt": "ahead\n" });
  const ahead = app.git("rev-parse", "HEAD");
  app.git("reset", "-q", "--hard", "HEAD^");
  writeFiles((await app.json("sandbox", "create", "--name", "foo", "--from", ahead)).worktree_path, {
    "own.txt": "own\n",
  });
  for (const command of ["promote", "undo", "promote", "undo", "promote"]) await app.json(command, "foo", "--yes");
  expect(read(app.root, "ahead.txt") + read(app.root, "own.txt")).toBe("ahead\nown\n");
});
