import type { Area } from "./area.ts";

export const INPUTS = {
  title: "A run's inputs and checks",
  codes: {
    checks_unfinished: {
      cause: "Some of the run's checks were cut off or never started, so they count as not passed.",
      remedy: "Read the cause in the message. After a timeout, raise `timeout_seconds`, which covers checks too.",
    },
    cache_not_saved: {
      cause: "What setup left was not kept, so the next run will run setup again.",
      remedy: "Read the cause in the message, and correct `cache` or the setup command.",
    },
    cache_not_restored: {
      cause: "A stored cache could not be copied into the run, so it was dropped and setup ran.",
      remedy: "Nothing to do, unless it recurs: then check the workspace's disk.",
    },
    file_not_placed: {
      cause: "A path in `files` is a folder of the repository, or lies below one of its links or files.",
      remedy: "Choose another path.",
    },
  },
} satisfies Area;
