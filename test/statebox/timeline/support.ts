// A sandbox's state, read without any of statebox's code.
import { Database } from "bun:sqlite";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../support/scratch.ts";

/** Each file's kind, executable bit and content. */
export function filesOf(worktree) {
  const names = readdirSync(worktree, { recursive: true }).filter((name) => !/^(\.git$|dev\.db)/.test(name));
  return names.sort().flatMap((name) => {
    const path = join(worktree, name);
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `${name} -> ${readlinkSync(path)}`;
    return stats.isDirectory() ? [] : `${name} ${stats.mode & 0o100 ? "x" : "-"} ${readFileSync(path, "hex")}`;
  });
}

/** A database's schema and rows, or its bytes if SQLite can't read it. A copy is opened, so the file stays as it is. */
export function contentOf(path) {
  if (!existsSync(path)) return "missing";
  const copy = join(scratch(), "copy");
  for (const suffix of ["", "-wal", "-journal"]) {
    if (existsSync(path + suffix)) writeFileSync(copy + suffix, readFileSync(path + suffix));
  }
  try {
    using db = new Database(copy, { readwrite: true, safeIntegers: true });
    const all = (sql) => db.query(sql).values();
    const schema = all("SELECT type, name, sql FROM sqlite_master ORDER BY name");
    const rowsOf = ([, name, sql]) => {
      const rowid = /WITHOUT ROWID/.test(sql) ? "" : "_rowid_, ";
      const rows = all(`SELECT ${rowid}* FROM "${name.replaceAll('"', '""')}"`);
      return Bun.hash(JSON.stringify(rows.map((row) => row.map((value) => `${typeof value} ${value}`))));
    };
    return {
      schema,
      version: all("PRAGMA user_version"),
      rows: schema.filter(([type]) => type === "table").map(rowsOf),
    };
  } catch {
    return Bun.hash(readFileSync(path));
  }
}
