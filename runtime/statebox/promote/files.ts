// Where a promote and an undo keep their copies of the real databases while they are under way.

import { join } from "node:path";
import type { DatabaseFiles } from "../databases.ts";
import { MAIN } from "../databases.ts";
import type { Project } from "../project.ts";
import { promoteFolder } from "../sandboxes/remove.ts";

export function databaseFolder(project: Project, id: string, name: string): string {
  return name === MAIN ? promoteFolder(project, id) : join(promoteFolder(project, id), "databases", name);
}

/** The copies that a rehearsal makes. They go when the promote is finished, or the sandbox is discarded. */
export function rehearsalFiles(
  project: Project,
  id: string,
  name: string,
): Record<"source" | "migrated" | "merged", string> {
  const folder = databaseFolder(project, id, name);
  return {
    source: join(folder, "source.sqlite"),
    migrated: join(folder, "rehearsed.sqlite"),
    /** With the sandbox's rows too. */
    merged: join(folder, "merged.sqlite"),
  };
}

/**
 * Only one promote or undo is unfinished at a time, and these folders are its own. They hold the only exact copies of
 * the real databases until those are in the store, so a discard leaves them alone.
 */
export const landingFolder = ({ home }: Project, of: "promote" | "undo" | "restore" | "unpacked"): string =>
  join(home, "landing", of);

export function landingFiles(
  project: Project,
  of: "promote" | "undo",
  name: string,
): Record<"before" | "partial" | "after", string> {
  const folder = join(landingFolder(project, of), name);
  // `partial` is renamed to `after` once it is whole and on the disk.
  return {
    before: join(folder, "before.sqlite"),
    partial: join(folder, "partial.sqlite"),
    after: join(folder, "after.sqlite"),
  };
}

/** One file for each of `databases`, by name. */
export function filesOf<T extends { name: string }>(databases: T[], fileFor: (database: T) => string): DatabaseFiles {
  return Object.fromEntries(databases.map((database) => [database.name, fileFor(database)]));
}
