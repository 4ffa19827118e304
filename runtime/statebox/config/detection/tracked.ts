import { join, resolve } from "node:path";
import { nulSeparated } from "../../../git/nul.ts";
import { git } from "../../../git/run.ts";
import type { FurtherDatabase } from "../../adapters/adapter.ts";
import { inRepository } from "../../project.ts";
import type { Detected } from "../detect.ts";

/** Those of the absolute paths that git tracks. */
export async function trackedAmong(top: string, paths: string[]): Promise<string[]> {
  const inside = paths.flatMap((path) => inRepository({ top }, path) || []);
  if (inside.length === 0) return [];
  const listed = await git(["--literal-pathspecs", "ls-files", "-z", "--", ...inside], { cwd: top });
  return nulSeparated(listed).map((path) => join(top, path));
}

/** A tracked SQLite file is usually a part of the code, whose changes must be merged like any other file's. */
export async function untrackedFurther(
  root: string,
  top: string,
  detected: Detected,
): Promise<[string, FurtherDatabase][]> {
  const further = Object.entries(detected.furtherDatabases);
  const tracked = await trackedAmong(
    top,
    further.map(([, { path }]) => resolve(root, path)),
  );
  return further.filter(([, { path }]) => !tracked.includes(resolve(root, path)));
}
