import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readStructure, structureDifferences } from "../../runtime/database/structure.ts";

function structureOf(body) {
  using db = new Database(":memory:");
  db.run("CREATE TABLE p (id INTEGER PRIMARY KEY, k UNIQUE)");
  db.run(body.startsWith("(") ? `CREATE TABLE t ${body}` : `CREATE TABLE t (a TEXT, b TEXT); CREATE ${body}`);
  return readStructure(db, () => false);
}

const differences = (one, other) => structureDifferences(structureOf(one), structureOf(other));

test.each([
  ["(a, PRIMARY KEY (a))", "(a, PRIMARY KEY (a COLLATE NOCASE))", "table t"],
  ["(a, PRIMARY KEY (a))", "(a, PRIMARY KEY (a DESC))", "table t"],
  ["(a INTEGER PRIMARY KEY)", "(a INTEGER PRIMARY KEY DESC)", "table t"],
  ["(a INTEGER PRIMARY KEY)", "(a INTEGER PRIMARY KEY ASC ON CONFLICT REPLACE)", "table t"],
  ["(a, b, PRIMARY KEY (a, b))", "(a, b, PRIMARY KEY (a, b) ON CONFLICT IGNORE)", "table t"],
  ["(a, UNIQUE (a))", "(a, UNIQUE (a COLLATE NOCASE))", "unique t(a)"],
  ["(a, UNIQUE (a))", "(a, UNIQUE (a DESC))", "unique t(a)"],
  ["(a, UNIQUE (a))", "(a, UNIQUE (a COLLATE RTRIM), UNIQUE (a))", "unique t(a)"],
  ["(a UNIQUE ON CONFLICT FAIL)", "(a UNIQUE ON CONFLICT REPLACE)", "unique t(a)"],
  ["(a UNIQUE, b UNIQUE)", "(a UNIQUE, b, UNIQUE (b) ON CONFLICT ROLLBACK)", "unique t(b)"],
  ["(a NOT NULL UNIQUE)", "(a NOT NULL ON CONFLICT IGNORE UNIQUE)", "column t.a"],
  ["(a NOT NULL UNIQUE)", "(a NOT NULL UNIQUE ON CONFLICT IGNORE)", "unique t(a)"],
  ["(a CHECK (a COLLATE NOCASE > 'a'))", "(a COLLATE NOCASE CHECK (a COLLATE NOCASE > 'a'))", "column t.a"],
  ['(a DEFAULT "On")', '(a DEFAULT "on")', "column t.a"],
  ["(a DEFAULT 1)", "(a DEFAULT '1')", "column t.a"],
  [
    "(a REFERENCES p, b REFERENCES p)",
    "(a REFERENCES p DEFERRABLE INITIALLY DEFERRED, b REFERENCES p)",
    "foreign key t(a) → p",
  ],
  [
    "(a REFERENCES p, b REFERENCES p)",
    "(a REFERENCES p, b, FOREIGN KEY (b) REFERENCES p DEFERRABLE INITIALLY DEFERRED)",
    "foreign key t(b) → p",
  ],
  ["(a REFERENCES p)", "(a REFERENCES p ON UPDATE CASCADE)", "foreign key t(a) → p"],
  ["(a REFERENCES p)", "(a REFERENCES p REFERENCES p (k))", "foreign key t(a) → p"],
  ["INDEX i ON t (a)", "INDEX i ON t (a COLLATE NOCASE)", "index i"],
  ["INDEX i ON t (lower(a))", "INDEX i ON t (lower(a) DESC)", "index i"],
])("%s differs from %s", (one, other, label) => {
  expect(differences(one, other)).toEqual([label]);
});

test.each([
  ["(a TEXT PRIMARY KEY)", '("A" text, CONSTRAINT pk primary key ([a] COLLATE BINARY ASC) ON CONFLICT ABORT)'],
  ["(a INTEGER PRIMARY KEY)", "(a INTEGER NOT NULL, PRIMARY KEY (a DESC))"],
  ["(a UNIQUE ON CONFLICT REPLACE)", "(a, CONSTRAINT `unique` UNIQUE (`A`) /* why */ on conflict replace)"],
  ["(a COLLATE NOCASE UNIQUE)", "(a COLLATE 'nocase', UNIQUE (a COLLATE \"NoCase\"))"],
  ["(a NOT NULL)", "(a NOT NULL ON CONFLICT ABORT)"],
  ["(a REFERENCES p)", "(a, FOREIGN KEY (a) REFERENCES p (id) ON DELETE NO ACTION DEFERRABLE INITIALLY IMMEDIATE)"],
  ["(a REFERENCES p DEFERRABLE)", "(a REFERENCES p NOT DEFERRABLE INITIALLY DEFERRED)"],
  [
    "(a REFERENCES p DEFERRABLE INITIALLY DEFERRED, b REFERENCES p)",
    "(b REFERENCES p, a REFERENCES p deferrable initially deferred)",
  ],
  [
    "(a INT DEFAULT 0, b DEFAULT 'On' CHECK (b IN ('On')))",
    `(a INT DEFAULT '0', b DEFAULT "On" CHECK ("b" IN ("On")))`,
  ],
  ["INDEX i ON t (a, lower(b))", 'INDEX "i" ON "t" ("a" COLLATE BINARY ASC, LOWER("b") asc)'],
  ["TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END", "TRIGGER g AFTER INSERT ON t FOR EACH ROW BEGIN SELECT 1; END"],
])("%s is the same as %s", (one, other) => {
  expect(differences(one, other)).toEqual([]);
});
