import type { Area } from "./area.ts";

export const GIT = {
  title: "Git and files",
  codes: {
    git_failed: {
      cause: "A git command failed.",
      remedy: "Read git's own message, which is included.",
    },
    not_a_repository: {
      cause: "The folder is not in a git checkout that can be used.",
      remedy: "Run the command in your project, or run `git init`.",
    },
    no_commit: {
      cause: "The repository has no commit yet.",
      remedy: "Make a first commit.",
    },
    ref_not_found: {
      cause: "The repository has no such branch, tag or commit, or has no default branch.",
      remedy: "Name a ref that exists.",
    },
    repository_unreachable: {
      cause: "The server could not fetch the repository.",
      remedy: "Check its URL and credentials, and that the server may reach its host.",
    },
    invalid_bundle: {
      cause: "The uploaded repository is not a git bundle of a whole history.",
      remedy: "Create the bundle from a full clone, with no range of commits.",
    },
    shallow_repository: {
      cause: "The repository is a shallow clone, and a bundle needs the whole history.",
      remedy: "Run `git fetch --unshallow`.",
    },
    partial_clone: {
      cause: "The repository is a partial clone, and objects that it lacks could not be fetched from its remote.",
      remedy: "Make sure that `git fetch` works there, and try again.",
    },
    unencrypted_file: {
      cause: "A file that git-crypt should encrypt was written where its filter did not run.",
      remedy:
        "Unlock the repository, and make that change in a new local sandbox. Push no commit that holds the plaintext.",
    },
    checkout_busy: {
      cause: "A merge or rebase is under way in the checkout, or another git process has locked it.",
      remedy: "Finish or abort it, and try again.",
    },
    checkout_collision: {
      cause: "The merge would overwrite uncommitted or untracked files in your checkout.",
      remedy: "Commit, stash or move those files, and try again.",
    },
    commits_unreadable: {
      cause: "The commits that a run made could not be read. Its files are kept as one commit.",
      remedy: "Nothing to do, unless you need the separate commits.",
    },
    unreadable_file: {
      cause: "A file can't be read, or has a name that git refuses, and was left out.",
      remedy: "Correct its permissions or its name.",
    },
    file_too_large: {
      cause: "A file is over the size limit, and was left out.",
      remedy: "Have git ignore it, or make it smaller.",
    },
    special_file: {
      cause: "A pipe, socket or device was left out.",
      remedy: "Remove it, or have git ignore it.",
    },
    filter_failed: {
      cause: "A git filter, such as Git LFS, failed, so its files were taken unfiltered.",
      remedy: "Install or repair the filter before you merge those files.",
    },
    encoding_ignored: {
      cause: "A file is not in the encoding that `.gitattributes` names, so changed files were taken as they are.",
      remedy: "Correct the file or its `working-tree-encoding`.",
    },
    submodule_changed: {
      cause: "There is work inside a submodule, which is neither shown nor promoted.",
      remedy: "Commit and push it in the submodule.",
    },
  },
} satisfies Area;
