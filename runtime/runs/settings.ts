import type { IsolationMode } from "../protocol/health.ts";
import type { Limits } from "../protocol/limits.ts";

/** The part of the server's settings that governs runs. docs/server.md explains each. */
export interface RunSettings {
  /** Replaced when the token file is read again. The first keys the marks of secrets. */
  tokens: [string, ...string[]];
  tokenFile: string | undefined;
  workspace: string;
  isolation: IsolationMode;
  maxRuns: number;
  maxQueued: number;
  retentionMinutes: number;
  extraCaFile: string | undefined;
  egressPrivate: string[];
  passEnv: string[];
  goFolder: string | undefined;
  cacheFolder: string | undefined;
  cacheSeed: string | undefined;
  codexFolder: string | undefined;
  maxBlobBytes: number;
  maxTimeoutSeconds: number;
  finalizeSeconds: number;
  maxFileBytes: number;
  maxArtifactBytes: number;
  maxOutputsBytes: number;
  maxOutputsFiles: number;
  defaultLimits: OptionalLimits;
  maxLimits: OptionalLimits;
  /** Real paths that every run may read, or write. */
  readPaths: string[];
  writePaths: string[];
}

type OptionalLimits = Record<keyof Limits, number | undefined>;

/** What no run may reach, except for its own part of it. */
export function hiddenPaths({ workspace, tokenFile, goFolder, cacheFolder, codexFolder }: RunSettings): string[] {
  return [workspace, tokenFile, goFolder, cacheFolder, codexFolder].filter((path) => path !== undefined);
}

/** The log's message for a full disk, whatever met it. Operators alert on this text. */
export const DISK_FULL = "the disk is full";

/** Writes one line of the server's log. No field ever holds a secret. */
export type Log = (level: "info" | "warn" | "error", message: string, fields?: Record<string, unknown>) => void;
