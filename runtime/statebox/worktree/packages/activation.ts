// A shell in which the checkout's virtual environment is activated, or `npm run`, has the checkout's
// folders in PATH and in other variables. A command in a worktree gets the worktree's copies instead.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Warning } from "../../../protocol/schema.ts";
import { inRepository, type Project, worktreesFolder } from "../../project.ts";
import { importedFolders, isVirtualenv } from "./virtualenv.ts";

const holdsPrograms = (folder: string): boolean =>
  isVirtualenv(dirname(folder)) || folder.endsWith("/node_modules/.bin");

/** Each variable is a list of folders. The test says which of them are swapped for their copies. */
const SEARCH_PATHS: Record<string, (copy: string) => boolean> = {
  PATH: holdsPrograms,
  VIRTUAL_ENV: isVirtualenv,
  UV_PROJECT_ENVIRONMENT: () => true,
  PYTHONPATH: () => true,
};

/** From the top of the checkout, or of the sandbox whose `statebox env` the shell has evaluated. */
function placeInCheckout(project: Project, path: string): string | undefined {
  if (!isAbsolute(path)) return undefined;
  const inSandbox = inRepository({ top: worktreesFolder(project) }, path);
  if (inSandbox) return inSandbox.split("/").slice(1).join("/");
  const parent = dirname(path);
  const resolved = existsSync(parent) ? join(realpathSync(parent), basename(path)) : path;
  return inRepository(project, path) ?? inRepository(project, resolved);
}

/** Only the variables that change. */
export function activationVariables(project: Project, worktree: string): Record<string, string> {
  const changed = Object.entries(SEARCH_PATHS).flatMap(([name, isSwapped]) => {
    const value = process.env[name] ?? "";
    const folders = value.split(":").map((folder) => {
      const place = placeInCheckout(project, folder);
      return place !== undefined && isSwapped(join(worktree, place)) ? join(worktree, place) : folder;
    });
    return folders.join(":") === value ? [] : [[name, folders.join(":")]];
  });
  return Object.fromEntries(changed);
}

/** If the shell's virtual environment belongs to the checkout, and `worktree` has no copy of it. */
export function sharedVirtualenv(project: Project, worktree: string): Warning | undefined {
  const active = process.env.VIRTUAL_ENV;
  if (!active || !isVirtualenv(active)) return undefined;
  const place = placeInCheckout(project, active);
  const code = "virtualenv_shared";
  if (place !== undefined) {
    if (isVirtualenv(join(worktree, place))) return undefined;
    const problem = `The active virtual environment, ${place}, is not included, so pip in a sandbox changes the checkout's.`;
    return { code, message: `${problem} Add it to worktree.include.` };
  }
  const imported = importedFolders(active).find((folder) => inRepository(project, folder) !== undefined);
  if (imported === undefined) return undefined;
  const problem = `The active virtual environment, ${active}, imports ${imported}, so a sandbox runs the checkout's code.`;
  return { code, message: `${problem} Make one inside the project, and add it to worktree.include.` };
}
