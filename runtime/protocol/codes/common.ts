import type { Area } from "./area.ts";

export const COMMON = {
  title: "Any command",
  codes: {
    bad_usage: {
      cause: "A flag or argument is missing, unknown, or can't be combined with another.",
      remedy: "Correct the one that the message names. `--help` lists them.",
    },
    busy: {
      cause: "Another process held a lock for longer than this one waits.",
      remedy: "Let the other command finish, and try again.",
    },
    disk_full: {
      cause: "A write failed, or would fail, because the disk or quota is full.",
      remedy: "Free some space and try again.",
    },
    internal_error: {
      cause: "Something failed that has no code of its own.",
      remedy: "Read the message, or the server's log. If it shows no cause outside the program, report a bug.",
    },
    interrupted: {
      cause: "A signal stopped the command, or the server or container stopped abruptly during a run.",
      remedy: "Start the command or run again.",
    },
    too_large: {
      cause: "A file, a request body or a run's events passed a size limit.",
      remedy: "Make it smaller. The message gives the limit.",
    },
    tool_not_found: {
      cause: "A program that is needed, such as `git`, is not on `PATH`.",
      remedy: "Install it.",
    },
    folder_not_found: {
      cause:
        "The folder that a command should run in is missing, can't be entered, or is a link in a run's repository.",
      remedy: "Check the path that the message names.",
    },
    file_not_found: {
      cause: "A file that you named does not exist.",
      remedy: "Check the path.",
    },
    file_unreadable: {
      cause: "A file that you named can't be read, or is a folder.",
      remedy: "Check the path and its permissions.",
    },
    file_unwritable: {
      cause: "The review page can't be written at the given path.",
      remedy: "Give `--html` the path of a new file, or no path.",
    },
    invalid_encoding: {
      cause: "A text file has bytes that are not valid in its encoding.",
      remedy: "Save the file as UTF-8.",
    },
    invalid_syntax: {
      cause: "A JSON or YAML file is empty or does not parse.",
      remedy: "Fix it at the line and column in the message.",
    },
    format_too_new: {
      cause: "A stored file was written by a newer version.",
      remedy: "Upgrade tasuku-runtime.",
    },
    format_unknown: {
      cause: "A stored file has no valid format version.",
      remedy: "Correct its version, or restore the file from a backup.",
    },
    confirmation_required: {
      cause: "The command has to ask before it goes on, and there is no terminal.",
      remedy: "Pass `--yes` to agree.",
    },
    declined: {
      cause: "You answered no, or cancelled a question. Nothing was changed.",
      remedy: "Run the command again if you meant to go on.",
    },
    browser_not_started: {
      cause: "The review page was written, but no browser could be started.",
      remedy: "Set `BROWSER`, or open the file yourself.",
    },
  },
} satisfies Area;
