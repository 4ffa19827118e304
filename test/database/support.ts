import { Database } from "bun:sqlite";
import { expect } from "bun:test";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { diffDatabases } from "../../runtime/database/diff.ts";
import { beginRestore } from "../../runtime/database/restore/whole.ts";
import { scratch } from "../support/scratch.ts";

export function run(path, sql) {
  using db = new Database(path);
  db.run(`PRAGMA synchronous = OFF; ${sql}`);
  return path;
}

export function rows(path, sql) {
  using db = new Database(path);
  using statement = db.prepare(sql);
  return statement.values();
}

export const create = (sql, name = "db.sqlite") => run(join(scratch(), name), sql);

export function copyOf(path, sql = "") {
  const copy = join(scratch(), "copy.sqlite");
  copyFileSync(path, copy);
  return run(copy, sql);
}

export const series = (count) =>
  `(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count}) SELECT i FROM n)`;

/** The diff, which both methods must agree on, with how the default one compared each table. */
export function diffBothWays(before, after, samples = 5) {
  const methods = {};
  const diff = diffDatabases(before, after, {
    samples,
    onTable: (name, method) => Object.assign(methods, { [name]: method }),
  });
  expect(diff).toEqual(diffDatabases(before, after, { samples, method: "full" }));
  return { ...diff, methods };
}

export function diffOf(setup, edit, samples = 5) {
  const before = create(setup);
  return diffBothWays(before, copyOf(before, edit), samples);
}

export const counts = ({ tables }) =>
  Object.fromEntries(tables.map((t) => [t.name, [t.inserted, t.updated, t.deleted]]));

/** Every name in a folder, with a digest of its bytes. A -shm is scratch memory that any reader writes to. */
export const folderState = (folder) =>
  readdirSync(folder)
    .sort()
    .map((name) => [name, name.endsWith("-shm") ? "" : Bun.hash(readFileSync(join(folder, name)))]);

/** Another process that has the database open as `db`. It resolves once `script` has run; `loop` then repeats. */
export async function otherProcess(path, script, loop = "") {
  const code = `const db = new (require("bun:sqlite").Database)(process.argv[1]);
    db.run("PRAGMA busy_timeout = 60000; PRAGMA synchronous = OFF"); ${script}; console.log("ready");
    ${loop ? `for (let i = 0; ; i++) { ${loop} }` : "for await (const line of console) console.log(JSON.stringify(db.prepare(line).values()))"}`;
  const child = Bun.spawn([process.execPath, "-e", code, path], { stdin: "pipe", stdout: "pipe" });
  const reader = child.stdout.getReader();
  const next = async () => new TextDecoder().decode((await reader.read()).value).trim();
  expect(await next()).toBe("ready");
  const kill = async () => {
    child.kill("SIGKILL");
    await child.exited;
  };
  const ask = async (sql) => {
    child.stdin.write(`${sql}\n`);
    await child.stdin.flush();
    return JSON.parse(await next());
  };
  return { ask, kill, child, [Symbol.asyncDispose]: kill };
}

export function codeOf(action) {
  try {
    action();
  } catch (error) {
    return error.code;
  }
}

/** Writes to sqlite_master, to make a schema that only an application with its own extensions could. */
export function editSchema(path, sql) {
  using db = new (process.getBuiltinModule("node:sqlite").DatabaseSync)(path, { defensive: false });
  db.exec(`PRAGMA writable_schema = ON; ${sql}`);
  return path;
}

export const addForeignTable = (path) =>
  editSchema(
    path,
    "INSERT INTO sqlite_master VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(v)')",
  );

export async function restore(snapshot, target) {
  await using open = await beginRestore(snapshot, target, scratch());
  await open.commit();
}
