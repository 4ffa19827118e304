// Which of a project's files are migrations. The diff, sync and promote all ask here, and the
// project's adapter decides.
import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { inRepository, type Project } from "../project.ts";
import type { Migration } from "./adapter.ts";
import { ADAPTERS } from "./adapters.ts";

/** The command in effect. Null where statebox runs the SQL files itself. */
export function migrationCommand({ config }: Project): string | null {
  return config.migrations.apply ?? ADAPTERS[config.adapter].command;
}

/** Whether that command takes the schema from the app's code, and runs no migration file. */
export function ignoresFiles(project: Project): boolean {
  const command = migrationCommand(project);
  return command !== null && Object.values(ADAPTERS).some((adapter) => adapter.ignoresFiles?.(command));
}

/** The migrations folder from the top of the repository, with a final slash unless it is the top. */
export function migrationsPrefix(project: Project): string {
  const folder = inRepository(project, resolve(project.root, project.config.migrations.dir));
  return folder === "" ? "" : `${folder ?? ".."}/`;
}

/** The migrations among `paths`, which start from the top of the repository. */
export function migrationsAmong(project: Project, paths: string[]): Migration[] {
  const prefix = migrationsPrefix(project);
  const neighbours = [...new Set(paths)].flatMap((path) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
  const context = { neighbours, command: migrationCommand(project) };
  return neighbours.flatMap((pathInFolder) => {
    const name = ADAPTERS[project.config.adapter].migrationName(pathInFolder, context);
    return name === undefined ? [] : [{ path: prefix + pathInFolder, pathInFolder, name }];
  });
}

/** Every file below the migrations folder of `worktree`, from the top of the repository. */
export function filesInFolder(project: Project, worktree: string): string[] {
  const walk = (folder: string): string[] =>
    readdirSync(join(worktree, folder), { withFileTypes: true }).flatMap((entry) => {
      if (!entry.isDirectory()) return folder + entry.name;
      return /^(\.|node_modules$)/.test(entry.name) ? [] : walk(`${folder}${entry.name}/`);
    });
  const prefix = migrationsPrefix(project);
  const folder = statSync(resolve(worktree, prefix), { throwIfNoEntry: false });
  return folder?.isDirectory() && prefix !== "../" ? walk(prefix) : [];
}
