// What the ledger holds. Each field is a column of the same name.

import type { Image } from "../../database/images/image.ts";
import type { CommitMark } from "../../database/live/commit-mark.ts";
import type { SchemaChange } from "../../protocol/diff.ts";

export const STATES = ["active", "completed", "failed", "promoted", "discarded"] as const;

/** `creating` is hidden from users. It marks a sandbox to clean up if its create is interrupted. */
export type State = "creating" | (typeof STATES)[number];

/** A sandbox's fork of a database other than the main one. */
export interface OtherFork {
  name: string;
  /** The real database's path as statebox.yml has it, by which a renamed database is recognised. */
  path: string;
  /** Relative to the sandbox's folder. */
  file: string;
  baseline_sha256: string | null;
}

export interface Sandbox {
  id: string;
  state: State;
  /** Only `local` work is trusted. statebox asks before it runs what another machine or a confined command left. */
  origin: "local" | "remote" | "confined";
  /** The provider profile that a remote sandbox came from. */
  profile: string | null;
  base_branch: string | null;
  base_commit: string;
  /** The commit that a sync is merging. It becomes the base once the merge has started. */
  syncing_commit: string | null;
  baseline_sha256: string | null;
  /** The commit that the baseline goes with: the base before any sync. Null if an earlier release made the sandbox. */
  baseline_commit: string | null;
  database_name: string;
  /** Includes those that statebox.yml no longer names. Read it through `sandboxDatabases`. */
  databases: OtherFork[];
  /** A digest of the settings that `databases` and `env` were made for. Null if an earlier release made them. */
  settings: string | null;
  env: Record<string, string>;
  /** Paths in the worktree that are the sandbox's own, and never merged. */
  excluded: string[];
  command: string[] | null;
  exit_code: number | null;
  created_at: string;
  finished_at: string | null;
  /** This and the next two record the last finalize. A difference shows a later edit. */
  head_commit: string | null;
  final_tree: string | null;
  final_fingerprint: string | null;
  purged_at: string | null;
  /** The forks that its discard saved and that were moved into the chunk store, by the database's name. */
  packed_forks?: Record<string, Image> | null;
}

export interface Snapshot {
  /** Null for a baseline that was taken for a sandbox. */
  name: string | null;
  /** Of the main database. */
  sha256: string;
  /** The digests of the other databases, by name. */
  databases: Record<string, string>;
  /** Of all its databases together. */
  bytes: number;
  created_at: string;
  /** Statebox takes `pages` for its own use. Such a copy may hold deleted rows, so it never leaves the machine. */
  method: "vacuum" | "pages";
}

/** A stored copy of a database that is kept in the chunk store, as its differences from `baseline`. */
export interface PackedBaseline extends Image {
  sha256: string;
  /** The name of the database that it is a copy of. */
  database: string;
  baseline: string;
}

/**
 * Each step is written before its work begins, except `done`, and `rolled_back`: the merge landed, and the
 * migrations left no trace. `migrate` and `verify` belong to a migration command, and `rows` to the --data that
 * follows one. At `commit` it is open whether our own transactions have committed, and `record` stores their results.
 */
export type PromoteStep = "merge" | "rolled_back" | "migrate" | "verify" | "rows" | "commit" | "record" | "done";
export type UndoStep = "restore" | "revert" | "done";

export type RowCounts = Record<"inserted" | "updated" | "deleted", number>;

/** `database` is given in reports, for a table outside the main one. */
export type TableCounts = RowCounts & { name: string; database?: string };

/** What --data was asked to merge. */
export interface RowChoice {
  /** Null for all. */
  tables: string[] | null;
  on_conflict: "ours" | "theirs" | null;
}

/** What a promote's flags let through its checks. */
export interface Allowed {
  allowDrift?: boolean | undefined;
  allowDataLoss?: boolean | undefined;
  /** Each is `TABLE` or `TABLE.COLUMN`. */
  acceptLoss?: string[] | undefined;
}

/** A transaction of a promote's that is about to be committed, or whose result is not recorded yet. */
export interface PendingWrite {
  mark: CommitMark;
  /** The tables that it may have written to. */
  tables: string[];
  /** Whether it holds migrations, and not only rows. */
  migrates: boolean;
}

/** What one promote did to one real database. */
export interface DatabaseJournal {
  name: string;
  /** The database as it was. Null while the copy is not in the store yet. */
  before_sha256: string | null;
  /** The database as the promote left it. Null if it did not get that far, or did not change it. */
  after_sha256: string | null;
  /** That state, as its differences from the one before. `after_sha256` then names this image, and no file. */
  after_image?: Image | undefined;
  /** The tables whose rows or columns the promote changed. Null in an entry of version 1, which did not record them. */
  changed: string[] | null;
  /** Changes between those two states that are not known to be the promote's. */
  written_by_others: TableCounts[];
  /** The same for the schema. */
  schema_by_others?: SchemaChange[] | undefined;
  /** The tables that the rehearsal changed, by name. Null if there was none. */
  rehearsed: Record<string, RowCounts> | null;
  /** What --data wrote. Null until its transaction is ready to commit. */
  rows: TableCounts[] | null;
  pending: PendingWrite | null;
  /** Of the undo's transaction. */
  undo_mark: CommitMark | null;
}

/** The journal of one promote. */
export interface Promotion {
  number: number;
  sandbox_id: string;
  step: PromoteStep;
  undo_step: UndoStep | null;
  branch: string;
  /** The branch's tip before the merge. */
  onto_commit: string;
  /** Null if there was nothing to merge. */
  merge_commit: string | null;
  snapshot_name: string;
  /** The migration command's process, which may outlive a killed promote. */
  command_pid: number | null;
  updated_at: string;
  /** `atomic` ones land in one transaction, and `stepwise` ones by a command. Null if there were none to run. */
  migrations: "atomic" | "stepwise" | null;
  /** Null without --data. */
  data: RowChoice | null;
  allowed: Allowed;
  /** The main database is the first. */
  databases: DatabaseJournal[];
}

/** A migration that a sandbox's fork has had. ../migrate/record.ts explains the stamp. */
export interface AppliedMigration {
  sandbox_id: string;
  /** Empty for the main database. */
  database: string;
  /** From the top of the repository. */
  file: string;
  digest: string;
  stamp: number;
  /** Until it is `done`: whether the file and its stamp are written in one transaction, or one after the other. */
  state: "atomic" | "stepwise" | "done";
  /** A copy of the fork right after this file, as a path from statebox's home. See migrate/result.ts. */
  result?: string | null;
}
