// The diff's rules over rows held in memory, sharing no code with the diff.
import { Database } from "bun:sqlite";

const id = (name) => `"${name.replaceAll('"', '""')}"`;
const exact = (value) =>
  value instanceof Uint8Array
    ? `blob ${Buffer.from(value).toHex()}`
    : `${typeof value} ${Object.is(value, -0) ? "-0" : value}`;

function defaultsOf({ type, dflt_value }) {
  using db = new Database(":memory:", { safeIntegers: true });
  db.run(`CREATE TABLE t (x); INSERT INTO t VALUES (1); ALTER TABLE t ADD v ${type} DEFAULT ${dflt_value ?? "NULL"};
    INSERT INTO t (x) VALUES (2)`);
  return db.query("SELECT v FROM t").values().flat().map(exact);
}

export function loadTables(db) {
  const tables = new Map();
  const list = db.query("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')");
  for (const { name } of list.all().filter((table) => !table.name.startsWith("sqlite_"))) {
    const columns = db.query(`SELECT * FROM pragma_table_xinfo(?) WHERE hidden <> 1`).all(name);
    const isRtree = /USING rtree/.test(db.query("SELECT sql FROM sqlite_master WHERE name = ?").get(name).sql);
    const key = (isRtree ? columns.slice(0, 1) : columns.filter(({ pk }) => pk)).map((column) => column.name).sort();
    const values = db
      .query(`SELECT ${columns.map((column) => id(column.name))} FROM ${id(name)}`)
      .safeIntegers(true)
      .values();
    const rows = values.map((row) => new Map(columns.map((column, at) => [column.name, exact(row[at])])));
    tables.set(name, { columns, key, rows });
  }
  return tables;
}

function compare(before, after) {
  const had = new Set(before.columns.map(({ name }) => name));
  const shared = after.columns.map(({ name }) => name).filter((name) => had.has(name));
  const added = after.columns
    .filter(({ name, hidden }) => !had.has(name) && !hidden)
    .map((column) => [column.name, defaultsOf(column)]);
  const content = (row) =>
    JSON.stringify([
      shared.map((name) => row.get(name)),
      added.map(([name, defaults]) => (!row.has(name) || defaults.includes(row.get(name)) ? "default" : row.get(name))),
    ]);
  const keyed = after.key.length > 0 && String(before.key) === String(after.key);
  const identity = (row) => {
    const key = after.key.map((name) => row.get(name));
    return keyed && !key.includes(exact(null)) ? `key ${JSON.stringify(key)}` : content(row);
  };
  const unmatched = Map.groupBy(before.rows, identity);
  let [inserted, updated] = [0, 0];
  for (const row of after.rows) {
    const old = unmatched.get(identity(row))?.pop();
    if (!old) inserted++;
    else if (content(old) !== content(row)) updated++;
  }
  return { inserted, updated, deleted: [...unmatched.values()].flat().length };
}

export function modelDiff(before, after) {
  return [...new Set([...before.keys(), ...after.keys()])]
    .sort()
    .map((name) => {
      const [old, now] = [before.get(name), after.get(name)];
      const [rows_before, rows_after] = [old?.rows.length ?? 0, now?.rows.length ?? 0];
      const counts = old && now ? compare(old, now) : { inserted: rows_after, updated: 0, deleted: rows_before };
      return { name, rows_before, rows_after, ...counts };
    })
    .filter(({ inserted, updated, deleted }) => inserted + updated + deleted > 0);
}
