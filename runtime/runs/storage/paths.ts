// The layout of one run's folder in the workspace.
import { basename, join } from "node:path";
import type { RunSettings } from "../settings.ts";

export interface RunPaths {
  /**
   * Has a random name rather than the run's id, because two ids may differ only in case, and socket
   * paths below it must be short.
   */
  folder: string;
  record: string;
  events: string;
  stdout: string;
  stderr: string;
  artifacts: string;
  /**
   * The sandbox, which contains all the paths that follow. Only the server can rename its direct
   * children.
   */
  work: string;
  worktree: string;
  database: string;
  home: string;
  tmp: string;
  /**
   * The inspector's folder: its own git folder, its temporary files, and the artifacts while they
   * are written.
   */
  inspection: string;
  trustedGit: string;
  inspectorTmp: string;
  staging: string;
}

export function runPaths(folder: string): RunPaths {
  const work = join(folder, "work");
  const inspection = join(work, "inspection");
  return {
    folder,
    record: join(folder, "run.json"),
    events: join(folder, "events.jsonl"),
    stdout: join(folder, "stdout"),
    stderr: join(folder, "stderr"),
    artifacts: join(folder, "artifacts"),
    work,
    worktree: join(work, "worktree"),
    database: join(work, "database"),
    home: join(work, "home"),
    tmp: join(work, "tmp"),
    inspection,
    trustedGit: join(inspection, "git"),
    inspectorTmp: join(inspection, "tmp"),
    staging: join(inspection, "artifacts"),
  };
}

export interface ToolFolders {
  go: string | undefined;
  cache: string | undefined;
  codex: string | undefined;
}

/** The run's own subfolder of GO_DIR, CACHE_DIR and CODEX_DIR, for those that are set. */
export function toolFolders({ folder }: RunPaths, settings: RunSettings): ToolFolders {
  const below = (mount: string | undefined): string | undefined => mount && join(mount, `run-${basename(folder)}`);
  return { go: below(settings.goFolder), cache: below(settings.cacheFolder), codex: below(settings.codexFolder) };
}

/** The folders that the run may write to but that are not part of its result. */
export function disposableFolders(paths: RunPaths, settings: RunSettings): string[] {
  const { go, cache, codex } = toolFolders(paths, settings);
  return [paths.home, paths.tmp, go, cache, codex].filter((folder) => folder !== undefined);
}
