import type { Area } from "./area.ts";

export const RUNS = {
  title: "Runs on a server",
  codes: {
    cancelled: {
      cause: "The run was cancelled.",
      remedy: "Submit it again if it is still needed.",
    },
    server_stopping: {
      cause: "The run was cancelled because the server was stopping.",
      remedy: "Submit it again.",
    },
    timed_out: {
      cause: "The run took longer than its timeout.",
      remedy: "Raise `timeout_seconds`, or give it less to do.",
    },
    setup_failed: {
      cause: "A setup command exited with an error.",
      remedy: "Read its output, and fix the command or the project.",
    },
    database_not_found: {
      cause: "The repository has no regular file at the database's path in that commit.",
      remedy: "Correct the path, or upload the database as a blob.",
    },
    command_not_found: {
      cause: "The run's command does not exist, or is not on `PATH`.",
      remedy: "Correct its name, or install it in a setup command or the image.",
    },
    command_not_executable: {
      cause: "The run's command exists but can't be started, or an argument holds a NUL character.",
      remedy: "Check its permissions, its `#!` line and its arguments.",
    },
    launcher_lost: {
      cause: "The process that supervised the command ended unexpectedly.",
      remedy: "Check whether the host ran out of memory, and run again.",
    },
    out_of_resources: {
      cause: "No process, thread or memory was left to start a program.",
      remedy: "Run less at once, or raise the host's limits.",
    },
    too_many_processes: {
      cause: "The server neared its limit of processes and threads, and stopped the run that held the most.",
      remedy: "Start fewer at once, or raise `pids_limit` in the compose file.",
    },
    process_limit_reached: {
      cause: "The limit of processes that all runs share was reached during a run that then failed.",
      remedy: "Run it again with less beside it, or raise `pids_limit`.",
    },
    out_of_memory: {
      cause: "The run used more memory than its limit, or held the most when the server's own memory ran short.",
      remedy: "Use less, or raise the limit that the message names: `limits.memory_bytes`, or the container's.",
    },
    memory_limit_reached: {
      cause: "The memory that all runs share ran out, and the kernel killed a process, during a run that then failed.",
      remedy: "Run it again with less beside it, or raise the container's memory limit.",
    },
    disk_limit: {
      cause: "The run's folders took more space than its limit.",
      remedy: "Write less, or raise `limits.disk_bytes`. The checkout and the databases count too.",
    },
    inspection_failed: {
      cause: "The run's changes could not be read after it ended.",
      remedy: "Read the cause in the message, and run again.",
    },
    inspection_timed_out: {
      cause: "Reading the run's changes took longer than the server allows.",
      remedy: "Have git ignore large generated folders, or raise `TASUKU_RUNTIME_FINALIZE_SECONDS`.",
    },
    diff_too_large: {
      cause: "The run's diff is larger than the server accepts.",
      remedy: "Have git ignore generated files, or ask for fewer sample rows.",
    },
    artifact_too_large: {
      cause: "An artifact passed the size limit, and was not kept.",
      remedy: "Make the result smaller, or raise the host's limit: on a server, `TASUKU_RUNTIME_MAX_ARTIFACT_BYTES`.",
    },
    artifact_damaged: {
      cause: "A stored artifact is not valid JSON.",
      remedy: "Restore the file from a backup, or produce the result again.",
    },
    output_not_found: {
      cause: "No file matches a pattern in the request's `outputs`.",
      remedy: "Correct the pattern, or check that the command writes the file.",
    },
    output_not_a_file: {
      cause: "An output is a link or another special file, and was not kept.",
      remedy: "Write it as a regular file.",
    },
    output_bad_name: {
      cause: "An output lies too deep, or has a name that an artifact can't have.",
      remedy: "Rename or move it.",
    },
    output_too_large: {
      cause: "The outputs passed the limit on their number or total size, so one was not kept.",
      remedy: "Narrow the patterns in `outputs`.",
    },
    secret_in_artifacts: {
      cause: "Some artifacts held one of the run's secrets, and were withheld.",
      remedy: "Run again without writing the secret to a file or the database.",
    },
    secrets_unchecked: {
      cause:
        "The server restarted with another token, so an interrupted run's work can't be checked for secrets, and is withheld.",
      remedy: "Run it again.",
    },
    egress_lines_cut: {
      cause: "The run contacted more destinations than are listed. The rules still applied to all of them.",
      remedy: "Nothing to do.",
    },
  },
} satisfies Area;
