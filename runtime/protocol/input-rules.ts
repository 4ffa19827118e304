// The rules for a request's checks, cache, files, submodules and LFS objects that a schema can't express.
import { HOME_PREFIX, plainPath } from "./inputs.ts";
import { globProblem, relativePathProblem } from "./path-rules.ts";
import type { RunRequest } from "./request.ts";
import { requestedDatabases } from "./request-databases.ts";
import type { Report } from "./validate.ts";

export function checkInputs(request: RunRequest, report: Report): void {
  const names = (request.checks ?? []).map(({ name }) => name);
  for (const [index, name] of names.entries()) {
    report(`/checks/${index}/name`, names.indexOf(name) < index && "is the name of an earlier check");
  }
  checkCache(request, report);
  checkPlacedFiles(request, report);
  const { submodules, submodule_bundles, lfs, lfs_objects } = request.repository ?? {};
  report("/repository/submodule_bundles", submodule_bundles && !submodules && "goes with submodules");
  report("/repository/lfs_objects", lfs_objects && !lfs && "goes with lfs");
  report("/from/submodules", request.from?.submodules && !submodules && "needs repository.submodules");
}

function checkCache({ cache, setup = [] }: RunRequest, report: Report): void {
  if (!cache) return;
  report("/cache", setup.length === 0 && "needs setup, whose work it keeps");
  for (const [index, glob] of cache.key_files.entries()) report(`/cache/key_files/${index}`, globProblem(glob));
  for (const [index, step] of (cache.steps ?? []).entries()) {
    report(`/cache/steps/${index}`, step >= setup.length && "names no step of setup, which counts from 0");
  }
  for (const [index, path] of cache.paths.entries()) {
    const pointer = `/cache/paths/${index}`;
    const below = path === "~" || path.startsWith(HOME_PREFIX) ? plainPath(path.slice(1)) : path;
    report(pointer, placeProblem(below));
    report(pointer, path.includes("*") && "must name one file or folder, and is not a glob");
    const earlier = cache.paths.slice(0, index).findIndex((other) => overlaps(path, other));
    report(pointer, earlier !== -1 && `overlaps /cache/paths/${earlier}`);
  }
}

function checkPlacedFiles(request: RunRequest, report: Report): void {
  const { files = [] } = request;
  const databases = requestedDatabases(request);
  for (const [index, { path }] of files.entries()) {
    const pointer = `/files/${index}/path`;
    report(pointer, path.endsWith("/") ? "must name a file, not a folder" : placeProblem(path));
    const earlier = files.slice(0, index).findIndex((other) => overlaps(path, other.path));
    report(pointer, earlier !== -1 && `overlaps /files/${earlier}/path`);
    const database = databases.find((each) => each.path !== undefined && overlaps(path, each.path));
    report(pointer, database && `overlaps ${database.pointer}/path: upload a database as its blob`);
  }
}

function placeProblem(path: string): string | undefined {
  return relativePathProblem(path) ?? (plainPath(path) === "" ? "must name something inside the folder" : undefined);
}

/** Whether one path is the other, or lies in it. Case is ignored, as some file systems do. */
function overlaps(...paths: [string, string]): boolean {
  const [one = "", other = ""] = paths.map((path) => `${plainPath(path).toLowerCase()}/`);
  return one.startsWith(other) || other.startsWith(one);
}
