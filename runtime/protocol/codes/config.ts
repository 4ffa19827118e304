import type { Area } from "./area.ts";

export const CONFIG = {
  title: "statebox: configuration and adapters",
  codes: {
    not_initialized: {
      cause: "The project has no `statebox.yml`.",
      remedy: "Run `statebox init`.",
    },
    invalid_config: {
      cause: "`statebox.yml` has a missing, unknown or wrong setting.",
      remedy: "Correct each setting that the message names.",
    },
    config_exists: {
      cause: "`statebox init` found a `statebox.yml` with other settings than you gave.",
      remedy: "Edit it, replace it with `--force`, or make this folder a project of its own with `--here`.",
    },
    no_terminal: {
      cause: "`statebox init` asks questions, and there is no terminal.",
      remedy: "Pass `--non-interactive`.",
    },
    database_unknown: {
      cause: "`statebox init` could not tell which file is the database.",
      remedy: "Name it with `--db-path`. It need not exist yet.",
    },
    fork_not_reached: {
      cause: "`statebox doctor` ran the migration command, and it never opened the sandbox's database.",
      remedy: "Configure the path that the tool opens, or the `sandbox_path_env` and `url_format` that it reads.",
    },
    migrations_pending: {
      cause: "The migration command changed a copy of the real database, though no sandbox had added a migration.",
      remedy: "Migrate the real database. Otherwise the next promote runs those migrations too.",
    },
    migrations_folder_missing: {
      cause: "The last commit has no folder at `migrations.dir`.",
      remedy: "If your migrations are elsewhere, set `migrations.dir`. If they are not committed, commit them.",
    },
    include_missing: {
      cause: "`worktree.include` names a file that is not there, or leaves out one that the app probably needs.",
      remedy: "Create or install it in your checkout, or correct `worktree.include`.",
    },
    database_not_created: {
      cause: "There is no file at a configured database's path, so sandboxes start with an empty one.",
      remedy: "If the app has a database already, correct the path in `statebox.yml`.",
    },
    database_tracked: {
      cause: "Git tracks the real database, so a checkout, stash or reset can overwrite it.",
      remedy: "Run `git rm --cached` on it, and commit.",
    },
    work_left_out: {
      cause: "The checkout has uncommitted work, and a sandbox starts from a commit.",
      remedy: "Commit what a sandbox needs.",
    },
    invalid_name: {
      cause: "The name of a sandbox, snapshot or variable has a form that is not allowed.",
      remedy: "Choose a name as the hint describes.",
    },
    migration_edited: {
      cause: "The sandbox changed a migration that is already on the base branch. The change is merged, but not run.",
      remedy: "Put the change in a new migration.",
    },
    migration_skipped: {
      cause:
        "A SQL file in the migrations folder is not run: it is a rollback, or is not named or placed as a migration.",
      remedy: "If it should run, name it as the adapter expects: see [Configuration](adapters.md#adapters).",
    },
    migration_out_of_order: {
      cause: "A new migration has the same number as one that is already on the branch, or sorts before one.",
      remedy: "Renumber the new migration, so that a new database gets them in the same order.",
    },
    migration_tool_bypassed: {
      cause:
        "Statebox runs the SQL files itself, but the database has a migration tool's table, which won't record them.",
      remedy: "Set `adapter` or `migrations.apply` to use that tool. If you no longer use it, drop its table.",
    },
    migration_already_run: {
      cause: "The migration tool's table shows that the real database had a new migration before the promote.",
      remedy: "Nothing to do, unless the file has changed since it ran: then put the change in a new migration.",
    },
    migration_unverified: {
      cause: "The migration command succeeded, but no table that statebox knows shows that it ran a new migration.",
      remedy: "If the command keeps such a table, name it in `migrations.bookkeeping_tables`.",
    },
    model_without_migration: {
      cause:
        "A file that describes the schema changed, such as `schema.prisma` or `models.py`, but no migration is new.",
      remedy: "If a table should change, generate the migration in the sandbox. Otherwise there is nothing to do.",
    },
    schema_without_migration: {
      cause: "The schema changed in a way that none of the sandbox's new migrations does, so merging won't repeat it.",
      remedy: "Add a migration in the sandbox.",
    },
  },
} satisfies Area;
