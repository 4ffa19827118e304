import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import { getLoadablePath } from "sqlite-vec";
import { isLinux, lacks } from "../../support/scratch.ts";
import { promoteRows } from "./support.ts";

function open(path) {
  const db = new Database(path);
  db.loadExtension(getLoadablePath());
  return db;
}

function write(path, sql) {
  using db = open(path);
  db.run(`PRAGMA synchronous = OFF; ${sql}`);
  return path;
}

function vectors({ path }) {
  using db = open(path);
  using nearest = db.prepare("SELECT rowid, vec_to_json(e) ->> 0, label FROM emb WHERE e MATCH '[0]' AND k = 99");
  return nearest.values().map((row) => row.join("|"));
}

const add = (...ids) =>
  ids.map((id) => `INSERT INTO emb (rowid, e, label) VALUES (${id}, '[${id}]', 'n${id}');`).join("");
const setup = `CREATE VIRTUAL TABLE emb USING vec0(e float[1], label text, chunk_size=8); ${add(1, 2)}
  CREATE TABLE emb_notes (id INTEGER PRIMARY KEY)`;

// On macOS, Bun uses the system's SQLite, which loads no extension.
describe.skipIf(lacks(isLinux, "Linux, to load sqlite-vec"))("sqlite-vec", () => {
  test.each([[undefined], ["emb"], ["emb_rowids"]])(
    "moves whole if only the sandbox changed it, with tables %p",
    (table) => {
      const ids = [3, 4, 5, 6, 7, 8, 9, 10];
      const theirs = `${add(...ids)} DELETE FROM emb WHERE rowid = 1`;
      const result = promoteRows({
        setup,
        write,
        theirs,
        late: "INSERT INTO emb_notes VALUES (1)",
        tables: table && [table],
      });
      expect([result.warnings, vectors(result)]).toEqual([[], [2, ...ids].map((id) => `${id}|${id}|n${id}`)]);
      write(result.path, add(11));
      expect(vectors(result).at(-1)).toBe("11|11|n11");
    },
  );

  test.each([
    ["only the app changed it", "INSERT INTO emb_notes VALUES (1)"],
    ["both made the same change", add(3)],
  ])("stays if %s", (_, theirs) => {
    const result = promoteRows({ setup, write, ours: add(3), theirs });
    expect([result.applied, vectors(result)]).toEqual([true, ["1|1|n1", "2|2|n2", "3|3|n3"]]);
  });

  test.each(["ours", "late"])("is refused if the app changed it too (%s)", (when) => {
    const { kinds } = promoteRows({ setup, write, [when]: add(3), theirs: add(4), onConflict: "theirs" });
    expect(kinds).toEqual(["virtual_table emb"]);
  });
});
