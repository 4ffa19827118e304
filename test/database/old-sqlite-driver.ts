// As a preload, this puts the product's bun:sqlite connections on the SQLite library that
// TASUKU_TEST_SQLITE names, as macOS puts them on its own. On Linux Bun has SQLite built in and can't
// load another, so the part of bun:sqlite that the product uses is written here over SQLite's C API.
import { dlopen, ptr, toArrayBuffer } from "bun:ffi";
import { constants } from "bun:sqlite";

export { constants };

const SIGNATURES = {
  open_v2: "i32 ptr ptr i32 ptr",
  close_v2: "i32 u64",
  exec: "i32 u64 ptr ptr ptr ptr",
  errmsg: "cstring u64",
  get_autocommit: "i32 u64",
  changes: "i32 u64",
  serialize: "ptr u64 ptr ptr u32",
  prepare_v2: "i32 u64 ptr i32 ptr ptr",
  step: "i32 u64",
  reset: "i32 u64",
  finalize: "i32 u64",
  bind_null: "i32 u64 i32",
  bind_int64: "i32 u64 i32 i64",
  bind_double: "i32 u64 i32 f64",
  bind_text: "i32 u64 i32 ptr i32 i64",
  bind_blob: "i32 u64 i32 ptr i32 i64",
  column_count: "i32 u64",
  column_name: "cstring u64 i32",
  column_type: "i32 u64 i32",
  column_int64: "i64 u64 i32",
  column_double: "f64 u64 i32",
  column_text: "ptr u64 i32",
  column_blob: "ptr u64 i32",
  column_bytes: "i32 u64 i32",
};
const declared = Object.entries(SIGNATURES).map(([name, signature]) => {
  const [returns, ...args] = signature.split(" ");
  return [`sqlite3_${name}`, { returns, args }];
});
const { symbols } = dlopen(process.env.TASUKU_TEST_SQLITE, Object.fromEntries(declared));
const c = Object.fromEntries(Object.keys(SIGNATURES).map((name) => [name, symbols[`sqlite3_${name}`]]));

const [ROW, DONE, TRANSIENT] = [100, 101, -1n];
const CODES = { 5: "SQLITE_BUSY", 8: "SQLITE_READONLY", 11: "SQLITE_CORRUPT", 19: "SQLITE_CONSTRAINT" };
const terminated = (value) => Buffer.concat([Buffer.from(value), Buffer.of(0)]);

export class Database {
  constructor(path, flags = constants.SQLITE_OPEN_READWRITE) {
    const out = new BigUint64Array(1);
    const result = c.open_v2(terminated(path), ptr(out), flags, null);
    [this.handle] = out;
    this.check(result);
  }
  check(result) {
    if (result === 0 || result === ROW || result === DONE) return result;
    throw Object.assign(new Error(String(c.errmsg(this.handle))), { name: "SQLiteError", code: CODES[result] });
  }
  get inTransaction() {
    return !c.get_autocommit(this.handle);
  }
  run(sql) {
    this.check(c.exec(this.handle, terminated(sql), null, null, null));
  }
  prepare(sql) {
    const out = new BigUint64Array(1);
    this.check(c.prepare_v2(this.handle, terminated(sql), -1, ptr(out), null));
    return statementOf(this, out[0]);
  }
  serialize() {
    const size = new BigInt64Array(1);
    const start = c.serialize(this.handle, terminated("main"), ptr(size), 0);
    return Buffer.from(toArrayBuffer(start, 0, Number(size[0])));
  }
  close() {
    c.close_v2(this.handle);
  }
  [Symbol.dispose]() {
    this.close();
  }
}

function bind(handle, at, value) {
  if (value === null) return c.bind_null(handle, at);
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return c.bind_int64(handle, at, BigInt(value));
  if (typeof value === "number") return c.bind_double(handle, at, value);
  const bytes = terminated(value);
  return (typeof value === "string" ? c.bind_text : c.bind_blob)(handle, at, bytes, bytes.length - 1, TRANSIENT);
}

function statementOf(db, handle) {
  let asInteger = Number;
  const columns = () => Array.from({ length: c.column_count(handle) }, (_, at) => at);
  const bytesAt = (start, at) => {
    const length = c.column_bytes(handle, at);
    return Buffer.from(length > 0 ? new Uint8Array(toArrayBuffer(start, 0, length)) : []);
  };
  const readers = [
    (at) => asInteger(c.column_int64(handle, at)),
    (at) => c.column_double(handle, at),
    (at) => bytesAt(c.column_text(handle, at), at).toString(),
    (at) => new Uint8Array(bytesAt(c.column_blob(handle, at), at)),
    () => null,
  ];
  function* rows(values) {
    try {
      for (const [index, value] of values.entries()) db.check(bind(handle, index + 1, value));
      while (db.check(c.step(handle)) === ROW) yield columns().map((at) => readers[c.column_type(handle, at) - 1](at));
    } finally {
      c.reset(handle);
    }
  }
  const named = (row) => Object.fromEntries(row.map((value, at) => [String(c.column_name(handle, at)), value]));
  return {
    values: (...values) => [...rows(values)],
    all: (...values) => [...rows(values).map(named)],
    iterate: (...values) => rows(values).map(named),
    run(...values) {
      Array.from(rows(values));
      return { changes: c.changes(db.handle) };
    },
    safeIntegers(on) {
      asInteger = on ? BigInt : Number;
    },
    [Symbol.dispose]: () => c.finalize(handle),
  };
}

Bun.plugin({
  name: "another SQLite",
  setup(build) {
    build.onLoad({ filter: /\/runtime\/database\/.*\.ts$/ }, async ({ path }) => {
      const source = await Bun.file(path).text();
      return {
        loader: "ts",
        contents: source.replace('from "bun:sqlite"', `from ${JSON.stringify(import.meta.path)}`),
      };
    });
  },
});
