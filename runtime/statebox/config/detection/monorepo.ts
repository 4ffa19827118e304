// Finds the package that has the database, when `init` is run at the top of a monorepo.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CONFIG_FILE } from "../config.ts";
import { detectAdapter, detectProject } from "../detect.ts";
import { listProjectFiles } from "./project-files.ts";

/** The folders that could be the project, when `init` is run in `folder`. Only the likeliest kind is returned. */
export function findProjectFolders(folder: string, top: string): string[] {
  const { packages } = listProjectFiles(folder);
  if (packages.length === 0 || detectAdapter(folder) !== "raw-sqlite") return [folder];
  const [own, ...inner] = [folder, ...packages].map((root) => {
    const adapter = detectAdapter(root);
    const { databases, migrationsDir, apply } = detectProject(root, top, adapter);
    return {
      root,
      isSetUp: root !== folder && existsSync(join(root, CONFIG_FILE)),
      hasTool: adapter !== "raw-sqlite" || apply !== null,
      hasMigrations: existsSync(join(root, migrationsDir)),
      hasDatabase: databases.length > 0,
      holdsDatabase: databases.some((path) => path.startsWith(`${root}/`)),
    };
  });
  if (own?.hasDatabase && own.hasMigrations) return [folder];
  const byLikelihood = [
    inner.filter(({ isSetUp }) => isSetUp),
    inner.filter(({ hasDatabase, hasTool, hasMigrations }) => hasDatabase && (hasTool || hasMigrations)),
    own?.hasDatabase ? [own] : [],
    inner.filter(({ holdsDatabase }) => holdsDatabase),
    inner.filter(({ hasTool }) => hasTool),
  ];
  return byLikelihood.find((group) => group.length > 0)?.map(({ root }) => root) ?? [folder];
}
