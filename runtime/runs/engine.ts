import type { LauncherPool } from "../process/launcher/types.ts";
import type { InTurn } from "./keyed-queue.ts";
import type { Log, RunSettings } from "./settings.ts";
import type { BlobStore } from "./storage/blobs.ts";
import type { Workspace } from "./storage/workspace.ts";

/** What every run of one server shares. */
export interface Engine {
  settings: RunSettings;
  workspace: Workspace;
  log: Log;
  blobs: BlobStore;
  launchers: LauncherPool;
  /** One fetch at a time for each mirror. */
  mirrorTurns: InTurn;
  /** The ports promised to unfinished runs. */
  ports: Set<number>;
  /** The system's authorities and the operator's extra one, if there is an extra one. */
  caBundle: string | undefined;
  /** Evicts until `bytes` fit, or throws `disk_full`. */
  makeRoom(bytes: number): Promise<void>;
}
