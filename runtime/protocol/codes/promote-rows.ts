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
    migration_assumed: {
      cause:
        "A migration is assumed to have run in the sandbox, although the rows there differ from those that it writes.",
      remedy: "Check the rows that it writes.",
    },
    migration_rows_doubled: {
      cause: "A migration seems to give rows random keys, so the merged table may hold them twice.",
      remedy: "Check the table for duplicates.",
    },
    table_emptied: {
      cause: "The sandbox deleted every row of a table, and the merge does too.",
      remedy: "If that is not meant, leave the table out of the merge.",
    },
  },
} satisfies Area;
