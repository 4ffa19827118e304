// The flags for a run's checks, cache, files, submodules and LFS objects. Imports little: every start reads it.

import type { Command } from "commander";
import { repeatable } from "../repeatable.ts";

export interface InputFlags {
  check?: string[];
  cacheScope?: string;
  cacheKey?: string[];
  cachePath?: string[];
  cacheStep?: string[];
  file?: string[];
  submodules?: boolean;
  lfs?: boolean;
}

export function addInputFlags(command: Command): Command {
  return command
    .option("--check <name=command>", "a shell command that judges the work afterwards; repeatable", repeatable)
    .option("--cache-scope <scope>", "reuse what setup left, among the runs with this scope")
    .option("--cache-key <file>", "a file or glob whose change makes setup run again; repeatable", repeatable)
    .option("--cache-path <path>", "a folder that setup fills, in the worktree or after ~/; repeatable", repeatable)
    .option("--cache-step <index>", "a --setup that a hit replaces, from 0 (default: all); repeatable", repeatable)
    .option("--file <path[=local]>", "a file from here for the worktree, kept out of the diff; repeatable", repeatable)
    .option("--submodules", "check out the repository's submodules")
    .option("--lfs", "check out the content of its Git LFS files");
}
