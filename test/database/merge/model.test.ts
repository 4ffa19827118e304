// Seeded merges against a model: the app's edits, the migration and the sandbox's edits, one after the other on one
// database. Edits name rows by their names and results are read without ids, so a reference that comes to mean
// another row shows as a difference.
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { settings } from "../random.ts";
import { create, rows, series } from "../support.ts";
import { promoteRows } from "./support.ts";

const SETUP = `CREATE TABLE teams (id INTEGER PRIMARY KEY, name UNIQUE, a, b, size DEFAULT 0, touched);
  CREATE TABLE members (name TEXT COLLATE NOCASE PRIMARY KEY, team INTEGER REFERENCES teams);
  CREATE TRIGGER touch AFTER UPDATE OF a, b ON teams BEGIN UPDATE teams SET touched = unixepoch('subsec') WHERE id = new.id; END;
  CREATE TRIGGER joined AFTER INSERT ON members BEGIN UPDATE teams SET size = size + 1 WHERE id = new.team; END;
  INSERT INTO teams (name) SELECT 't' || i FROM ${series(9)};`;
const UUID = "hex(randomblob(16))";
const badges = (key) => `CREATE TABLE badges (id ${key}, name); INSERT INTO badges SELECT ${UUID}, name FROM teams;`;
const SEEDS = "INSERT INTO teams (name) VALUES ('seed0'), ('seed1');";
const MIGRATIONS = [
  "",
  SEEDS,
  `ALTER TABLE teams ADD uid; UPDATE teams SET uid = ${UUID};`,
  badges("TEXT PRIMARY KEY"),
  badges(""),
];

const step = fc.record({ kind: fc.constantFrom("edit", "edit", "join", "add", "drop", "seed"), row: fc.nat(7) });
const steps = fc.array(step, { maxLength: 4 });

/** With `apart`, the sides share only rows in which each edits its own column, and take no id that the other does. */
function script(list, side, apart, start = 0) {
  const statements = list.map(({ kind, row }, at) => {
    const unique = `${side}${start + at}`;
    const own = apart ? 3 + (row % 3) * 2 + side : row + 1;
    const join = (team) => `INSERT INTO members SELECT 'm${unique}', id FROM teams WHERE name = '${team}'`;
    if (kind === "edit")
      return `UPDATE teams SET ${"ab"[side]} = ${unique} WHERE name = 't${apart ? 1 + (row % 2) : own}'`;
    if (kind === "join") return join(`t${own}`);
    if (kind === "drop") return `DELETE FROM teams WHERE name = 't${own}' AND size = 0`;
    if (apart && (side === 0 || kind === "seed")) return join(`t${own}`);
    if (kind === "seed") return join(`seed${row % 2}`);
    return `INSERT INTO teams (name) VALUES ('new${unique}'); ${join(`new${unique}`)}`;
  });
  return statements.map((statement) => `${statement};`).join("");
}

const contents = (path, migration) =>
  [
    "SELECT name, a, b, size, touched IS NULL FROM teams",
    "SELECT members.name, teams.name FROM members LEFT JOIN teams ON id = team",
    ...(migration.includes("badges") ? ["SELECT name FROM badges"] : []),
  ].map((query) => rows(path, `${query} ORDER BY 1`));

test.each([
  ["edits that may clash give the model's result or a conflict", false],
  ["edits that are plainly apart give the model's result", true],
])("%s", (_, apart) => {
  let applied = 0;
  const property = fc.property(
    fc.constantFrom(...MIGRATIONS),
    steps,
    steps,
    steps,
    (migration, early, later, edits) => {
      const [ours, late, theirs] = [script(early, 0, apart), script(later, 0, apart, 5), script(edits, 1, apart)];
      const result = promoteRows({ setup: SETUP, migration, ours, late, theirs });
      if (apart) expect(result.conflicts).toEqual([]);
      if (!result.applied) return;
      applied++;
      const model = create(SETUP + ours + late + migration + theirs);
      expect(contents(result.path, migration)).toEqual(contents(model, migration));
    },
  );
  fc.assert(property, settings(60));
  expect(applied).toBeGreaterThan(20);
});
