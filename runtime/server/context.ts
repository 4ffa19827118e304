import type { Isolation } from "../protocol/health.ts";
import type { Registry } from "../runs/registry.ts";
import type { Log } from "../runs/settings.ts";
import type { BoundedLog } from "./bounded-log.ts";
import type { Metrics } from "./metrics.ts";
import type { Settings } from "./settings.ts";

/** What every handler of the server gets beside its route's input. */
export interface ServerContext {
  settings: Settings;
  registry: Registry;
  isolation: Isolation;
  instanceId: string;
  log: Log;
  refusalLogs: Record<"login" | "disk", BoundedLog>;
  /** Loaded on first use, because the Prometheus client would slow down start-up. */
  metrics(): Promise<Metrics>;
}
