// Counts the rows that were changed in a sandbox by something other than its migrations. A value that differs between
// two runs of the migrations is no edit.
import type { TableChange } from "../../protocol/diff.ts";
import { diffDatabases } from "../diff.ts";
import { readDatabase } from "../read.ts";
import { fold, selectNumber } from "../sql.ts";
import { findChanges, wholeTables } from "./changes.ts";
import { attachFiles } from "./files.ts";
import { mayHideRowEdits } from "./random-edits.ts";
import { findTable, hasUnkeyedRows, joinOnPlan, present, readSides, type Sides } from "./sides.ts";
import type { MergedTable, SandboxFiles } from "./types.ts";

export interface HandEditOptions extends SandboxFiles {
  /** The sandbox's baseline, before the migrations. */
  unmigratedBasePath?: string | undefined;
  /** Is told of each table in which an edit to a random value could have been missed. */
  onUnsure?(table: string): void;
}

/** Only the tables that have any. Unlike in a merge, `theirsPath` may be in use. */
export function countHandEdits(options: HandEditOptions): MergedTable[] {
  const { basePath, secondBasePath, theirsPath, unmigratedBasePath, isBookkeeping } = options;
  const changed = diffDatabases(basePath, theirsPath, { samples: 0 }).tables.filter(({ name }) => !isBookkeeping(name));
  if (changed.length === 0) return [];
  const noisy = secondBasePath ? diffDatabases(basePath, secondBasePath, { samples: 0 }).tables : [];
  const counts = readDatabase(theirsPath, ({ db }) => {
    const files = {
      base: basePath,
      second_base: secondBasePath,
      recorded: options.recordedPath,
      old_base: unmigratedBasePath,
    };
    const catalog = attachFiles(db, noisy.length > 0 ? files : {});
    return changed.flatMap(({ name, inserted, updated, deleted }, number): MergedTable[] => {
      const theirs = findTable(db, catalog, "main", name);
      // An external-content full-text table shows another table's rows, which would be counted twice.
      if (theirs?.virtual?.content) return [];
      const noise = noisy.find((table) => fold(table.name) === fold(name));
      if (!theirs || !noise) return [{ name, inserted, updated, deleted }];
      const sides = readSides(db, catalog, theirs, theirs, `edits_${number}`);
      if (!sides.recorded || (noise.deleted > 0 && mayHideRowEdits(sides))) options.onUnsure?.(name);
      return [countBeyondNoise(sides, noise)];
    });
  });
  return counts.filter(({ inserted, updated, deleted }) => inserted + updated + deleted > 0);
}

function countBeyondNoise(sides: Sides, noise: TableChange): MergedTable {
  const { db, name, theirs } = sides;
  const { tables, stable } = findChanges(sides, `temp.${sides.temp}`, wholeTables, noise);
  const counts = { name, inserted: 0, updated: 0, deleted: 0 };
  if (sides.keyed) {
    const count = (condition: string): number =>
      selectNumber(
        db,
        `SELECT count(*) FROM ${tables}_changed AS p ${joinOnPlan(sides, theirs, "t")} WHERE ${condition}`,
      );
    counts.inserted += count(`p.edits IS NULL AND ${present(theirs, "t")}`);
    counts.updated += count("p.edits IS NOT NULL AND p.by_hand");
    counts.deleted += count(`NOT ${present(theirs, "t")}`);
  }
  if (hasUnkeyedRows(sides)) {
    counts.inserted += selectNumber(db, `SELECT sum(copies) FROM ${tables}_delta WHERE copies > 0`);
    counts.deleted += selectNumber(db, `SELECT sum(-copies) FROM ${tables}_delta WHERE copies < 0`);
  }
  if (!stable) return counts;
  // Theirs' copies of random rows have been counted as inserted, and the base's not at all.
  const missing = selectNumber(
    db,
    `SELECT sum(lack) FROM (SELECT max(sum(weight), 0) AS lack
     FROM (SELECT signature, 1 AS weight FROM ${tables}_base_rows
       UNION ALL SELECT signature, -1 FROM ${tables}_their_rows)
     GROUP BY signature)`,
  );
  const inserted = counts.inserted - (selectNumber(db, `SELECT count(*) FROM ${tables}_base_rows`) - missing);
  // Under a random key, an edit can't be told from a delete and an insert.
  const edited = sides.keyed ? Math.min(missing, inserted) : 0;
  return {
    name,
    inserted: inserted - edited,
    updated: counts.updated + edited,
    deleted: counts.deleted + missing - edited,
  };
}
