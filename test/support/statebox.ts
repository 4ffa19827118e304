// A user's project, and the real statebox command run in it.
import { Database } from "bun:sqlite";
import { expect } from "bun:test";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { cleanEnv, exec, git, makeRepository, statebox } from "./programs.ts";
import { eventually, scratch, writeFiles } from "./scratch.ts";

export const SCHEMA = `
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT);
CREATE TABLE posts (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users (id) ON DELETE CASCADE, title TEXT);`;
const ROWS = `
INSERT INTO users VALUES (1, 'Ada', 'ada@example.com'), (2, 'Bo', 'bo@example.com');
INSERT INTO posts VALUES (1, 1, 'one'), (2, 1, 'two'), (3, 2, 'three');`;

export const ADD_AGE = "ALTER TABLE users ADD COLUMN age INTEGER;";
export const read = (...parts) => readFileSync(join(...parts), "utf8");

export function sql(path, script) {
  using db = new Database(path, { create: true });
  db.run("PRAGMA busy_timeout = 30000");
  db.run(script);
}

/** The first column of each row. */
export function column(path, query) {
  using db = new Database(path, { readwrite: true });
  db.run("PRAGMA busy_timeout = 30000");
  using statement = db.prepare(query);
  return statement.values().map(([value]) => value);
}

export const columnsOf = (path, table) => column(path, `SELECT name FROM pragma_table_info('${table}')`);

/** Every file below a folder, with a digest of its bytes. */
export function listing(folder) {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true }).sort() : [];
  return entries.flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (stats.isDirectory()) return [];
    return [`${name} ${stats.isSymbolicLink() ? readlinkSync(path) : Bun.hash(readFileSync(path))}`];
  });
}

/** Commands and checks for the project in `root`, whose database is dev.db. */
export function appAt(root, env = cleanEnv()) {
  const db = join(root, "dev.db");
  const run = (...args) => exec([statebox, ...args], { cwd: root, env });
  const json = async (...args) => {
    const result = await run("--json", ...args);
    if (result.code !== 0) throw new Error(`statebox ${args.join(" ")}: ${result.code}\n${result.stderr}`);
    return JSON.parse(result.stdout);
  };
  const state = () => ({
    head: git(root, "rev-parse", "HEAD"),
    status: git(root, "status", "-s"),
    db: existsSync(db) && Bun.hash(readFileSync(db)),
  });
  return {
    root,
    db,
    env,
    run,
    json,
    state,
    git: (...args) => git(root, ...args),
    start: (args, options = {}) =>
      Bun.spawn([statebox, ...args], { cwd: root, env, stdio: ["ignore", "pipe", "pipe"], ...options }),
    problems: async () => (await json("status")).problems.map(({ code }) => code),
    commit(files) {
      writeFiles(root, files);
      git(root, "add", "--", ...Object.keys(files));
      git(root, "commit", "-qm", "More");
    },
    /** A new sandbox with `files` written, and `migration`, if given, written and run there. */
    async sandbox(name, migration = undefined, files = {}) {
      const sandbox = await json("sandbox", "create", "--name", name);
      writeFiles(sandbox.project_path, {
        ...files,
        ...(migration ? { [`migrations/002_${name}.sql`]: migration } : {}),
      });
      if (migration) sql(sandbox.db_path, migration);
      return sandbox;
    },
    /** Expects exit status 3 with this code, and the checkout and database as they were. Returns stderr. */
    async refused(code, ...args) {
      const before = state();
      const result = await run("--json", ...args);
      expect({ status: result.code, code: JSON.parse(result.stdout).error?.code }, result.stderr).toEqual({
        status: 3,
        code,
      });
      expect(state()).toEqual(before);
      return result.stderr;
    },
  };
}

/** A repository with a database and an uncommitted statebox.yml. `config` is appended to that. */
export function makeApp({
  files = {},
  ignored = {},
  config = "",
  name = "app",
  branch = "main",
  rows = SCHEMA + ROWS,
} = {}) {
  const root = join(scratch("project"), name);
  mkdirSync(root);
  const tracked = {
    ".gitignore": "dev.db*\n.env\nnode_modules\n",
    "app.txt": "one\n",
    "migrations/001_start.sql": SCHEMA,
  };
  makeRepository({ ...tracked, ...files }, { folder: root, branch });
  writeFiles(root, { "statebox.yml": `version: 1\ndatabase:\n  path: ./dev.db\n${config}`, ...ignored });
  if (rows) sql(join(root, "dev.db"), rows);
  return appAt(root);
}

export const worktreesOf = (app) => join(dirname(app.root), ".statebox-worktrees");

/** Starts statebox on a terminal of its own. */
export function onTerminal(app, ...args) {
  let output = "";
  const terminal = { cols: 120, rows: 40, data: (_, bytes) => (output += Buffer.from(bytes).toString()) };
  const child = Bun.spawn([statebox, ...args], { cwd: app.root, env: { ...app.env, TERM: "xterm" }, terminal });
  let seen = 0;
  return {
    exited: child.exited,
    output: () => output,
    /** Waits for output, from the last one on, that holds `text`, then types `keys`. */
    async answer(text, ...keys) {
      await eventually(() => output.includes(text, seen) || child.exitCode !== null, text);
      expect(output.slice(seen)).toContain(text);
      seen = output.indexOf(text, seen);
      for (const key of keys) {
        await Bun.sleep(150);
        child.terminal.write(key);
      }
    },
  };
}
