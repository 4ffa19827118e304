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
      remedy: "Edit the file, or follow the hint to replace it.",
    },
    no_terminal: {
      cause: "`statebox init` asks questions, and there is no terminal.",
      remedy: "Pass `--non-interactive`.",
    },
    database_unknown: {
      cause: "`statebox init` could not tell which file is the database.",
      remedy: "Name it with `--db-path`. It need not exist yet.",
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
      cause: "A new `.down.sql` file undoes a migration, so it is not run.",
      remedy: "Nothing to do.",
    },
    schema_without_migration: {
      cause: "The schema changed, but no changed file is a migration, so merging won't repeat the change.",
      remedy: "Add a migration in the sandbox.",
    },
  },
} satisfies Area;
