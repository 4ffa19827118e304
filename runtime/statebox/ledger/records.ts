// What the ledger holds. Each field is a column of the same name.

export const STATES = ["active", "completed", "failed", "promoted", "discarded"] as const;

/** `creating` is hidden from users. It marks a sandbox to clean up if its create is interrupted. */
export type State = "creating" | (typeof STATES)[number];

export interface Sandbox {
  id: string;
  state: State;
  /** `remote` work was done on another machine, so promote asks before it runs any of it. */
  origin: "local" | "remote";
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
}

export interface Snapshot {
  /** Null for a baseline that was taken for a sandbox. */
  name: string | null;
  sha256: string;
  bytes: number;
  created_at: string;
}

/**
 * Each is written before the work that it names begins, except `done`, and `rolled_back`: the migrations failed and
 * left no trace. The last three before `done` are those of --data: only at `commit` is it open whether the rows landed.
 */
export type PromoteStep = "merge" | "rolled_back" | "migrate" | "verify" | "rows" | "commit" | "record" | "done";
export type UndoStep = "restore" | "revert" | "done";

export type RowCounts = Record<"inserted" | "updated" | "deleted", number>;

export type TableCounts = RowCounts & { name: string };

/** What --data was asked to merge. */
export interface RowChoice {
  /** Null for all. */
  tables: string[] | null;
  on_conflict: "ours" | "theirs" | null;
}

export interface RowJournal extends RowChoice {
  /** What the migrations and the rows together changed in the rehearsal, by table. */
  rehearsed: Record<string, RowCounts>;
  /** What the transaction wrote. Null before the step `commit`. */
  written: TableCounts[] | null;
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
  before_sha256: string;
  /** The database as the promote left it. Null if it did not get that far, or did not change it. */
  after_sha256: string | null;
  /** The tables that the rehearsal changed, by name. Null if there was none. */
  rehearsed: Record<string, RowCounts> | null;
  /** The migration command's process, which may outlive a killed promote. */
  command_pid: number | null;
  updated_at: string;
  /** `atomic` ones run in one transaction. Null if there were none to run. */
  migrations: "atomic" | "stepwise" | null;
  /** Null without --data. */
  data: RowJournal | null;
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
}
