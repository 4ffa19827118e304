// Readies a sandbox for a confined command. The sandbox is marked first, so that nothing trusts it afterwards even if
// statebox is killed.

import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { nulSeparated } from "../../git/nul.ts";
import { execProgram } from "../../process/exec.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { hookSettings, SERVER_NAME } from "../integrate/hook-settings.ts";
import type { Sandbox } from "../ledger/records.ts";
import { anchorWorktree, type Project } from "../project.ts";
import { forkFiles } from "../sandboxes/forks.ts";
import { sandboxPaths, updateSandbox } from "../sandboxes/lookup.ts";
import { refuseLinkedFolder } from "../timeline/fork-files.ts";
import { confinedPaths, foldersOf } from "./paths.ts";

export async function prepareSandbox(project: Project, found: Sandbox): Promise<Sandbox> {
  const sandbox = updateSandbox(project, found, { origin: "confined" });
  const { worktree } = sandboxPaths(project, sandbox);
  const { folder, home, armed } = confinedPaths(project, sandbox);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(armed, "");
  anchorWorktree(project, worktree, sandbox.id);
  const forks = forkFiles(project, sandbox);
  for (const fork of Object.values(forks)) refuseLinkedFolder(project, sandbox, fork);
  for (const path of foldersOf(forks)) mkdirSync(path, { recursive: true });
  if (!existsSync(home)) prepareHome(home);
  await breakHardLinks([worktree, ...foldersOf(forks)]);
  return sandbox;
}

/** Only once: from then on the folder is the command's, and a write of ours could follow its links. */
function prepareHome(home: string): void {
  mkdirSync(join(home, ".claude"), { recursive: true });
  const mcpServers = { [SERVER_NAME]: { command: "statebox", args: ["mcp"] } };
  writeFileSync(join(home, ".claude.json"), JSON.stringify({ hasCompletedOnboarding: true, mcpServers }));
  writeFileSync(join(home, ".claude", "settings.json"), JSON.stringify(hookSettings("claude", "statebox")));
  // /etc/profile resets the PATH of a login shell, which would lose the sandbox's git and statebox.
  writeFileSync(join(home, ".profile"), 'PATH="$STATEBOX_PATH"\n');
}

/** pnpm, Bun and uv install by hard links, through which a write would reach their store and the user's checkout. */
async function breakHardLinks(folders: string[]): Promise<void> {
  const query = ["find", ...folders, "-type", "f", "-links", "+1", "-print0"];
  const { code, stdout, stderr } = await execProgram(query, { cwd: "/", env: { PATH: process.env.PATH ?? "" } });
  if (code !== 0)
    throw new TasukuError("isolation_unavailable", `The sandbox can't be searched for hard links: ${stderr.trim()}`);
  for (const name of nulSeparated(stdout.toString("latin1"))) {
    const [path, copy] = [
      Buffer.from(name, "latin1"),
      Buffer.from(`${dirname(name)}/.${crypto.randomUUID()}`, "latin1"),
    ];
    const { atime, mtime } = statSync(path);
    copyFileSync(path, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    utimesSync(copy, atime, mtime);
    renameSync(copy, path);
  }
}
