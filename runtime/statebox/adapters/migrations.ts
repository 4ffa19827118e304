// Which of a project's files are migrations. The diff, sync and promote all ask here, and the
// project's adapter decides.
import { readdirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { inRepository, type Project } from "../project.ts";
import type { Adapter, Migration } from "./adapter.ts";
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

/** The changed files among `paths` that describe the schema. For D1, Drizzle or Prisma may write the migrations. */
export function modelFilesAmong(project: Project, paths: string[]): string[] {
  const { root, top, config } = project;
  const own: Adapter = ADAPTERS[config.adapter];
  const generators = own === ADAPTERS.d1 ? [ADAPTERS.drizzle, ADAPTERS.prisma] : [own];
  const patterns = generators.flatMap((adapter) => adapter.modelFiles?.(root) ?? []);
  return paths.filter((path) => matchesAny(patterns, relative(root, join(top, path))));
}

/** Whether the SQLite file at `path`, from the project's folder, is one of the tool's own, as Rails' test database. */
export function isThrowawayDatabase({ root, config }: Project, path: string): boolean {
  return matchesAny(ADAPTERS[config.adapter].throwawayDatabases?.(root) ?? [], path);
}

const matchesAny = (patterns: string[], path: string): boolean =>
  patterns.some((pattern) => new Bun.Glob(pattern).match(path));

/** Folders that hold what was installed or compiled. Python's packages have migrations of their own. */
const INSTALLED = /^(\.|(node_modules|site-packages|__pycache__)$)/;

/** Every file below the migrations folder of `worktree`, from the top of the repository. */
export function filesInFolder(project: Project, worktree: string): string[] {
  const walk = (folder: string): string[] =>
    readdirSync(join(worktree, folder), { withFileTypes: true }).flatMap((entry) => {
      if (!entry.isDirectory()) return folder + entry.name;
      return INSTALLED.test(entry.name) ? [] : walk(`${folder}${entry.name}/`);
    });
  const prefix = migrationsPrefix(project);
  const folder = statSync(resolve(worktree, prefix), { throwIfNoEntry: false });
  return folder?.isDirectory() && prefix !== "../" ? walk(prefix) : [];
}
