// A run as the server holds it in memory (`RunEntry`), and the part that is saved in run.json
// (`RunRecord`).
import { readFileSync } from "node:fs";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import type { Fetched } from "../../git/mirror.ts";
import type { Diff } from "../../protocol/diff.ts";
import type { TasukuError } from "../../protocol/errors.ts";
import type { Origin } from "../../protocol/follow-up.ts";
import { requireFormatVersion } from "../../protocol/format-version.ts";
import { Run } from "../../protocol/run.ts";
import { decode } from "../../protocol/validate.ts";
import type { SecretMarks } from "../../secrets/marks.ts";
import type { EventLog } from "../events/event-log.ts";
import type { RunPaths } from "./paths.ts";
import { WORKSPACE_VERSION } from "./workspace.ts";

export interface PlannedDatabase {
  /** Of the baseline. */
  sha256: string;
  /** Its place in the worktree, or null for the fork of a blob. */
  path: string | null;
  file?: string | undefined;
}

/**
 * Everything needed to write a run's artifacts, even for a later server after a crash. It contains
 * no secret. It also has no absolute path that the server uses, so a workspace can be moved.
 */
export interface RunPlan {
  /** The mirror's folder name. */
  mirror: string | null;
  submodule_mirrors?: string[] | undefined;
  /** Whether the repository had submodules when the run began, fetched or not. */
  has_submodules?: boolean | undefined;
  has_lfs?: boolean | undefined;
  database: PlannedDatabase | null;
  /** Absent if the run has no database besides the main one. */
  databases?: Record<string, PlannedDatabase> | undefined;
  /** The worktree paths of the request's `files`, which are never part of the work. */
  placed?: string[] | undefined;
  /** The worktree paths of the request's `cache`, which count as ignored by git. */
  cached?: string[] | undefined;
  samples: number;
  outputs: string[];
  /** For metadata.json. Secrets are masked here and in `env`. */
  command: string[] | null;
  env: Record<string, string>;
  secret_marks: SecretMarks | null;
}

/** What a follow-up turn needs of a run, besides its artifacts. */
export interface StoredOrigin extends Origin {
  /** What the repository's refs were when they were fetched. */
  revisions?: Omit<Fetched, "tags"> | undefined;
  /** The submodules' mirrors and the LFS objects that their hosts gave this run or an earlier turn. */
  granted?: string[] | undefined;
  /** The blobs and the mirror, relative to the workspace. Retention keeps them as long as the run. */
  needs?: string[] | undefined;
}

export interface RunRecord {
  run: Run;
  /** Tells a retry apart from a different request with the same id. */
  request_digest: string;
  /** Set from when the sandbox is ready until the run has finished. */
  plan: RunPlan | null;
  origin?: StoredOrigin | undefined;
}

/** run.json. The first release lists withheld artifacts only in `withheld`, and needs it to read the file. */
interface StoredRecord extends RunRecord {
  version: unknown;
  withheld: string[];
}

export interface ActiveRun {
  /** Only the first call's cause is reported. */
  stop(cause: TasukuError): void;
  finished: Promise<void>;
  view(): Run;
  /** Undefined once the run has begun to finish. The caller then waits for the frozen diff. */
  liveDiff(): Promise<Diff | undefined>;
  readFile(path: string, signal: AbortSignal): Promise<Buffer<ArrayBuffer>>;
  /**
   * Recomputes the stored secret marks with the current token, so that recovery can still use them
   * after the old one is revoked.
   */
  renewSecretMarks(): void;
}

export interface RunEntry extends RunRecord {
  paths: RunPaths;
  events: EventLog;
  active?: ActiveRun | undefined;
  removed?: boolean;
  /**
   * The run has finished, but the disk was too full to save its record. The registry keeps
   * retrying.
   */
  unsaved?: boolean;
}

export function viewRun(entry: RunEntry): Run {
  return entry.active?.view() ?? entry.run;
}

export function saveRecord({ paths, run, request_digest, plan, origin }: RunRecord & { paths: RunPaths }): void {
  const withheld = run.withheld_artifacts ?? [];
  const record: StoredRecord = { version: WORKSPACE_VERSION, run, request_digest, withheld, plan, origin };
  writeFileAtomic(paths.record, JSON.stringify(record), { mode: 0o600 });
}

export function trySaveRecord(record: Parameters<typeof saveRecord>[0]): boolean {
  try {
    saveRecord(record);
    return true;
  } catch {
    return false;
  }
}

export function loadRecord(paths: RunPaths): RunRecord {
  const { version, withheld, ...record }: StoredRecord = JSON.parse(readFileSync(paths.record, "utf8"));
  requireFormatVersion(version, WORKSPACE_VERSION, paths.record);
  decode(Run, record.run, paths.record);
  if (withheld.length > 0) record.run.withheld_artifacts = withheld;
  return record;
}
