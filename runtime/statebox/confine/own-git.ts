// A confined command can't write to the repository's git folder, so it commits to one of its own, which borrows the
// repository's objects. That folder is never trusted: only a confined git opens it, and commits leave it as a bundle,
// which is checked as a remote run's is.

import { closeSync, copyFileSync, existsSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { visible } from "../../changes/report/text.ts";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { takeLock } from "../../files/lock.ts";
import { createGitFolder, inGitFolder } from "../../git/git-folder.ts";
import { ignorePaths } from "../../git/hide.ts";
import { importBundle } from "../../git/import.ts";
import { withFilter } from "../../git/index-entries.ts";
import { nulSeparated } from "../../git/nul.ts";
import { git, resolveCommit, tryGit } from "../../git/run.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { errorMessage } from "../../protocol/errors.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { Sandbox } from "../ledger/records.ts";
import { lockPath, type Project } from "../project.ts";
import { moveBranch } from "../sandboxes/finalize.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { makeScratch } from "../timeline/storage.ts";
import { runErrand } from "./errand.ts";
import { confinedPaths } from "./paths.ts";

/** A FIFO in the command's git folder would block git for ever. */
const TIMEOUT_MS = 120_000;

export const sharedObjects = ({ commonDir }: Project): string => join(commonDir, "objects");

/**
 * The text of a `git` that uses the command's git folder wherever git would have found the worktree's `.git`. Setting
 * GIT_DIR for the whole command would also catch the repositories that its tests and package managers make.
 */
export function gitWrapper(program: string, worktree: string, gitDir: string): string {
  return `#!/bin/sh
in_sandbox() (
  while :; do
    case $1 in
      -C) cd -P "$2" 2>/dev/null && shift 2 || exit 1 ;;
      -c) shift 2 || exit 1 ;;
      --git-dir* | --work-tree* | --bare | init | clone) exit 1 ;;
      -*) shift ;;
      *) break ;;
    esac
  done
  cd -P . 2>/dev/null || exit 1
  until [ "$PWD" = ${shellQuote(worktree)} ]; do
    [ "$PWD" != / ] && [ ! -e .git ] && cd -P .. || exit 1
  done
)
if [ -z "$GIT_DIR" ] && in_sandbox "$@"; then set -- ${shellQuote(`--git-dir=${gitDir}`)} ${shellQuote(`--work-tree=${worktree}`)} "$@"; fi
exec ${shellQuote(program)} "$@"
`;
}

async function createOwnFolder(project: Project, sandbox: Sandbox, checkout: Checkout): Promise<void> {
  const { git: gitDir, folder } = confinedPaths(project, sandbox);
  rmSync(gitDir, { recursive: true, force: true });
  const { base_branch, base_commit } = sandbox;
  const refs = base_branch ? { [`refs/heads/${base_branch}`]: base_commit } : {};
  const { branch } = sandboxPaths(project, sandbox);
  const borrowedObjects = sharedObjects(project);
  await createGitFolder({ gitDir, bare: true, branch, refs, borrowedObjects, sampleId: base_commit }, { cwd: folder });
  const shallow = join(project.commonDir, "shallow");
  if (existsSync(shallow)) copyFileSync(shallow, join(gitDir, "shallow"));
  ignorePaths(gitDir, sandbox.excluded);
  const inherited = ["config", "-z", "--get-regexp", "^(user\\.(name|email)|core\\.(autocrlf|eol|filemode))$"];
  const settings = nulSeparated((await tryGit(inherited, inCheckout(checkout))).stdout).map((line) => line.split("\n"));
  const defaults = [
    ["user.name", "statebox"],
    ["user.email", "statebox@localhost"],
    ["core.bare", "false"],
    ["gc.auto", "0"],
  ];
  for (const [key = "", value = "true"] of new Map([...defaults, ...settings] as [string, string][])) {
    await git(["config", "--", key, value], inGitFolder(gitDir));
  }
}

/**
 * Brings the command's new commits to the sandbox's branch, or the branch's new position to the command. If both
 * have moved, the branch wins. Files are never touched, so work whose commits can't be taken is still there.
 */
export async function exchangeCommits(
  project: Project,
  sandbox: Sandbox,
  { onlyHandOver = false } = {},
): Promise<void> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) return;
  using _ = await takeLock(lockPath(project, `commits-${sandbox.id}`), `another command on ${sandbox.id}`, {
    signal: project.signal,
    onWait: project.reporter.note,
  });
  const paths = confinedPaths(project, sandbox);
  const agreed = existsSync(paths.agreed) ? readFileSync(paths.agreed, "utf8") : undefined;
  if (agreed === undefined) await createOwnFolder(project, sandbox, checkout);
  const ours = (await resolveCommit("HEAD", inCheckout(checkout))) ?? sandbox.base_commit;
  try {
    if (ours !== agreed) await handOver(project, sandbox, checkout, ours);
    const now = ours === agreed && !onlyHandOver ? await takeCommits(project, sandbox, checkout, ours) : ours;
    if (now !== agreed) writeFileAtomic(paths.agreed, now);
  } catch (error) {
    const message = `The confined command's commits were not taken. Its files are kept, as uncommitted work. ${errorMessage(error)}`;
    project.reporter.warn({ code: "commits_unreadable", message });
  }
}

async function confinedGit(
  project: Project,
  sandbox: Sandbox,
  { worktree, gitDir }: Checkout,
  [script, ...words]: string[],
  onStdout?: (chunk: Uint8Array) => void,
): Promise<void> {
  const own = confinedPaths(project, sandbox).git;
  const { code, output } = await runErrand(
    { ...project, signal: AbortSignal.timeout(TIMEOUT_MS) },
    {
      argv: ["/bin/sh", "-ec", script ?? "", "git", ...words],
      cwd: worktree,
      env: { GIT_DIR: own, GIT_WORK_TREE: worktree },
      read: [worktree, sharedObjects(project), join(gitDir, "index")],
      write: [own],
      onStdout,
    },
  );
  if (code !== 0) throw new Error(`Its git ended with status ${code}: ${output}`);
}

const NOT_IN_HEAD = `git for-each-ref --count=5 --no-merged HEAD --format='%(refname:short)' refs/heads refs/stash`;
const MAX_NAMES_LENGTH = 500;

/** No diff shows such work, and a discard does not save it. */
export async function warnOfOtherCommits(project: Project, sandbox: Sandbox): Promise<void> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) return;
  let names = "";
  const collect = (chunk: Uint8Array): void => {
    names = (names + Buffer.from(chunk).toString()).slice(0, MAX_NAMES_LENGTH);
  };
  // If its git folder can't be read, the exchange of commits has said so.
  await confinedGit(project, sandbox, checkout, [NOT_IN_HEAD], collect).catch(() => {});
  if (names === "") return;
  const message = `The confined command has work in ${visible(names.trim().replaceAll("\n", ", "))} that is not in its HEAD, and so ends with the sandbox. To keep it, merge or pop it: statebox exec ${sandbox.id} -- git …`;
  project.reporter.warn({ code: "commits_left_behind", message });
}

/** The index is copied for its file times, and for the marks that hide the sandbox's own files. */
const HAND_OVER = `git update-ref "refs/heads/$1" "$2"; git symbolic-ref HEAD "refs/heads/$1"
{ cp -p "$3" "$GIT_DIR/index" && git ls-files >/dev/null; } || { rm -f "$GIT_DIR/index"; git read-tree HEAD; }`;

function handOver(project: Project, sandbox: Sandbox, checkout: Checkout, commit: string): Promise<void> {
  const { branch } = sandboxPaths(project, sandbox);
  return confinedGit(project, sandbox, checkout, [HAND_OVER, branch, commit, join(checkout.gitDir, "index")]);
}

/** Prints HEAD on a line, and then a bundle if HEAD has moved and is ahead of the base. */
const BUNDLE = `head=$(git rev-parse --verify HEAD); echo "$head"
[ "$head" = "$1" ] || [ "$head" = "$2" ] || git bundle create -q - HEAD "^$2"`;

/** Returns the branch's new tip. */
async function takeCommits(project: Project, sandbox: Sandbox, checkout: Checkout, ours: string): Promise<string> {
  const base = sandbox.base_commit;
  using scratch = await makeScratch(project);
  const bundle = join(scratch.path, "commits.bundle");
  let head = "";
  {
    using files = new DisposableStack();
    const file = files.adopt(openSync(bundle, "wx"), closeSync);
    await confinedGit(project, sandbox, checkout, [BUNDLE, ours, base], (chunk) => {
      const ofLine = chunk.subarray(0, base.length + 1 - head.length);
      head += Buffer.from(ofLine).toString("latin1");
      writeSync(file, chunk.subarray(ofLine.length));
    });
  }
  head = head.trimEnd();
  if (head === ours) return ours;
  if (head !== base) {
    await importBundle(project, { bundle, base, head, scratch: scratch.path });
    await refuseUnfiltered(checkout, ours, head);
  }
  await moveBranch(project, sandbox, checkout, head);
  return head;
}

/** The command's git has no filters, so it would have put a file of LFS or git-crypt into history as it is. */
async function refuseUnfiltered(checkout: Checkout, ours: string, head: string): Promise<void> {
  const options = inCheckout(checkout);
  const commits = await git(["rev-list", head, `^${ours}`], options);
  const args = ["diff-tree", "--stdin", "-m", "-r", "-z", "--no-commit-id", "--name-only", "--diff-filter=d"];
  const paths = [...new Set(nulSeparated(await git(args, { ...options, stdin: `${commits}\n` })))];
  const [filtered] = await withFilter(/^(?!unspecified$|unset$)/, paths, { ...options, cached: true });
  if (filtered) throw new Error(`They hold ${filtered}, which must go through a git filter.`);
}
