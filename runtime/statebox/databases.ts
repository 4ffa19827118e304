// The project's real databases, each under its name.
import type { Project } from "./project.ts";

export const MAIN = "main";

export interface RealDatabase {
  name: string;
  /** Absolute. */
  path: string;
}

/** The main one is the first. */
export function realDatabases(project: Project): RealDatabase[] {
  return [{ name: MAIN, path: project.database }];
}

export function realDatabase(project: Project, name: string): RealDatabase {
  return realDatabases(project).find((database) => database.name === name) as RealDatabase;
}
