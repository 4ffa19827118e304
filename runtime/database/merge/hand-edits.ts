// Counts the rows that were changed in a sandbox by something other than its migrations.
import { diffDatabases } from "../diff.ts";
import { readImmutable } from "../read.ts";
import { readObjects } from "../schema.ts";
import type { MergedTable, SandboxFiles } from "./types.ts";

export interface HandEditOptions extends SandboxFiles {
  /** The sandbox's baseline, before the migrations. */
  unmigratedBasePath?: string | undefined;
}

/** Only the tables that have any. */
export function countHandEdits(options: HandEditOptions): MergedTable[] {
  const { basePath, secondBasePath, theirsPath, isBookkeeping } = options;
  const noise = secondBasePath ? diffDatabases(basePath, secondBasePath, { samples: 0 }).tables : [];
  // An external-content full-text table shows another table's rows, which would be counted twice.
  const mirrors = readImmutable(theirsPath, ({ db }) => readObjects(db).filter(({ virtual }) => virtual?.content));
  return diffDatabases(basePath, theirsPath, { samples: 0 })
    .tables.filter(({ name }) => !isBookkeeping(name) && !mirrors.some((mirror) => mirror.name === name))
    .map((table) => {
      const random = noise.find(({ name }) => name === table.name);
      const count = (operation: "inserted" | "updated" | "deleted"): number =>
        Math.max(0, table[operation] - (random?.[operation] ?? 0));
      return { name: table.name, inserted: count("inserted"), updated: count("updated"), deleted: count("deleted") };
    })
    .filter(({ inserted, updated, deleted }) => inserted + updated + deleted > 0);
}
