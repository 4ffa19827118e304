// The folders of a confined sandbox, and those that stay closed to it.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { withSidecars } from "../../database/sidecars.ts";
import { realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, worktreesFolder } from "../project.ts";
import { sandboxPaths } from "../sandboxes/lookup.ts";

export interface ConfinedPaths {
  /** statebox's own. The command can write only to `home` and `git` in it, and so can replace neither. */
  folder: string;
  home: string;
  git: string;
  /** Holds the last commit on which the command's git folder and the repository agreed. */
  agreed: string;
  /** Exists from a command's start until a later statebox finds that none is running, and has disarmed the sandbox. */
  armed: string;
  /** Holds a record of each command. */
  commands: string;
}

export function confinedPaths(project: Project, sandbox: Sandbox): ConfinedPaths {
  const folder = join(sandboxPaths(project, sandbox).folder, "confined");
  return {
    folder,
    home: join(folder, "home"),
    git: join(folder, "git"),
    agreed: join(folder, "agreed"),
    armed: join(folder, "armed"),
    commands: join(folder, "commands"),
  };
}

export const foldersOf = (files: Record<string, string>): string[] => [...new Set(Object.values(files).map(dirname))];

/** Closed even if they lie below a folder that every command may read, such as /opt or /usr/src. */
export function hiddenPaths(project: Project): string[] {
  const { top, commonDir, home } = project;
  const databases = realDatabases(project).flatMap(({ path }) => withSidecars(path));
  const all = [top, commonDir, home, worktreesFolder(project), ...databases];
  return all.map((path) => (existsSync(path) ? realpathSync(path) : path));
}
