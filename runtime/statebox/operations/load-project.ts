import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { readDocument } from "../../files/read-document.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { refuseInsideCheck } from "../checks/nested.ts";
import { CONFIG_FILE, type Config } from "../config/config.ts";
import { decodeConfig } from "../config/decode.ts";
import { listProjectFiles } from "../config/detection/project-files.ts";
import { confinedPaths } from "../confine/paths.ts";
import type { Context } from "../context.ts";
import { locate, openProject, type Project } from "../project.ts";
import { refuseSharedFiles } from "../sandboxes/database-paths.ts";
import { outdatedSandboxes } from "../sandboxes/forks.ts";
import { isRunning, listSandboxes, sandboxesToRelocate } from "../sandboxes/lookup.ts";
import { startChore } from "../worktree/background.ts";
import { isTrashUnattended } from "../worktree/trash.ts";

export function readConfig(root: string): Promise<Config> {
  return readDocument(join(root, CONFIG_FILE), decodeConfig);
}

/** Opens the project around the context's folder. The caller must close its ledger. */
export async function loadProject(context: Context): Promise<Project> {
  const location = await locate(context.cwd);
  const { root } = location;
  if (root === undefined) throw notInitialized(context.cwd);
  const project = openProject({ ...location, root }, await readConfig(root), context);
  using onFailure = new DisposableStack();
  onFailure.use(project.ledger);
  refuseInsideCheck(project.home);
  refuseSharedFiles(project);
  // Before anything else looks at a sandbox whose statebox may have been killed while a command was confined.
  for (const sandbox of listSandboxes(project).filter(({ origin }) => origin !== "local")) {
    const { armed } = confinedPaths(project, sandbox);
    if (!existsSync(armed) || isRunning(project, sandbox)) continue;
    await (await import("../confine/recover.ts")).recoverSandbox(project, sandbox);
  }
  const moved = sandboxesToRelocate(project);
  if (moved.length > 0) await (await import("../worktree/relocate.ts")).followRepository(project, moved);
  const outdated = outdatedSandboxes(project);
  if (outdated.length > 0) await (await import("../sandboxes/settings.ts")).applySettings(project, outdated);
  if (isTrashUnattended(project)) startChore(project, "trash");
  onFailure.move();
  return project;
}

function notInitialized(cwd: string): TasukuError {
  const message = `There is no ${CONFIG_FILE} in this folder, or above it in the repository.`;
  const misnamed = readdirSync(cwd).find((name) => /^\.?statebox\.ya?ml(\.txt)?$/i.test(name));
  const below = listProjectFiles(cwd).packages.find((folder) => existsSync(join(folder, CONFIG_FILE)));
  const elsewhere = below
    ? `Go to ${relative(cwd, below)}, which has one.`
    : "Run statebox init in your project's folder.";
  const hint = misnamed ? `Rename ${misnamed} to ${CONFIG_FILE}.` : elsewhere;
  return new TasukuError("not_initialized", message, { hint, kind: "usage" });
}
