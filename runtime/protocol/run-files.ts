// What the server, the Worker and the client share about reading a run's files and artifacts.
import { TasukuError } from "./errors.ts";
import { relativePathProblem } from "./path-rules.ts";
import { invalid } from "./validate.ts";

export const MAX_READ_BYTES = 8 * 1024 * 1024;
const MAX_PATH_CHARACTERS = 4096;

export function requireFilePath(path: string): void {
  const isPlain = path.length <= MAX_PATH_CHARACTERS && path.isWellFormed() && !/(^|\/)$/.test(path);
  const message = relativePathProblem(path) ?? (isPlain ? undefined : "must name a file");
  if (message) throw invalid("The file's path", [{ path: "/path", message }]);
}

export function requireArtifactName(name: string): void {
  const message = relativePathProblem(name);
  if (message) throw invalid("The artifact's name", [{ path: "/name", message }]);
}

export function notRunning(hasStarted: boolean): TasukuError {
  if (!hasStarted) return new TasukuError("run_not_running", "The run has no files yet, as it has not started.");
  return new TasukuError("run_not_running", "The run's command has ended, so its files can no longer be read.", {
    hint: "Its artifacts hold what it changed, and the files that `outputs` named.",
  });
}
