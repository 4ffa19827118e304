import type { Warning } from "../../protocol/schema.ts";
import type { JsonRow } from "../rows/values.ts";

/** Every path here names a single file that nothing writes to. */
export interface SandboxFiles {
  /** The sandbox's baseline with the sandbox's migrations applied. */
  basePath: string;
  /**
   * A second run of those migrations on the same baseline, at least a clock second after the first. What differs
   * between the two is random or a timestamp. Without it, nothing is taken to be.
   */
  secondBasePath?: string | undefined;
  /** The sandbox's database right after the migrations, before any edit to what they wrote. */
  recordedPath?: string | undefined;
  /** The sandbox's database, which has had the same migrations. */
  theirsPath: string;
  /** Whether a table is a migration tool's own. Such tables are left alone. */
  isBookkeeping(table: string): boolean;
}

export interface MergeOptions extends SandboxFiles {
  /** The real database as it was a moment ago, with the same migrations applied. */
  oursPath: string;
  /** The base and ours as they were before the migrations, if the base has had any. */
  unmigrated?: { basePath: string; oursPath: string } | undefined;
  /** Merges only these. */
  tables?: string[] | undefined;
  /** Settles the conflicts of the `SETTLED_KINDS`. */
  onConflict?: "ours" | "theirs" | undefined;
  /** How many conflicts to describe; all are counted. Default 100. */
  maxConflicts?: number | undefined;
}

export interface ApplyOptions {
  /** Must be true for each table whose rows in `main` may differ from those in the plan's `oursPath`. */
  mayDiffer(table: string): boolean;
  /** The exact state before the migrations that `main` has had, where it is newer than the plan's. */
  unmigratedOursPath?: string | undefined;
}

export type ConflictKind =
  "cell" | "update_delete" | "key_collision" | "constraint" | "reference" | "random_rows" | "virtual_table";

/** The kinds that `onConflict` can settle. */
export const SETTLED_KINDS: ConflictKind[] = ["cell", "update_delete", "key_collision"];

export interface Conflict {
  kind: ConflictKind;
  table: string;
  /** Empty for a table without a primary key, and for `virtual_table`. */
  key: JsonRow;
  /** The row on each side, or null where there is none. For `cell`, only the cells in conflict. */
  base: JsonRow | null;
  ours: JsonRow | null;
  theirs: JsonRow | null;
  /** What is wrong, for a person. For `constraint`, it names the constraint. */
  message: string;
}

export interface MergedTable {
  name: string;
  inserted: number;
  updated: number;
  deleted: number;
}

export interface MergeResult {
  /** False if any conflict was not settled. No row was written then. */
  applied: boolean;
  /** What was written, or would be. */
  tables: MergedTable[];
  /** The same, without the rows that were written only for the sake of a migration's random values. */
  handEdits: MergedTable[];
  /** The first of the conflicts that were not settled. */
  conflicts: Conflict[];
  conflictCount: number;
  /** How many conflicts `onConflict` settled. */
  settledCount: number;
  warnings: Warning[];
}
