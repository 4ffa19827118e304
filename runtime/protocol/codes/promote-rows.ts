import type { Area } from "./area.ts";

export const PROMOTE_ROWS = {
  title: "statebox: merging rows",
  codes: {
    row_conflict: {
      cause: "The sandbox's rows conflict with changes in the real database, or break a constraint there.",
      remedy: "Resolve the listed conflicts as the hint says, or promote without `--data`.",
    },
    unknown_table: {
      cause: "A table that you named is not in the sandbox's database.",
      remedy: "Correct the name.",
    },
    rows_not_comparable: {
      cause:
        "The migrations fail on a copy of the sandbox's database or baseline, so its rows can't be told from theirs.",
      remedy: "Run the migrations in the sandbox, or promote without `--data`.",
    },
    rows_not_merged: {
      cause: "A table or column was left out of the merge, for the reason in the message.",
      remedy: "Copy those rows by hand if you need them.",
    },
    sandbox_not_migrated: {
      cause: "The sandbox's database has not had some migrations. Its rows are merged from a copy that has.",
      remedy: "Check the merged rows.",
    },
    migration_unclear: {
      cause: "A migration may have been run by hand, and the sandbox's database does not clearly show whether it was.",
      remedy: "Pass `--ran FILE` or `--not-ran FILE`.",
    },
    migration_changed: {
      cause: "A migration was edited after it ran in the sandbox.",
      remedy:
        "Restore it and add a new migration. Or pass `--ran FILE` if you have made the same change by hand, or `--not-ran FILE` if you have undone it.",
    },
    migration_claim_invalid: {
      cause: "`--ran` or `--not-ran` names no new migration of the sandbox, or can't be honoured.",
      remedy: "Name one of the files that the hint lists.",
    },
    migration_claim_contradicted: {
      cause: "`--not-ran` names a file that `statebox migrate` has run, or that a tool's history still lists.",
      remedy: "Leave the flag out, or roll the file back with the tool first.",
    },
    migration_removed: {
      cause: "A migration that has run in the sandbox is no longer among its files.",
      remedy: "Restore the file, or undo its changes in the sandbox's database.",
    },
    fork_replaced: {
      cause: "The sandbox's database was replaced after `statebox migrate` ran, so the record is set aside.",
      remedy: "Run `statebox migrate` again.",
    },
    row_count_inexact: {
      cause: "The rows that were changed by hand can't all be told from those that the migrations changed.",
      remedy: "Pass `--ran FILE` or `--not-ran FILE` if the message names a file.",
    },
    total_not_recomputed: {
      cause: "`--on-conflict` settled a conflict in a total that a trigger keeps, or in the rows that it counts.",
      remedy: "Check the total, and correct it by hand.",
    },
    table_emptied: {
      cause: "The sandbox deleted every row of a table, and the merge does too.",
      remedy: "If that is not meant, leave the table out of the merge.",
    },
  },
} satisfies Area;
