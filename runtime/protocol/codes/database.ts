import type { Area } from "./area.ts";

export const DATABASE = {
  title: "Databases",
  codes: {
    not_a_database: {
      cause: "The file is not a SQLite database, or is encrypted or cut short.",
      remedy: "Give the path of a whole, unencrypted SQLite file.",
    },
    database_corrupt: {
      cause: "SQLite found damage in the database.",
      remedy: "`PRAGMA integrity_check` shows it. Repair the file, or restore a backup.",
    },
    database_locked: {
      cause: "Another connection held a lock on the database for too long.",
      remedy: "Let the program that is writing finish, or stop it, and try again.",
    },
    database_failed: {
      cause: "SQLite or the file system gave another error for the database.",
      remedy: "Read the cause in the message.",
    },
    database_missing: {
      cause: "The database of a sandbox or run was deleted.",
      remedy: "Put it back, or discard the sandbox. Its code can still be promoted without `--data`.",
    },
    database_not_a_file: {
      cause: "The database, or its folder, is now a link or another special file, and was not read.",
      remedy: "Keep the database a regular file at its path.",
    },
    database_unreadable: {
      cause: "The database could not be read, so the diff has no database part.",
      remedy: "Read the cause in the message.",
    },
    database_encoding_differs: {
      cause: "Two databases that must be compared have different text encodings.",
      remedy: "Recreate the database with its original `PRAGMA encoding`.",
    },
    table_not_compared: {
      cause: "The rows of one table could not be read, and are missing from the diff.",
      remedy: "Check that table by hand. The message has the cause.",
    },
    rows_lost: {
      cause: "The diff has rows that a table lost, and that no other table gained.",
      remedy: "Check that the loss is meant.",
    },
    snapshot_failed: {
      cause: "The process that copies the database ended abnormally.",
      remedy: "Check memory and disk space, and try again.",
    },
    fork_failed: {
      cause: "The baseline could not be copied to make a sandbox's or run's database.",
      remedy: "Read the cause in the message, and try again.",
    },
    baseline_missing: {
      cause: "The file of a baseline or snapshot is gone.",
      remedy: "Put it back from a backup. Otherwise discard the sandbox, or delete the snapshot.",
    },
    sql_failed: {
      cause: "SQLite rejected a statement of `statebox sql`, or its result was too large.",
      remedy: "Fix the statement on the line that the message names.",
    },
    sql_read_only: {
      cause: "A statement of `statebox sql` would write, and `--write` was not given.",
      remedy: "Pass `--write`.",
    },
    sql_not_allowed: {
      cause: "`statebox sql` would reach another file: by `ATTACH` or `VACUUM INTO`, or because the fork is a link.",
      remedy: "Choose another database of the sandbox with `--db`. For other files, use `sqlite3`.",
    },
    restore_failed: {
      cause: "The database could not be restored in place, and is unchanged.",
      remedy: "Stop the programs that use it, move it aside with its `-wal` and `-shm` files, and restore again.",
    },
  },
} satisfies Area;
