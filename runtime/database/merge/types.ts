import type { Warning } from "../../protocol/schema.ts";
import type { JsonRow } from "../rows/values.ts";

export interface MergeOptions {
  /** The sandbox's baseline with the sandbox's migrations applied. Nothing may be writing to it. */
  basePath: string;
  /** The sandbox's database, as a single file that nothing writes to. */
  theirsPath: string;
  /** "Ours": the real database, with the same migrations applied. Other processes may have it open. */
  targetPath: string;
  /**
   * Base and target as they were before the migrations, where there were any. With these, what a migration writes
   * differently each time (random ids, the time) is told apart from edits. Nothing may be writing to them.
   */
  unmigrated?: { basePath: string; targetPath: string } | undefined;
  /** Merges only these. */
  tables?: string[] | undefined;
  /** Left alone, as well as the migration tools' own tables. */
  skipTables?: string[] | undefined;
  /** Settles the conflicts of kind `cell`, `update_delete` and `key_collision`. */
  onConflict?: "ours" | "theirs" | undefined;
  /** Does all the work, then rolls it back. */
  dryRun?: boolean | undefined;
  busyTimeoutMs?: number | undefined;
  /** How many conflicts to describe; all are counted. Default 100. */
  maxConflicts?: number | undefined;
}

export type ConflictKind = "cell" | "update_delete" | "key_collision" | "constraint";

export interface Conflict {
  kind: ConflictKind;
  table: string;
  /** Empty for a table without a primary key. */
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
  /** False after a dry run and after any conflict that was not settled: the target is then unchanged. */
  applied: boolean;
  /** What was written, or would be. */
  tables: MergedTable[];
  /** The first of the conflicts that were not settled. */
  conflicts: Conflict[];
  conflictCount: number;
  /** How many conflicts `onConflict` settled. */
  settledCount: number;
  warnings: Warning[];
}
