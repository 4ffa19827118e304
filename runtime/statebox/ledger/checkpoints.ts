// What the ledger holds about checkpoints. Each field of `Checkpoint` is a column of the same name.
import type { Image } from "../../database/images/image.ts";
import type { Loss, Rename, SchemaChange, Summary } from "../../protocol/diff.ts";
import type { Warning } from "../../protocol/schema.ts";
import type { AppliedMigration, TableCounts } from "./records.ts";

/** One of a sandbox's databases at one moment. */
export interface SavedDatabase {
  name: string;
  /** What the fork was compared with at that time. A refork changes it. */
  baseline_sha256: string | null;
  /** Null if there was no file. */
  image: Image | null;
  /** Why SQLite could not read it. The image then holds the file's bytes as they were, and `wal` its log's. */
  problem: Warning | null;
  wal: Image | null;
  /** The record of its migrations, and the schema counter that their stamps are compared with. */
  migrations: Omit<AppliedMigration, "sandbox_id" | "database">[];
  schema_counter: number;
  /** While the fork still has this fingerprint, it equals the image. Null if that is not known. */
  fingerprint: string | null;
}

/** All that is needed to put a sandbox back as it was. */
export interface SavedState {
  head_commit: string;
  /** Every file that git doesn't ignore, committed or not. */
  tree: string;
  /** The index's unmerged entries, as `git ls-files --unmerged` prints them. */
  conflicts: string[];
  /** Ignored files that are in the tree only because a rewind was about to overwrite them. */
  rescued: string[];
  base_commit: string;
  /** While a sync's merge of `base_commit` is unfinished, the base that an abort goes back to. Otherwise null. */
  base_before_sync: string | null;
  baseline_commit: string;
  databases: SavedDatabase[];
}

/** A table whose rows or definition a step changed. */
export interface StepTable extends TableCounts {
  database: string;
  schema: SchemaChange["change"] | null;
  /** Set if the step renamed it. */
  old_name?: string;
  /** The values that its columns lost with a change of its definition, if any. */
  lost_values?: number;
}

/** What changed since the checkpoint before. It holds names and counts, and no row's values. */
export interface Step {
  summary: Summary;
  /** From the top of the repository. A renamed file is there under both names. */
  files: string[];
  tables: StepTable[];
  /** As in a diff. Absent if there are none. */
  losses?: (Loss & { database: string })[];
  renames?: (Rename & { database: string })[];
  /** Whether there are tables of which it is not known whether they changed. */
  incomplete: boolean;
  warnings: Warning[];
}

export interface Checkpoint extends SavedState {
  sandbox_id: string;
  /** 0 is the sandbox's start. */
  number: number;
  /** Oldest first. It gains one whenever a checkpoint is named and nothing has changed. */
  names: string[];
  message: string | null;
  created_at: string;
  changes: Step;
}
