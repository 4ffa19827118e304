// A confined command can put anything in its own folders, and statebox and the user then work there unconfined.
// This takes out what would make them run its code or follow its links. None of its processes may be running.
import {
  existsSync,
  lstatSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { withSidecars } from "../../database/sidecars.ts";
import { isSubmodule, listEntries } from "../../git/index-entries.ts";
import { isBeyondLink } from "../../git/run-checkout.ts";
import { type Checkout, inCheckout } from "../../git/tree.ts";
import { isFolder, linkedGitDir, readGitFile, relinkWorktree } from "../../git/worktree.ts";
import { isWithin } from "../../process/confinement/toolchain.ts";
import { isDotenvFile } from "../config/dotenv.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, projectIn } from "../project.ts";
import { forkFiles, forkIsInPlace } from "../sandboxes/forks.ts";
import { intactCheckout } from "../sandboxes/on-disk.ts";
import { linkOutOf } from "../worktree/includes.ts";

const statsOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });

export async function disarm(project: Project, sandbox: Sandbox): Promise<void> {
  const checkout = intactCheckout(project, sandbox);
  if (!checkout) return;
  const { worktree } = checkout;
  const report = (what: string): void =>
    project.reporter.warn({ code: "sandbox_disarmed", message: `A confined command left ${what}.` });

  const forks = Object.values(forkFiles(project, sandbox)).filter((fork) => forkIsInPlace(project, sandbox, fork));
  const dotenvFiles = sandbox.excluded.filter((path) => isDotenvFile(path) && !isBeyondLink(worktree, path));
  const migrations = relative(worktree, resolve(projectIn(project, worktree), project.config.migrations.dir));
  const links = [
    ...forks.flatMap(withSidecars).filter((path) => statsOf(path)?.isSymbolicLink()),
    ...[...dotenvFiles, migrations, ...linksBelow(worktree, migrations)].flatMap((path) => {
      const link = linkOutOf(worktree, path);
      return link ? [join(worktree, link)] : [];
    }),
  ];
  for (const link of new Set(links)) {
    rmSync(link, { force: true });
    report(`a link at ${link}, which statebox would have followed. It was removed`);
  }

  if (!leadsInto(worktree, (target) => target === realpathSync(checkout.gitDir))) {
    if (setGitAside(worktree)) report(`its own .git in ${worktree}. It was set aside`);
    relinkWorktree(checkout);
  }
  for (const folder of await foreignSubmodules(checkout, realpathSync(checkout.gitDir))) {
    if (setGitAside(folder)) report(`its own .git in the submodule ${folder}. It was set aside`);
  }
}

function linksBelow(worktree: string, folder: string): string[] {
  if (folder.startsWith("..") || !isFolder(join(worktree, folder))) return [];
  return readdirSync(join(worktree, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return linksBelow(worktree, path);
    return entry.isSymbolicLink() ? [path] : [];
  });
}

/** Whether the folder's `.git` is a plain file that names an acceptable git folder. */
function leadsInto(folder: string, isAcceptable: (gitDir: string) => boolean): boolean {
  const target = statsOf(join(folder, ".git"))?.isFile() ? linkedGitDir(folder) : undefined;
  // Git resolves ".." after links, so a path that goes down and up again could lead elsewhere than it seems to.
  const goesUpAgain = (readGitFile(folder, ".git") ?? "")
    .replace(/^gitdir: (\.\.\/)*/, "")
    .split("/")
    .includes("..");
  return !!target && !goesUpAgain && existsSync(target) && isAcceptable(realpathSync(target));
}

/** Git runs `git status` in a submodule, with whatever filters that one's configuration names. */
async function foreignSubmodules(checkout: Checkout, trusted: string): Promise<string[]> {
  const found: string[] = [];
  for (const { path } of (await listEntries(inCheckout(checkout))).filter(isSubmodule)) {
    const folder = join(checkout.worktree, path);
    if (isBeyondLink(checkout.worktree, `${path}/.git`) || !statsOf(join(folder, ".git"))) continue;
    if (!leadsInto(folder, (target) => isWithin(target, join(trusted, "modules")))) found.push(folder);
    else found.push(...(await foreignSubmodules({ worktree: folder, gitDir: join(folder, ".git") }, trusted)));
  }
  return found;
}

/** It may hold commits, so it is kept, in a folder that git ignores. */
function setGitAside(folder: string): boolean {
  const path = join(folder, ".git");
  if (!statsOf(path)) return false;
  const kept = join(mkdtempSync(join(dirname(path), ".git-set-aside-")), "git");
  renameSync(path, kept);
  writeFileSync(join(dirname(kept), ".gitignore"), "*\n");
  return true;
}
