// The project that the kills fall on, and what must be true of it at any time.
import { expect } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../../support/programs.ts";
import { scratch, writeFiles } from "../../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, read, SCHEMA, sql, worktreesOf } from "../../../support/statebox.ts";

const ROWS = `${SCHEMA} CREATE TABLE log (line TEXT); CREATE TABLE tags (name TEXT);
WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n WHERE id < 3000)
INSERT INTO users SELECT id, 'user', hex(zeroblob(40)) FROM n;
INSERT INTO posts SELECT id, id, 'post' FROM users;`;

/** None of these can be applied twice unnoticed. */
const STEPS = [
  "INSERT INTO tags VALUES ('migrated');",
  ADD_AGE,
  "UPDATE users SET email = email || '!' WHERE id <= 3000;",
];
const HAND_EDITS = "INSERT INTO tags VALUES ('by hand'); UPDATE posts SET title = 'edited' WHERE id <= 1000;";
const TOOL = `import { Database } from "bun:sqlite"; import { readFileSync } from "node:fs";
const db = new Database(process.env.SANDBOX_DB_PATH);
db.run("PRAGMA busy_timeout = 30000");
if (!db.query("SELECT * FROM users").columnNames.includes("age"))
  for (const step of readFileSync("migrations/002.sql", "utf8").split("\\n")) { db.run(step); await Bun.sleep(10); }`;

/** `atomic` runs in one transaction; a kill can stop `stepwise` and `tool` part way. */
export const KINDS = ["atomic", "tool", "none", "stepwise"];

export function copyDatabase(path) {
  const copy = join(scratch(), "copy.db");
  for (const end of ["", "-wal", "-journal"])
    if (existsSync(path + end)) writeFileSync(copy + end, readFileSync(path + end));
  return copy;
}

export function makeProject(kind, wal) {
  const sources = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`src/${at}.txt`, "old\n"]));
  const app = makeApp({
    files: { ...sources, "notes.txt": "committed\n", "migrate.ts": TOOL },
    config: kind === "tool" ? "migrations:\n  apply: bun migrate.ts\n" : "",
    rows: `PRAGMA journal_mode = ${wal ? "wal" : "delete"}; ${ROWS}`,
  });
  app.env.TMPDIR = scratch("tmp");
  writeFiles(app.root, { "notes.txt": "uncommitted\n" });
  const migration =
    kind === "none" ? "" : [...(kind === "stepwise" ? ["PRAGMA foreign_keys = OFF;"] : []), ...STEPS].join("\n");
  const commits = new Set();
  /** What the application wrote after a kill, and in which table. */
  const written = new Map();
  const count = (path, rows) => column(path, `SELECT count(*) FROM ${rows}`)[0];
  const holds = (path, [name, table]) =>
    count(path, table === "log" ? `log WHERE line = '${name}'` : `users WHERE name = '${name}'`);

  return {
    ...app,
    kind,
    written,
    /** Leaves a commit, loose files, a migration and hand edits in the sandbox. Returns the commit. */
    work({ worktree_path, db_path }) {
      writeFiles(worktree_path, { "app.txt": "two\n" });
      git(worktree_path, "commit", "-qam", "By the agent");
      const loose = Object.fromEntries(Object.keys(sources).map((path) => [path, "new\n"]));
      writeFiles(worktree_path, {
        ...loose,
        "loose.txt": "loose\n",
        ...(migration && { "migrations/002.sql": migration }),
      });
      sql(db_path, migration + HAND_EDITS);
      return git(worktree_path, "rev-parse", "HEAD");
    },
    writeRow(table) {
      const name = `app ${crypto.randomUUID()}`;
      sql(app.db, `INSERT INTO ${table} (${table === "log" ? "line" : "name"}) VALUES ('${name}')`);
      written.set(name, table);
    },
    /** After an undo that was allowed to take them, the rows must be in its snapshot. */
    expectRescued(path) {
      const copy = copyDatabase(path);
      for (const row of written) {
        expect(holds(copy, row)).toBe(1);
        if (!holds(app.db, row)) written.delete(row[0]);
      }
    },
    /** How much of the sandbox is in the checkout and in the real database. */
    landed: () => ({
      files: app.git("grep", "-h", "", "HEAD", "--", "app.txt", "src/39.txt"),
      schema: columnsOf(app.db, "users").includes("age"),
      migrated: [count(app.db, "tags WHERE name = 'migrated'"), count(app.db, "users WHERE email LIKE '%0!'")],
      rows: [count(app.db, "tags WHERE name = 'by hand'"), count(app.db, "posts WHERE title = 'edited'")],
    }),
    expected: (promoted, data = false) => ({
      files: promoted ? "two\nnew" : "one\nold",
      schema: promoted && kind !== "none",
      migrated: promoted && kind !== "none" ? [1, 3000] : [0, 0],
      rows: promoted && data ? [1, 1000] : [0, 0],
    }),
    expectNothingLost() {
      // On a copy, so that a hot journal stays for statebox to meet. A tool may still be writing, and needs the locks.
      const path = kind === "tool" ? app.db : copyDatabase(app.db);
      expect(column(path, "PRAGMA integrity_check")).toEqual(["ok"]);
      expect([count(path, "users WHERE name = 'user'"), count(path, "posts")]).toEqual([3000, 3000]);
      for (const row of written) expect(holds(path, row), row.join(" in ")).toBe(1);
      const history = app.git("rev-list", "main").split("\n");
      expect(history).toEqual(expect.arrayContaining([...commits]));
      for (const commit of history) commits.add(commit);
      expect(read(app.root, "notes.txt")).toBe("uncommitted\n");
    },
    expectTidy() {
      expect(app.git("status", "-s")).toBe("M notes.txt\n?? statebox.yml");
      const inGit = readdirSync(join(app.root, ".git"), { recursive: true });
      expect(inGit.filter((name) => /\.lock$/.test(name) && name !== "statebox-worktrees.lock")).toEqual([]);
    },
    expectRemoved() {
      const inside = (folder) => (existsSync(folder) ? readdirSync(folder) : []);
      const folders = [".git/worktrees", ".statebox/sandboxes", ".statebox/promotes"].map((path) =>
        join(app.root, path),
      );
      expect([...folders, join(worktreesOf(app), "app")].flatMap(inside)).toEqual([]);
      expect(inside(join(app.root, ".git"))).not.toContain("statebox-removed");
      expect(app.git("branch", "--format=%(refname:short)")).toBe("main");
      app.git("fsck", "--no-dangling");
    },
  };
}
