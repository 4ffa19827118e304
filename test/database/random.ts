// Random schemas and edits, as SQL.
import * as fc from "fast-check";
import { quote } from "../../runtime/database/sql.ts";

export const settings = (numRuns) => ({
  seed: Number(process.env.TASUKU_TEST_SEED ?? 20260101),
  numRuns: numRuns * Number(process.env.TASUKU_TEST_RUNS_FACTOR ?? 1),
  endOnFailure: true,
});

const VALUES = [
  ...["NULL", "0", "1", "1.0", "-0.0", "0.0", "1.5", "'1'", "''", "x''", "x'31'", "'bob'", "'Bob'", "'bob '", "'é😀'"],
  ...[
    "9007199254740993",
    "9007199254740992",
    "-9223372036854775808",
    "-9223372036854775808.0",
    "9e999",
    "'a' || char(0) || 'b'",
  ],
  ...["printf('%.1500c', 'x') || 'a'", "printf('%.1500c', 'x') || 'b'", "zeroblob(5000)", "printf('%.300c', 'k')"],
];
export const value = fc.constantFrom(...VALUES);
const TYPES = ["", "INTEGER", "TEXT", "REAL", "BLOB", "NUMERIC", "TEXT COLLATE NOCASE", "COLLATE RTRIM"];
const NAMES = ["id", 'we"ird', "select", "rowid", "ünï cödé", "__proto__"];
export const TABLES = ["plain", 'odd "name"; --', "order"];

const table = fc.record({
  kind: fc.constantFrom(
    "integer",
    "keyless",
    "key",
    "composite",
    "clustered",
    "clustered2",
    "fts5",
    "fts4",
    "external",
    "rtree",
  ),
  types: fc.array(fc.constantFrom(...TYPES), { minLength: 3, maxLength: 3 }),
  names: fc.shuffledSubarray(NAMES, { minLength: 3, maxLength: 3 }),
  rows: fc.constantFrom(0, 3, 40, 250),
  fill: fc.array(value, { minLength: 3, maxLength: 6 }),
  extra: fc.constantFrom("", "", "index", "virtual", "stored"),
});

export const database = fc.record({
  pageSize: fc.constantFrom(512, 512, 1024, 4096, 65536),
  autoVacuum: fc.constantFrom(0, 0, 1, 2),
  wal: fc.boolean(),
  encoding: fc.constantFrom("UTF-8", "UTF-8", "UTF-8", "UTF-16le", "UTF-16be"),
  tables: fc.array(table, { minLength: 1, maxLength: 3 }),
});

const isVirtual = ({ kind }) => ["fts5", "fts4", "rtree"].includes(kind);
export const columnsOf = (spec) =>
  isVirtual(spec) || spec.kind === "external" ? ["p", "q", "r"] : spec.names.map(quote);

export function definition(spec, name) {
  const [p, q, r] = columnsOf(spec);
  if (isVirtual(spec)) return `CREATE VIRTUAL TABLE ${name} USING ${spec.kind}(p, q, r)`;
  const isAlias = spec.kind === "integer" || spec.kind === "external";
  const key = { key: p, composite: `${q} DESC, ${p}`, clustered: `${p} COLLATE NOCASE`, clustered2: `${q}, ${p} DESC` }[
    spec.kind
  ];
  const parts = [
    `${p} ${isAlias ? "INTEGER PRIMARY KEY" : spec.types[0]}`,
    `${q} ${spec.types[1]}`,
    `${r} ${spec.types[2]}`,
  ];
  if (spec.extra === "virtual" || spec.extra === "stored") parts.push(`made AS (typeof(${r})) ${spec.extra}`);
  if (key) parts.push(`PRIMARY KEY (${key})`);
  return `CREATE TABLE ${name} (${parts.join(", ")}) ${spec.kind.startsWith("clustered") ? "WITHOUT ROWID" : ""}`;
}

export function insertRows(spec, name, from, count) {
  const pick = (shift) =>
    `CASE (i + ${shift}) % ${spec.fill.length} ${spec.fill.map((v, at) => `WHEN ${at} THEN ${v}`).join(" ")} END`;
  const mixed = spec.kind === "keyless" ? "i % 7" : `CASE i % 5 WHEN 0 THEN 'k' || i WHEN 1 THEN ${pick(2)} ELSE i END`;
  const isAlias = ["integer", "external"].includes(spec.kind) || /^INTEGER$/.test(spec.types[0]);
  const cells = spec.kind === "rtree" ? "i, i, i + 2" : `${isAlias ? "i" : mixed}, ${pick(0)}, ${pick(1)}`;
  return `WITH RECURSIVE n(i) AS (SELECT ${from} UNION ALL SELECT i + 1 FROM n WHERE i < ${from + count})
    INSERT OR IGNORE INTO ${name} (${columnsOf(spec)}) SELECT ${cells} FROM n WHERE i > ${from}`;
}

export function setupSql({ pageSize, autoVacuum, wal, encoding, tables }) {
  const statements = tables.flatMap((spec, at) => {
    const name = quote(TABLES[at]);
    return [
      definition(spec, name),
      insertRows(spec, name, -5, spec.rows),
      spec.extra === "index" && !isVirtual(spec) ? `CREATE INDEX index${at} ON ${name} (${columnsOf(spec)[1]})` : "",
      spec.kind === "external"
        ? `CREATE VIRTUAL TABLE search${at} USING fts5(q, content=${name}, content_rowid=p)`
        : "",
    ];
  });
  return `PRAGMA encoding = '${encoding}'; PRAGMA page_size = ${pageSize}; PRAGMA auto_vacuum = ${autoVacuum};
    PRAGMA journal_mode = ${wal ? "WAL" : "DELETE"}; ${statements.filter(Boolean).join("; ")}`;
}

const ROW_EDITS = ["update", "update", "overwrite", "delete", "deleteRun", "insert", "reinsert"];
const OTHER_EDITS = ["add", "drop", "rename", "rebuild", "dropTable", "vacuum", "resize", "shrink"];

export const edit = fc.record({
  op: fc.oneof(
    { arbitrary: fc.constantFrom(...ROW_EDITS), weight: 3 },
    { arbitrary: fc.constantFrom(...OTHER_EDITS), weight: 1 },
  ),
  table: fc.nat(2),
  column: fc.nat(2),
  at: fc.nat(260),
  count: fc.constantFrom(1, 2, 30, 120),
  value,
  other: table,
});

export const movesPages = ({ op }) => OTHER_EDITS.includes(op) && op !== "shrink";

/** Some of these fail, on a constraint or on a column that an earlier edit took away. */
export function editSql({ tables }, { op, table, column, at, count, value, other }) {
  const spec = tables[table % tables.length];
  const name = quote(TABLES[table % tables.length]);
  const columns = columnsOf(spec);
  const target = columns[column];
  const place = spec.kind.startsWith("clustered") ? columns[0] : "_rowid_";
  // An R-tree refuses a write while a subquery is reading it.
  const run =
    spec.kind === "rtree"
      ? `p BETWEEN ${at} AND ${at + count}`
      : `${place} IN (SELECT ${place} FROM ${name} LIMIT ${count} OFFSET ${at % (spec.rows + 1)})`;
  const constant = /[(|]/.test(value) ? "1.50" : value;
  return {
    update: `UPDATE OR IGNORE ${name} SET ${target} = ${spec.kind === "rtree" ? `${target} + 1` : value} WHERE ${run}`,
    overwrite: `UPDATE OR IGNORE ${name} SET ${target} = substr(${target}, 1, 1500) || 'z' WHERE ${place} IN
      (SELECT ${place} FROM ${name} WHERE length(${target}) = 1501 LIMIT 1)`,
    delete: `DELETE FROM ${name} WHERE ${place} % 37 = ${at % 37}`,
    deleteRun: `DELETE FROM ${name} WHERE ${run}`,
    insert: insertRows(spec, name, at * 2, count),
    reinsert: `DELETE FROM ${name} WHERE ${run}; ${insertRows(spec, name, -5, spec.kind === "keyless" ? count : spec.rows)}`,
    add: `ALTER TABLE ${name} ADD added ${other.types[0]} DEFAULT ${constant};
      UPDATE ${name} SET added = ${other.fill[0]} WHERE ${run}`,
    drop: `ALTER TABLE ${name} DROP ${spec.kind === "external" ? "r" : target}`,
    rename: `ALTER TABLE ${name} RENAME ${spec.kind === "external" ? "r" : target} TO renamed`,
    rebuild:
      spec.kind === "external"
        ? "SELECT 1"
        : `${definition({ ...other, names: spec.names }, "rebuilt")};
      INSERT OR IGNORE INTO rebuilt (${columnsOf({ ...other, names: spec.names })}) SELECT ${columns} FROM ${name};
      DROP TABLE ${name}; ALTER TABLE rebuilt RENAME TO ${name}`,
    dropTable: `DROP TABLE IF EXISTS search${table % tables.length}; DROP TABLE ${name}`,
    vacuum: "VACUUM",
    resize: "PRAGMA journal_mode = DELETE; PRAGMA page_size = 2048; VACUUM",
    shrink: "PRAGMA incremental_vacuum",
  }[op];
}
