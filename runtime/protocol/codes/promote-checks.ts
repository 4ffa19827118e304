import type { Area } from "./area.ts";

export const PROMOTE_CHECKS = {
  title: "statebox: promote's checks",
  codes: {
    migration_failed: {
      cause: "A migration or the migration command failed.",
      remedy: "Fix the migration in the sandbox, or the rows that it fails on, and promote again.",
    },
    migration_not_run: {
      cause: "The migration command succeeded, but its own table shows that it skipped a new migration.",
      remedy: "Sync the sandbox, then generate the migration again, so that it comes after the tool's last one.",
    },
    migration_order_unclear: {
      cause: "The new migrations sort one way by name and another by number, as `9_a.sql` and `10_b.sql` do.",
      remedy: "Set `migrations.order` to `number` or `name`.",
    },
    migration_incomplete: {
      cause: "The migration command succeeded without applying the whole schema, as when a question went unanswered.",
      remedy: "Promote again in a terminal, and answer its questions.",
    },
    foreign_key_broken: {
      cause: "In the rehearsal, the migrations left rows that break a foreign key.",
      remedy: "Fix the migration in the sandbox.",
    },
    schema_drift: {
      cause: "The migrations don't produce the sandbox's schema, or that could not be checked.",
      remedy: "Fix the migrations in the sandbox, or pass `--allow-drift`.",
    },
    data_loss: {
      cause: "The promote or undo would lose data in the real database.",
      remedy: "If the loss is meant, pass `--allow-data-loss`, or promote with the `--accept-loss` flags in the hint.",
    },
    loss_not_found: {
      cause: "`--accept-loss` names something that the migrations don't lose.",
      remedy: "Correct the name, or leave the flag out.",
    },
    values_cleared: {
      cause: "The migrations set many of a column's values to NULL.",
      remedy: "Check that the count is what you expect.",
    },
    values_overwritten: {
      cause: "The migrations overwrite values in a way that is often a mistake, as the message says.",
      remedy: "Check the column in the sandbox.",
    },
    rows_moved: {
      cause: "The migrations leave a table empty, with all its rows in another.",
      remedy: "If this is a rebuild, check that it copies the rows back.",
    },
    quoted_name_is_text: {
      cause: "A migration has a double-quoted name that is no column, which SQLite takes for text.",
      remedy: "Correct the name. If text is meant, put it in single quotes.",
    },
    real_database_reached: {
      cause: "A command that was run on a copy went to the real database instead.",
      remedy: "Set `database.sandbox_path_env` to the variable that the tool reads.",
    },
    check_failed: {
      cause: "A command under `checks` in `statebox.yml` failed on the merged code and the rehearsed database.",
      remedy: "Read its output and fix the sandbox, or pass `--no-checks`.",
    },
    check_outdated: {
      cause: "The sandbox changed while its checks ran, so they did not see its latest work.",
      remedy: "Run them again once the agent or the app has stopped.",
    },
    check_not_found: {
      cause: "`statebox.yml` has no checks, or none of that name.",
      remedy: "Add it under `checks`, in the checkout's file. A sandbox's own copy is not read.",
    },
    different_start: {
      cause: "The sandboxes that are compared began from different commits or different data.",
      remedy: "Expect differences that neither made. `--from ID:0` starts a sandbox from the same state as another.",
    },
    sandbox_not_compared: {
      cause: "A sandbox was discarded or is damaged, so it could not be held against the others.",
      remedy: "`statebox diff ID` shows what is known of it.",
    },
    command_failed: {
      cause: "The last command in the sandbox exited with an error.",
      remedy: "Check that its work is complete before you promote it.",
    },
    other_branch: {
      cause:
        "The merge goes to a branch that is not checked out here, while the migrations go to this checkout's database.",
      remedy: "Check that this is the database you mean.",
    },
    sandbox_promoted: {
      cause: "The sandbox has been promoted already.",
      remedy: "Put further work in a new sandbox, or undo the promote first.",
    },
  },
} satisfies Area;
