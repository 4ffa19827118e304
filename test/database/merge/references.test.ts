import { describe, expect, test } from "bun:test";
import { promoteRows } from "./support.ts";

const setup = `CREATE TABLE roles (id INTEGER PRIMARY KEY, name UNIQUE, note);
  INSERT INTO roles VALUES (1, 'user', 'a'), (2, 'staff', 'b');
  CREATE TABLE grants (id INTEGER PRIMARY KEY, role INTEGER REFERENCES roles, what);
  CREATE TABLE tags (role REFERENCES roles);
  CREATE TABLE named (id INTEGER PRIMARY KEY, role REFERENCES roles (name));`;
const add = (name) => `INSERT INTO roles (name, note) VALUES ('${name}', '${name}');`;
const grant = (name, id) => `INSERT INTO grants SELECT ${id}, id, 'for ${name}' FROM roles WHERE name = '${name}';`;
const GRANTED = "SELECT name, what FROM grants JOIN roles ON roles.id = role ORDER BY grants.id";

describe("a seeded row whose id the app has taken", () => {
  const sides = { setup, migration: add("admin") + add("editor"), late: add("guest") };

  test.each([undefined, "ours", "theirs"])("can't be referred to, with onConflict %p", (onConflict) => {
    const theirs = `${grant("admin", 1)} ${grant("editor", 2)} INSERT INTO tags VALUES (3)`;
    expect(promoteRows({ ...sides, theirs, onConflict }).kinds).toEqual([
      "reference grants",
      "reference grants",
      "reference tags",
    ]);
  });

  test.each([
    "UPDATE roles SET note = 'new' WHERE name = 'editor'",
    "DELETE FROM roles WHERE name = 'editor'",
    "INSERT INTO roles (name) VALUES ('hand')",
  ])("is never mistaken for another row: %s", (theirs) => {
    expect(promoteRows({ ...sides, theirs, onConflict: "theirs" }).kinds).toEqual(["key_collision roles"]);
    const { read } = promoteRows({ ...sides, theirs, onConflict: "ours" });
    expect(read("SELECT note FROM roles WHERE id > 2")).toEqual(["guest", "admin", "editor"]);
  });

  test("does not stop references to other rows, or by name", () => {
    const theirs = `${grant("staff", 1)} INSERT INTO named VALUES (1, 'admin')`;
    expect(promoteRows({ ...sides, theirs }).read(GRANTED)).toEqual(["staff|for staff"]);
    expect(promoteRows({ ...sides, late: "", theirs: grant("admin", 1) }).read(GRANTED)).toEqual(["admin|for admin"]);
  });
});

test("settling a collision is refused if the losing row is referred to", () => {
  const [ours, theirs] = [add("guest"), add("admin")];
  const withOurs = { setup, ours: ours + grant("guest", 1), theirs };
  const withTheirs = { setup, ours, theirs: theirs + grant("admin", 2) };
  expect(promoteRows({ ...withOurs, onConflict: "theirs" }).kinds).toEqual(["reference grants"]);
  expect(promoteRows({ ...withTheirs, onConflict: "ours" }).kinds).toEqual(["reference grants"]);
  expect(promoteRows({ ...withOurs, onConflict: "ours" }).read(GRANTED)).toEqual(["guest|for guest"]);
  expect(promoteRows({ ...withTheirs, onConflict: "theirs" }).read(GRANTED)).toEqual(["admin|for admin"]);
  const bothCollide = { ...withOurs, theirs: theirs + grant("admin", 1) };
  expect(promoteRows({ ...bothCollide, onConflict: "ours" }).read(GRANTED)).toEqual(["guest|for guest"]);
  expect(promoteRows({ ...bothCollide, onConflict: "theirs" }).read(GRANTED)).toEqual(["admin|for admin"]);
});

test.each([
  ["ours", "theirs"],
  ["theirs", "ours"],
])("%s can't refer to a row whose id or name %s has given to another", (one, other) => {
  const merge = (reference, change, more = "") =>
    promoteRows({ setup: setup + more, [one]: reference, [other]: change });
  expect(merge(grant("staff", 5), `DELETE FROM roles WHERE id = 2; ${add("admin")}`).kinds).toEqual([
    "reference grants",
  ]);
  const swap = "UPDATE roles SET name = 'old' WHERE id = 1; UPDATE roles SET name = 'user' WHERE id = 2";
  expect(merge("INSERT INTO named VALUES (1, 'user')", swap).kinds).toEqual(["reference named"]);

  // These are edits: a value is kept, a later row is, or an old reference is.
  const rewrite = "UPDATE roles SET name = 'crew', note = 'c' WHERE id =";
  expect(merge(grant("staff", 5), "UPDATE roles SET name = 'crew' WHERE id = 2").applied).toBe(true);
  expect(merge(grant("user", 5), `${rewrite} 1`).applied).toBe(true);
  expect(merge(grant("staff", 5), `${rewrite} 2`, grant("staff", 1)).applied).toBe(true);
});

describe("keys under NOCASE", () => {
  const setup = "CREATE TABLE t (k TEXT COLLATE NOCASE PRIMARY KEY, v); INSERT INTO t VALUES ('ann', 1)";

  test("collide", () => {
    const sides = { setup, ours: "INSERT INTO t VALUES ('bob', 1)", theirs: "INSERT INTO t VALUES ('Bob', 2)" };
    expect(promoteRows(sides).conflicts).toMatchObject([
      { kind: "key_collision", ours: { k: "bob" }, theirs: { k: "Bob" } },
    ]);
    expect(promoteRows({ ...sides, onConflict: "theirs" }).read("SELECT * FROM t")).toEqual(["ann|1", "Bob|2"]);
  });

  test("name the same row after a change of case", () => {
    const { read } = promoteRows({ setup, ours: "UPDATE t SET v = 2", theirs: "UPDATE t SET k = 'Ann'" });
    expect(read("SELECT * FROM t")).toEqual(["Ann|2"]);
  });
});

test("a parent that is left out of the merge is not taken for ours' row with its id", () => {
  const sides = { setup, ours: add("guest"), theirs: add("admin") + grant("admin", 1) };
  expect(promoteRows({ ...sides, tables: ["grants"] }).kinds).toEqual(["reference grants"]);
});
