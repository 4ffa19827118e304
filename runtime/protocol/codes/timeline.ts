import type { Area } from "./area.ts";

export const TIMELINE = {
  title: "statebox: checkpoints and rewinds",
  codes: {
    checkpoint_not_found: {
      cause: "The sandbox has no checkpoint with this number or name.",
      remedy: "`statebox log ID` lists them. `0` is the start, and `now` is the present.",
    },
    checkpoint_exists: {
      cause: "Another checkpoint of the sandbox has this name.",
      remedy: "Choose another name.",
    },
    checkpoint_damaged: {
      cause: "A part of a stored database, or its baseline, is gone or does not match its digest.",
      remedy: "Use another checkpoint, or put `.statebox` back from a backup.",
    },
    checkpoint_skipped: {
      cause: "An automatic checkpoint could not be made, so that step's changes are part of the next checkpoint.",
      remedy: "Fix the cause that the message names. `statebox checkpoint ID` shows whether it is still there.",
    },
    rewind_unfinished: {
      cause: "A rewind or refork was interrupted, so the sandbox may be partly in each state.",
      remedy: "Rewind it to any point. The message names the checkpoint of the state from before.",
    },
    database_file_replaced: {
      cause: "A rewind could not go through SQLite, because the database is missing or damaged, or was at that point.",
      remedy: "Restart any program that had the database open.",
    },
    export_exists: {
      cause: "The file to export to exists already, or is one of a real database's files.",
      remedy: "Choose another file, or remove that one first.",
    },
  },
} satisfies Area;
