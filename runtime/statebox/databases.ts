// The project's real databases, each under its name, and where a set of copies of them goes.
import { basename, dirname, join, resolve } from "node:path";
import { MAIN_DATABASE } from "../protocol/databases.ts";
import type { DatabaseConfig } from "./config/config.ts";
import type { Project } from "./project.ts";

export const MAIN = MAIN_DATABASE;

export interface RealDatabase {
  name: string;
  /** Absolute. */
  path: string;
}

/** With the variables in which the app finds it, and their format. */
export type ConfiguredDatabase = RealDatabase & DatabaseConfig;

/** A file for each of the project's databases, by name: the real ones, a sandbox's forks, or other copies. */
export type DatabaseFiles = Record<string, string>;

/** The main one is the first. */
export function realDatabases({ root, config, database }: Project): ConfiguredDatabase[] {
  const others = Object.entries(config.databases).map(([name, keys]) => ({
    ...keys,
    name,
    path: resolve(root, keys.path),
  }));
  return [{ ...config.database, name: MAIN, path: database }, ...others];
}

export function realDatabase(project: Project, name: string): ConfiguredDatabase {
  return realDatabases(project).find((database) => database.name === name) as ConfiguredDatabase;
}

export function realFiles(project: Project): DatabaseFiles {
  return Object.fromEntries(realDatabases(project).map(({ name, path }) => [name, path]));
}

/** Throws for a database that `files` lacks, which would otherwise be left leading to the real file. */
export function fileOf(files: DatabaseFiles, name: string): string {
  if (!Object.hasOwn(files, name)) throw new Error(`No file was given for the database ${name}.`);
  return files[name] as string;
}

/**
 * Paths for a copy of every database below `folder`. Each keeps its file's name, and databases that
 * share a folder share one here too, since an app may find one beside the other. Creates nothing.
 */
export function copiesIn(project: Project, folder: string): DatabaseFiles {
  const all = realDatabases(project);
  const entries = all.map(({ name, path }) => {
    const first = all.find((other) => dirname(other.path) === dirname(path))?.name ?? name;
    return [name, join(folder, first === MAIN ? "data" : join("databases", first), basename(path))];
  });
  return Object.fromEntries(entries);
}

/** "database", or "database queue", for a message. */
export const databaseLabel = (name: string): string => (name === MAIN ? "database" : `database ${name}`);
