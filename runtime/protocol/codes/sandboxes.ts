import type { Area } from "./area.ts";

export const SANDBOXES = {
  title: "statebox: sandboxes and snapshots",
  codes: {
    ledger_damaged: {
      cause: "The ledger in `.statebox` is corrupt, or is not a database.",
      remedy:
        "Move it aside. Your database is not affected, and `statebox status` then lists the worktrees that are left.",
    },
    sandbox_not_named: {
      cause: "The command needs a sandbox, and none was named.",
      remedy: "Name one. `statebox list` shows them.",
    },
    sandbox_not_found: {
      cause: "There is no sandbox with this id.",
      remedy: "`statebox list` shows them.",
    },
    ambiguous_id: {
      cause: "What you typed is the start of several ids.",
      remedy: "Type more of the id.",
    },
    sandbox_exists: {
      cause: "A sandbox has this name already.",
      remedy: "Choose another name, or discard that sandbox first.",
    },
    sandbox_discarded: {
      cause: "The sandbox was discarded.",
      remedy: "`statebox show ID` lists what was saved.",
    },
    sandbox_running: {
      cause: "A command is still running in the sandbox.",
      remedy: "Let it finish, or stop it.",
    },
    sandbox_being_removed: {
      cause: "A discard, prune or reset is removing the sandbox, so the command was not started.",
      remedy: "Use another sandbox. If the removal fails or is declined, run the command again.",
    },
    confined: {
      cause:
        "A confined command asked statebox for something beyond its own sandbox, or for an operation that is not offered to it.",
      remedy: "Run it yourself, outside the confined command.",
    },
    commits_left_behind: {
      cause:
        "A confined command has commits on another branch or in a stash. Only its HEAD reaches the sandbox's branch.",
      remedy: "If you want them, merge or pop them with statebox exec before you promote or discard the sandbox.",
    },
    sandbox_disarmed: {
      cause:
        "A confined command left a link or a `.git` through which statebox or git would have acted outside the sandbox. It was taken away.",
      remedy: "Review the sandbox with care before you run any of its code.",
    },
    egress_refused: {
      cause: "A confined command tried to reach a host that it was not allowed.",
      remedy: "If it needs that host, pass `--allow HOST`.",
    },
    git_driver_untrusted: {
      cause:
        "Git has a filter or merge driver, which would run unconfined in a folder that a confined command can write to.",
      remedy: "If it runs nothing from the worktree, list it under `git_drivers` in your `confine.yml`.",
    },
    inside_sandbox: {
      cause: "`snapshot restore` was typed inside a sandbox, but it replaces the real database.",
      remedy: "If you mean the real database, pass `--real`.",
    },
    branch_exists: {
      cause: "A git branch is in the way of the sandbox's branch.",
      remedy: "Rename the branch, or choose another name for the sandbox.",
    },
    folder_exists: {
      cause: "The folder for the new sandbox exists already.",
      remedy: "Move it away, or choose another name.",
    },
    folder_unwritable: {
      cause: "The folder for worktrees can't be created or written to.",
      remedy: "Make the folder that the hint names one that you can write to, or a link to one.",
    },
    link_out_of_sandbox: {
      cause: "A file must be written in a folder that is a link out of the worktree.",
      remedy: "Make that folder a real one in the repository.",
    },
    command_not_started: {
      cause: "The command could not be started in the sandbox.",
      remedy: "Check its name, `PATH` and permissions.",
    },
    tracked_dotenv_rewritten: {
      cause: "A tracked dotenv file points to the real database. The sandbox's copy is rewritten, and is never merged.",
      remedy: "Make any change to that file in your own checkout.",
    },
    virtualenv_shared: {
      cause: "The shell's Python virtual environment is the checkout's or imports its code, and a sandbox has no copy.",
      remedy: "Keep the environment inside the project, and add it to `worktree.include`.",
    },
    checkout_lacks_packages: {
      cause: "The sandbox has packages that your checkout has not. A promote installs nothing there.",
      remedy: "Run your package manager's install in the checkout after the promote.",
    },
    packages_missing: {
      cause: "The project asks for a package, or a version of one, that its migrations will run without.",
      remedy: "Install it in your checkout, or set `worktree.setup` to the command that installs packages.",
    },
    dotenv_committed: {
      cause: "A commit in the sandbox holds a dotenv file, which a promote would bring into your history.",
      remedy: "Run the `git reset` in the message. It drops the commits and keeps their work.",
    },
    database_link_replaced: {
      cause:
        "The link to the sandbox's database was replaced by a separate file, which could not be adopted. Or a promote's migration command deleted the database's path and made it anew.",
      remedy:
        "Stop the program that has the file open, move it over the sandbox's database, or delete it. Make a migration command change the database in place.",
    },
    database_not_configured: {
      cause: "A sandbox or a rehearsal made or changed a SQLite file that `statebox.yml` does not name.",
      remedy: "If the app uses it, add the lines in the message. Existing sandboxes then get it too.",
    },
    database_set_aside: {
      cause: "A sandbox had its own file for a database that was configured later, and the real one has changed since.",
      remedy: "Repeat that work on the new fork. The message says where the file is kept.",
    },
    data_folder_changed: {
      cause: "Files changed in the sandbox's copy of a database's folder. A promote leaves them out.",
      remedy: "Copy over those that you need. A discard saves them among the artifacts.",
    },
    data_folder_incomplete: {
      cause: "Files in a database's folder were not copied: they can't be read, or the folder holds the whole project.",
      remedy: "If the app needs them, make them readable, or give the database a folder of its own.",
    },
    settings_not_applied: {
      cause: "`statebox.yml` has changed, and a sandbox could not be updated to match.",
      remedy: "Fix the cause in the message, or discard the sandbox.",
    },
    real_database_changed: {
      cause:
        "The real database changed during a run, or its schema did during a rehearsal. Your app did it, or a command that found it by a fixed path.",
      remedy: "If it was the command, make it read the database's variable, and restore a snapshot.",
    },
    merge_conflict: {
      cause: "The sandbox's files conflict with the base branch.",
      remedy: "Run `statebox sync ID`, resolve the conflicts in the worktree, and run it again.",
    },
    merge_breaks_config: {
      cause: "After the merge, `statebox.yml` would be missing or invalid, and no command could start.",
      remedy: "Correct it in the sandbox, and promote again.",
    },
    conflict_unsettled: {
      cause: "The sandbox's worktree still has unresolved conflicts.",
      remedy: "Edit and `git add` those files in the worktree, or run `git merge --abort` there.",
    },
    sync_unfinished: {
      cause: "A sync stopped at conflicts, and was not finished.",
      remedy: "Resolve them, then run `statebox sync ID`.",
    },
    no_base_branch: {
      cause: "The sandbox has no branch to merge with: it came from none, or that branch is gone.",
      remedy: "Check out or recreate the branch that it is for.",
    },
    base_branch_missing: {
      cause: "The branch that the sandbox came from is gone.",
      remedy: "Recreate it with `git branch NAME COMMIT`, or discard the sandbox.",
    },
    branch_missing: {
      cause: "The sandbox's own branch is gone.",
      remedy: "`statebox finalize ID` makes it again.",
    },
    branch_kept: {
      cause: "The sandbox's branch is checked out elsewhere, so it was not deleted.",
      remedy: "Switch that checkout to another branch, then delete it.",
    },
    worktree_missing: {
      cause: "The sandbox's worktree is gone.",
      remedy: "`statebox discard ID` keeps what was committed, and removes the rest.",
    },
    worktree_elsewhere: {
      cause: "The worktree was moved, or this repository is a copy.",
      remedy: "Move it back with `git worktree move`, or discard the sandbox.",
    },
    worktree_broken: {
      cause: "The worktree is no longer linked to the repository.",
      remedy: "Discard the sandbox.",
    },
    worktree_unlisted: {
      cause: "A sandbox's worktree exists, but the ledger does not list it, as after `.statebox` was deleted.",
      remedy: "Take what you need, then remove the worktree and its branch with git.",
    },
    relocation_failed: {
      cause: "The repository was moved, and a sandbox could not be updated to match.",
      remedy: "Fix the cause in the message, or discard the sandbox.",
    },
    create_interrupted: {
      cause: "Creating the sandbox was interrupted.",
      remedy: "Create it again, or discard it.",
    },
    run_interrupted: {
      cause: "A run was interrupted before its result was saved.",
      remedy: "Run `statebox finalize ID`.",
    },
    discard_interrupted: {
      cause: "A discard was interrupted, and left files behind.",
      remedy: "Run `statebox discard ID` again.",
    },
    snapshot_not_found: {
      cause: "There is no snapshot with this name or digest.",
      remedy: "`statebox snapshot list` shows them.",
    },
    snapshot_databases_differ: {
      cause: "A database was added to `statebox.yml`, or taken out of it, after the snapshot was taken.",
      remedy: "Nothing: the message says what was used in its place. Take a new snapshot to cover them all.",
    },
    snapshot_exists: {
      cause: "A snapshot with other content has this name already.",
      remedy: "Choose another name, or delete that snapshot.",
    },
  },
} satisfies Area;
