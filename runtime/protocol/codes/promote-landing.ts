import type { Area } from "./area.ts";

export const PROMOTE_LANDING = {
  title: "statebox: landing and undoing a promote",
  codes: {
    branch_moved: {
      cause: "The base branch got a new commit while the promote or undo was being prepared.",
      remedy: "Run the command again.",
    },
    schema_mismatch: {
      cause: "After the migrations, the real database's schema differs from the rehearsal's.",
      remedy: "Find out why the migrations behave differently there, starting from the objects that the message lists.",
    },
    migration_running: {
      cause: "The migration command of an interrupted promote is still running.",
      remedy: "Let it finish, or end it.",
    },
    promote_interrupted: {
      cause: "A promote was interrupted part way.",
      remedy: "`statebox promote ID` finishes it, and `statebox undo ID` takes it back.",
    },
    promote_half_done: {
      cause: "A promote was interrupted, and how far it changed the real database can't be determined.",
      remedy: "Check the database, then take one of the steps in the hint.",
    },
    promote_unfinished: {
      cause: "A reset would remove the record of an unfinished promote.",
      remedy: "Finish or undo that promote first.",
    },
    scratch_left: {
      cause: "An interrupted promote or undo left its scratch tree. Nothing is half done.",
      remedy: "Repeat that command, or discard the sandbox.",
    },
    not_promoted: {
      cause: "The sandbox has not been promoted, so there is nothing to undo.",
      remedy: "Check the id with `statebox list`.",
    },
    later_promote: {
      cause: "Another sandbox was promoted after this one.",
      remedy: "Undo the later promote first.",
    },
    merge_gone: {
      cause: "The branch's history was rewritten, and git has since dropped the promote's merge commit.",
      remedy: "Take the sandbox's changes out of the branch by hand, if they are still there.",
    },
    revert_conflict: {
      cause: "Later commits conflict with reverting the promote.",
      remedy: "Run the `git revert` in the hint, resolve the conflict and commit. Then undo again.",
    },
    app_writing: {
      cause: "Another program is writing to the real database, and a migration command can't be made to keep it out.",
      remedy: "Stop the app for the promote, if the migrations rebuild or rewrite a table that it writes to.",
    },
    journal_mode_kept: {
      cause: "A migration turns WAL mode off, which SQLite can't do while another program has the database open.",
      remedy: "Stop that program, and run `PRAGMA journal_mode = DELETE` on the database.",
    },
    undo_interrupted: {
      cause: "An undo was interrupted part way.",
      remedy: "Run `statebox undo ID` again.",
    },
    undo_lost: {
      cause: "The snapshot being deleted is what an undo would restore.",
      remedy: "Keep it if you may want to undo that promote.",
    },
  },
} satisfies Area;
