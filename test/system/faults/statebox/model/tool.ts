// A small migration tool: runs each file once, and notes it in the table that Knex uses.
import { Database } from "bun:sqlite";
import { readdirSync, readFileSync } from "node:fs";

export function runTool(database, folder) {
  using db = new Database(database, { readwrite: true });
  db.run("PRAGMA busy_timeout = 60000; PRAGMA synchronous = OFF");
  for (const name of readdirSync(`${folder}/migrations`).sort().slice(1)) {
    if (db.query("SELECT 1 FROM knex_migrations WHERE name = ?").get(name)) continue;
    const sql = readFileSync(`${folder}/migrations/${name}`, "utf8");
    db.run(/BEGIN;|VACUUM/.test(sql) ? sql.replace("BEGIN;", "BEGIN IMMEDIATE;") : `BEGIN IMMEDIATE; ${sql} COMMIT;`);
    db.run("PRAGMA foreign_keys = OFF");
    db.run("INSERT INTO knex_migrations VALUES (?)", [name]);
  }
}

if (import.meta.main) runTool(process.env.SANDBOX_DB_PATH, ".");
