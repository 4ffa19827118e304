// Random tables go through random steps that keep every value, and then perhaps one that does not.
import { constants, Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { diffDatabases } from "../../../runtime/database/diff.ts";
import { attachImmutable } from "../../../runtime/database/open.ts";
import { quote, selectNumber } from "../../../runtime/database/sql.ts";
import { database, edit, editSql, settings, setupSql, TABLES } from "../random.ts";
import { copyOf, create } from "../support.ts";
import { describeLoss, rebuild, series, verdictOf, verdictOn } from "./support.ts";

const NAMES = ["plain", 'we"ird', "a.b", "select", "ünï cödé", "__proto__"];
/** Each has values that no other column has, in a type that keeps them. */
const KINDS = [
  { type: "TEXT", value: (seed) => `'text${seed}x' || n` },
  { type: "TEXT COLLATE NOCASE", value: (seed) => `iif(n % 2, 'bob${seed}', 'Bob${seed}')` },
  { type: "INTEGER", value: (seed) => `9007199254740993 + ${seed}000 + n` },
  { type: "REAL", value: (seed) => `${seed}000.5 + n` },
  { type: "BLOB", value: (seed) => `CAST(char(0) || 'blob${seed}x' || n AS BLOB)` },
  { type: "", value: (seed) => `iif(n % 3, 'sparse${seed}x' || n, NULL)` },
];
const KEYS = ["INTEGER PRIMARY KEY", "TEXT PRIMARY KEY", "INT PRIMARY KEY", "INTEGER"];

const definition = ({ key, columns }) => `(id ${key}, ${columns.map(({ name, type }) => `${quote(name)} ${type}`)})`;
const cells = ({ columns }) => columns.map(({ name }) => quote(name));

/** Each gives SQL, and brings `table` up to date. `pick` is some column, and `fresh` an unused name. */
const HARMLESS = {
  renameColumn(table, pick, fresh) {
    const sql = `ALTER TABLE ${table.name} RENAME ${quote(pick.name)} TO ${fresh}`;
    pick.name = fresh;
    return sql;
  },
  copyColumn(table, pick, fresh) {
    const [old, alter] = [quote(pick.name), `ALTER TABLE ${table.name}`];
    pick.name = fresh;
    return `${alter} ADD ${fresh} ${pick.type}; UPDATE ${table.name} SET ${fresh} = ${old}; ${alter} DROP ${old}`;
  },
  renameTable(table, _, fresh) {
    const sql = `ALTER TABLE ${table.name} RENAME TO ${fresh}`;
    table.name = fresh;
    return sql;
  },
  rebuildReversed(table) {
    table.columns.reverse();
    return rebuild(table.name, definition(table), `id, ${cells(table)}`).replace(
      `FROM ${table.name}`,
      "$& ORDER BY 1 DESC",
    );
  },
  loosenType(table, pick) {
    pick.type = "";
    return rebuild(table.name, definition(table), `id, ${cells(table)}`);
  },
  addColumn(table, _, fresh) {
    table.columns.push({ name: fresh, type: "" });
    return `ALTER TABLE ${table.name} ADD ${fresh} DEFAULT 0`;
  },
  moveColumn(table, pick, fresh) {
    if (table.columns.filter(({ original }) => original).length <= 3) return "";
    table.columns.splice(table.columns.indexOf(pick), 1);
    return `CREATE TABLE ${fresh} AS SELECT id AS owner, ${quote(pick.name)} AS moved FROM ${table.name};
      ALTER TABLE ${table.name} DROP ${quote(pick.name)}`;
  },
};

const HARMFUL = {
  dropTable: ({ name }) => `DROP TABLE ${name}`,
  deleteRow: ({ name }) => `DELETE FROM ${name} WHERE id = 4`,
  dropColumn: ({ name }, pick) => `ALTER TABLE ${name} DROP ${quote(pick.name)}`,
  emptyColumn: ({ name }, pick) => `UPDATE ${name} SET ${quote(pick.name)} = NULL`,
  collapseColumn: ({ name }, pick) => `UPDATE ${name} SET ${quote(pick.name)} = 'same'`,
};

const scenario = fc.record({
  key: fc.constantFrom(...KEYS),
  names: fc.shuffledSubarray(NAMES, { minLength: 3 }),
  kinds: fc.array(fc.constantFrom(...KINDS), { minLength: 6, maxLength: 6 }),
  rows: fc.constantFrom(2, 3, 30),
  steps: fc.array(fc.tuple(fc.constantFrom(...Object.keys(HARMLESS)), fc.nat(5)), { maxLength: 4 }),
});

function play({ key, names, kinds, rows, steps }) {
  const columns = names.map((name, index) => ({ name, type: kinds[index].type, original: name }));
  const table = { name: "t", key, columns };
  const values = names.map((_, index) => kinds[index].value(index + 1));
  const start = `CREATE TABLE t ${definition(table)}; INSERT INTO t SELECT n * 2, ${values} FROM ${series(rows)}`;
  const pick = (index) => {
    const originals = table.columns.filter(({ original }) => original);
    return originals[index % originals.length];
  };
  const migration = steps.map(([step, index], at) => HARMLESS[step](table, pick(index), `new${at}`)).join(";");
  return { table, start, migration, pick };
}

test("steps that keep every value lose nothing, and their renames are found", () => {
  const property = fc.property(scenario, (input) => {
    const { table, start, migration } = play(input);
    const { losses, renames } = verdictOf(start, migration);
    const renamed = table.columns.filter(({ name, original }) => original && name !== original);
    const expected = renamed.map(({ name, original }) => `t.${original} → ${name}`);
    if (table.name !== "t") expected.push(`t → ${table.name}`);
    expect({ losses, renames: renames.sort() }, migration).toEqual({ losses: [], renames: expected.sort() });
  });
  fc.assert(property, settings(200));
});

test("no such steps hide a loss", () => {
  const property = fc.property(scenario, fc.constantFrom(...Object.keys(HARMFUL)), fc.nat(5), (input, harm, index) => {
    const { table, start, migration, pick } = play(input);
    const script = `${migration}; ${HARMFUL[harm](table, pick(index))}`;
    const certain = verdictOf(start, script).losses.filter((loss) => /^(table|column)_|^rows_deleted/.test(loss));
    expect(certain, script).not.toEqual([]);
    if (table.name !== "t" || !harm.endsWith("Column")) return;
    expect(certain, script).toEqual([expect.stringContaining(` t.${pick(index).original} `)]);
  });
  fc.assert(property, settings(200));
});

test("in any kind of table, an insert loses nothing, a delete loses just its rows, and every edit can be judged", () => {
  const property = fc.property(database, edit, (spec, step) => {
    const before = create(setupSql({ ...spec, wal: false }));
    const after = copyOf(before);
    using db = new Database(after, constants.SQLITE_OPEN_READWRITE | constants.SQLITE_OPEN_URI);
    try {
      db.run(`PRAGMA synchronous = OFF; ${editSql(spec, step)}`);
    } catch (error) {
      if (error.name !== "SQLiteError") throw error;
    }
    attachImmutable(db, before, "before");
    const { losses } = verdictOn(db);
    const diff = diffDatabases(before, after, { samples: 0, judge: { isBookkeeping: () => false } });
    expect(diff.losses.map(describeLoss), "the diff's losses are promote's").toEqual(losses);
    expect(losses.filter((loss) => loss.startsWith("not_compared"))).toEqual([]);
    if (["insert", "add", "rename", "vacuum", "resize"].includes(step.op)) expect(losses).toEqual([]);
    if (!step.op.startsWith("delete")) return;
    const table = TABLES[step.table % spec.tables.length];
    const [was, is] = ["before", "main"].map((schema) =>
      selectNumber(db, `SELECT count(*) FROM ${schema}.${quote(table)}`),
    );
    expect(losses).toEqual(was > is ? [`rows_deleted ${table} ${was - is}`] : []);
  });
  fc.assert(property, settings(100));
});
