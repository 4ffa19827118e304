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
    submodules_not_fetched: {
      cause: "The repository has submodules, and their folders start empty.",
      remedy: "Set `repository.submodules`, or pass `--submodules`, if the run needs them.",
    },
    submodule_unavailable: {
      cause: "A submodule could not be fetched: its address is refused or unreachable, or lacks the commit.",
      remedy: "Push the commit, correct `.gitmodules`, or upload the submodule in `repository.submodule_bundles`.",
    },
    submodule_work: {
      cause: "The run changed files inside a submodule, which the repository's own commits can't hold.",
      remedy: "Apply `submodules.diff` with `git apply` at the top of a checkout, and commit in the submodule.",
    },
    submodule_work_lost: {
      cause: "A submodule's folder is not empty, and could not be compared with its commit.",
      remedy: "Set `repository.submodules`, and leave the submodule's `.git` in place.",
    },
    lfs_not_fetched: {
      cause: "The repository has Git LFS files, and the run has only their pointers.",
      remedy: "Set `repository.lfs`, or pass `--lfs`, if the run needs their content.",
    },
    lfs_unavailable: {
      cause: "An LFS object could not be fetched: its address is refused or unreachable, or its content is wrong.",
      remedy: "Push the object to the LFS server. For a local repository, run `git lfs fetch` first.",
    },
    lfs_content_committed: {
      cause: "The run added or changed a file that Git LFS should store. The result holds its content, not a pointer.",
      remedy:
        "After applying the result, run `git add --renormalize` on it, or `git lfs migrate import` on the commits.",
    },
    file_not_placed: {
      cause:
        "A path in `files` is a folder of the repository, lies below one of its links or files, or is one that an earlier turn changed inside a submodule.",
      remedy: "Choose another path.",
    },
  },
} satisfies Area;
