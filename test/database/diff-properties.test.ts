import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { exportDatabase } from "../../runtime/database/export.ts";
import { markTransaction } from "../../runtime/database/live/commit-mark.ts";
import { attachImmutable } from "../../runtime/database/open.ts";
import { objectKey, restoreParts } from "../../runtime/database/restore/parts.ts";
import { fold } from "../../runtime/database/sql.ts";
import { asConnection, openUnguarded } from "../../runtime/database/unguarded.ts";
import { loadTables, modelDiff } from "./model.ts";
import { database, edit, editSql, movesPages, settings, setupSql } from "./random.ts";
import { copyOf, create, diffBothWays, rows } from "./support.ts";

const edits = fc.array(edit, { minLength: 1, maxLength: 6 });

function apply(db, spec, steps) {
  for (const step of steps) {
    try {
      db.run(editSql(spec, step));
    } catch (error) {
      if (error.name !== "SQLiteError") throw error;
    }
  }
}

/** A baseline that has a history, so free pages too, and a fork that is still open, so that its WAL is in use. */
function withFork(spec, history, steps, use) {
  const before = create(setupSql(spec));
  const old = new Database(before);
  old.run("PRAGMA synchronous = OFF");
  apply(
    old,
    spec,
    history.filter((step) => !movesPages(step)),
  );
  const oldTables = loadTables(old);
  old.close(true);
  const after = copyOf(before);
  const db = new Database(after);
  try {
    db.run("PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 40");
    apply(db, spec, steps);
    use({ before, after, db, oldTables });
  } finally {
    db.close(true);
  }
}

test("the page-level diff equals the full one, and both equal a model in memory", () => {
  const changed = { pages: 0, full: 0 };
  const property = fc.property(database, edits, edits, fc.constantFrom(0, 2, 5, 400), (spec, history, steps, samples) =>
    withFork(spec, history, steps, ({ before, after, db, oldTables }) => {
      const { tables, warnings, methods } = diffBothWays(before, after, samples);
      expect(warnings).toEqual([]);
      expect(tables.map(({ samples: _, ...rest }) => rest)).toEqual(modelDiff(oldTables, loadTables(db)));
      for (const table of tables) {
        expect(table.samples).toHaveLength(Math.min(samples, table.inserted + table.updated + table.deleted));
        if (methods[table.name]) changed[methods[table.name]]++;
      }
    }),
  );
  fc.assert(property, settings(250));
  expect(changed.full).toBeGreaterThan(10);
  expect(changed.pages).toBeGreaterThan(changed.full);
});

test("edits to the rows of ordinary tables are always found by pages", () => {
  const ordinary = database.map((spec) => {
    const tables = spec.tables.map((table) =>
      /fts4|rtree/.test(table.kind) ? { ...table, kind: "clustered2" } : table,
    );
    return { ...spec, encoding: "UTF-8", tables };
  });
  const rowEdits = fc.array(
    edit.filter((step) => !movesPages(step)),
    { minLength: 1, maxLength: 2 },
  );
  const small = ordinary.filter(({ pageSize }) => pageSize >= 4096);
  const property = fc.property(small, edits, rowEdits, (spec, history, steps) =>
    withFork(spec, history, steps, ({ before, after }) => {
      expect(new Set(Object.values(diffBothWays(before, after).methods))).toEqual(new Set(["pages"]));
    }),
  );
  fc.assert(property, settings(80));
});

function restoreWhatDiffers(before, after) {
  const { schema, tables } = diffBothWays(before, after);
  const names = [...tables, ...schema.filter(({ type }) => type === "table")].map(({ name }) => fold(name));
  using unguarded = openUnguarded(after);
  const db = asConnection(unguarded);
  db.run("BEGIN IMMEDIATE");
  attachImmutable(db, before, "snapshot");
  expect(restoreParts(db, "snapshot", { tables: new Set(names), objects: new Set(schema.map(objectKey)) })).toEqual([]);
  markTransaction(db, 0);
  db.run("COMMIT");
}

test("an export equals the live database, and restoring the parts that differ gives the snapshot", () => {
  const property = fc.property(database, edits, (spec, steps) =>
    withFork(spec, [], steps, ({ before, after, db, oldTables }) => {
      exportDatabase(after, `${after}.export`);
      expect(diffBothWays(`${after}.export`, after)).toMatchObject({ schema: [], tables: [] });
      restoreWhatDiffers(before, after);
      expect(diffBothWays(before, after)).toMatchObject({ schema: [], tables: [] });
      expect(modelDiff(oldTables, loadTables(db))).toEqual([]);
      expect(rows(after, "PRAGMA integrity_check")).toEqual(rows(before, "PRAGMA integrity_check"));
    }),
  );
  fc.assert(property, settings(60));
});
