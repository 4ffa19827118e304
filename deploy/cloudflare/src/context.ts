import type { Settings } from "./settings.ts";

/** A request that has passed the token check. */
export interface Call {
  request: Request;
  url: URL;
  env: Cloudflare.Env;
  settings: Settings;
  /** The digest or the run's id, where the path has one. */
  name: string;
}
