// What a promote should give, worked out in memory with none of the product's code.
//
// Every row has a `ref` that no edit or migration changes, so the model knows which row is which
// without relying on ids. Its databases run the same SQL as the real ones, except that a random
// value or the time is a fixed marker, which any value of the right form matches.
import { Database } from "bun:sqlite";

export const RANDOM = "hex(randomblob(8))";
export const NOW = "CURRENT_TIMESTAMP";
const MARKERS = { "<random>": "[0-9A-F]{16}", "<now>": "20\\d\\d-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d" };

const withMarkers = (sql) => sql.replaceAll(RANDOM, "'<random>'").replaceAll(NOW, "'<now>'");
export const hasMarker = (value, marker = "<") => typeof value === "string" && value.includes(marker);

/** A step is `{sql}`, with `isEdit` if an app made it, which has foreign keys on. */
export function runStep(db, { sql, isEdit = false }) {
  db.run(`PRAGMA foreign_keys = ${isEdit ? "ON" : "OFF"}`);
  db.run(sql);
}

export function modelDatabase(steps) {
  const db = new Database(":memory:");
  const apply = (step) => runStep(db, { ...step, sql: withMarkers(step.sql) });
  steps.forEach(apply);
  return { db, apply, [Symbol.dispose]: () => db.close() };
}

export function all(db, sql) {
  using statement = db.prepare(sql);
  return statement.all();
}

/** `{schema, tables: {name: {ref: row}}, audit: [line]}`. A post has its author's ref in place of the id. */
export function dump(db) {
  const objects = all(db, "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY name");
  const schema = objects
    .filter(({ name }) => !/^(sqlite|search|notes|knex)_/.test(name))
    .map(({ sql }) => withMarkers(sql));
  const tables = {};
  for (const { type, name } of objects) {
    if (type !== "table" || /^(sqlite_|search|notes_|knex_|audit)/.test(name)) continue;
    const rows = all(db, `SELECT ${name === "notes" ? "rowid AS id, " : ""}* FROM ${name}`);
    tables[name] = {};
    for (const row of rows) {
      let ref = row.ref;
      while (ref in tables[name]) ref += " (doubled)";
      tables[name][ref] = row;
    }
  }
  const users = Object.values(tables.users);
  for (const post of Object.values(tables.posts)) {
    post.user_id = users.find(({ id }) => id === post.user_id)?.ref ?? `nobody (${post.user_id})`;
  }
  const hasAudit = objects.some(({ name }) => name === "audit");
  const audit = hasAudit ? all(db, "SELECT line FROM audit ORDER BY line").map(({ line }) => line) : [];
  return { schema, tables, audit };
}

export function dumpAfter(steps) {
  using model = modelDatabase(steps);
  return dump(model.db);
}

/** A seed gets whichever id is next, so its id is no part of it. */
export const isSeed = (ref) => ref.includes("seed");
const cellsOf = (row) => Object.keys(row).filter((name) => name !== "id");
const sameRow = (one, other) =>
  one && other ? cellsOf(one).every((name) => one[name] === other[name]) : one === other;
const refsOf = (...tables) => [...new Set(tables.flatMap((table) => Object.keys(table ?? {})))];
const count = (lines, line) => lines.filter((other) => other === line).length;

/** The three-way merge. Conflicts go to `winner`, and are listed by kind. */
export function merge(base, ours, theirs, winner = "ours") {
  const conflicts = [];
  const pick = (kind, was, our, their, same = (one, other) => one === other) => {
    if (same(their, was) || same(our, their)) return our;
    if (same(our, was)) return their;
    conflicts.push(kind);
    return winner === "ours" ? our : their;
  };
  const mergeRow = (was, our, their) => {
    if (!was || !our || !their) return pick("update_delete", was, our, their, sameRow);
    const cells = cellsOf(our).map((name) => [name, pick("cell", was[name], our[name], their[name])]);
    return { ...our, ...Object.fromEntries(cells) };
  };
  const tables = {};
  for (const name of Object.keys(ours.tables)) {
    const sides = [base, ours, theirs].map((side) => side.tables[name]);
    const rows = refsOf(...sides).map((ref) => mergeRow(...sides.map((side) => side[ref])));
    tables[name] = Object.fromEntries(rows.filter(Boolean).map((row) => [row.ref, row]));
    const ids = rows.flatMap((row) => (row?.id === undefined || isSeed(row.ref) ? [] : row.id));
    if (new Set(ids).size < ids.length) conflicts.push("key_collision");
  }
  if (Object.values(tables.posts).some((post) => !tables.users[post.user_id])) conflicts.push("constraint");
  const audit = [...new Set([...ours.audit, ...theirs.audit])].sort().flatMap((line) => {
    const [was, our, their] = [base, ours, theirs].map((side) => count(side.audit, line));
    return Array(our === their ? our : Math.max(0, our + their - was)).fill(line);
  });
  return { result: { schema: ours.schema, tables, audit }, conflicts };
}

/** Whether one id or generated key stands for different rows on these sides, or one row has different ones. */
export function idsDisagree(...sides) {
  return Object.keys(sides[0].tables).some((name) => {
    const rows = sides.flatMap((side) => Object.values(side.tables[name] ?? {}));
    return rows.some((one) => rows.some((other) => "id" in one && (one.id === other.id) !== (one.ref === other.ref)));
  });
}

/** How many rows differ. */
export function countEdits(base, theirs) {
  const edited = Object.keys(base.tables).flatMap((name) => {
    const [was, now] = [base.tables[name], theirs.tables[name]];
    const refs = refsOf(was, now).filter((ref) => !sameRow(was[ref], now[ref]));
    // A full-text table has no key, so an update there is a delete and an insert.
    return name === "notes" ? [...refs, ...refs.filter((ref) => was[ref] && now[ref])] : refs;
  });
  const lines = [...new Set([...base.audit, ...theirs.audit])];
  return lines.reduce(
    (sum, line) => sum + Math.abs(count(base.audit, line) - count(theirs.audit, line)),
    edited.length,
  );
}

function matches(expected, actual) {
  if (!hasMarker(expected)) return expected === actual;
  return new RegExp(`^${expected.replace(/<\w+>/, (marker) => MARKERS[marker])}$`).test(actual);
}

/** One line for each way in which a real database is not the expected one. The writer's rows are left out. */
export function differences(expected, actual) {
  const found = [];
  const differ = (what, wanted, got) =>
    found.push(`${what}: expected ${JSON.stringify(wanted)}, got ${JSON.stringify(got)}`);
  if (!Bun.deepEquals(expected.schema, actual.schema)) differ("schema", expected.schema, actual.schema);
  if (!Bun.deepEquals(expected.audit, actual.audit)) differ("audit", expected.audit, actual.audit);
  for (const [name, rows] of Object.entries(expected.tables)) {
    for (const ref of refsOf(rows, actual.tables[name]).filter((other) => !other.startsWith("live-"))) {
      const [wanted, got] = [rows[ref], actual.tables[name]?.[ref]];
      const cells = wanted && (isSeed(ref) ? cellsOf(wanted) : Object.keys(wanted));
      if (!got || !cells?.every((cell) => matches(wanted[cell], got[cell]))) differ(`${name} ${ref}`, wanted, got);
    }
  }
  return found;
}
