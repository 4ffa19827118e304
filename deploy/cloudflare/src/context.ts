import type { Settings } from "./settings.ts";

/** What every handler of the Worker gets beside its route's input. */
export interface WorkerContext {
  env: Cloudflare.Env;
  settings: Settings;
}
