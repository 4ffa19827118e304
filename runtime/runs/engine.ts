import type { PlatformNetwork } from "../egress/platform.ts";
import type { LauncherPool } from "../process/launcher/types.ts";
import type { KeyedQueue } from "./keyed-queue.ts";
import type { MemoryReserve } from "./limits/memory-reserve.ts";
import type { Log, RunSettings } from "./settings.ts";
import type { BlobStore } from "./storage/blobs.ts";
import type { RunEntry } from "./storage/run-record.ts";
import type { Workspace } from "./storage/workspace.ts";

/** What every run of one server shares. */
export interface Engine {
  settings: RunSettings;
  workspace: Workspace;
  log: Log;
  blobs: BlobStore;
  launchers: LauncherPool;
  /** What the setting READ_PATHS opens, without the hidden paths inside it. */
  readPaths: string[];
  /** Undefined if the server is under no memory limit. */
  memoryReserve: MemoryReserve | undefined;
  /** Lets only one fetch at a time into each mirror. */
  mirrorQueue: KeyedQueue;
  /** The `PORT` values given to unfinished runs. */
  ports: Set<number>;
  /** A file with the system's certificate authorities plus the operator's and the platform's, if there are any. */
  caBundle: string | undefined;
  platform: PlatformNetwork;
  /** Keeps a blob, mirror or cache from eviction until the run has finished. */
  hold(entry: RunEntry, path: string): void;
  /** Evicts until `bytes` fit, or throws `disk_full`. */
  makeRoom(bytes: number): Promise<void>;
  /** The same for what only saves time: it evicts no finished run, nor what one needs. */
  makeSpareRoom(bytes: number): Promise<void>;
}
