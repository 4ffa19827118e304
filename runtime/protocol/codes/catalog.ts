// Every code that an error, a refusal, a warning or a status problem can have. To add one, list it
// in its area's file and run `bun run build:errors`, which writes docs/errors.md.
//
// Import this module with `import type` only, so that no command but doctor loads the texts.

import { AGENTS } from "./agents.ts";
import { CLIENT } from "./client.ts";
import { COMMON } from "./common.ts";
import { CONFIG } from "./config.ts";
import { DATABASE } from "./database.ts";
import { GIT } from "./git.ts";
import { INPUTS } from "./inputs.ts";
import { INTEGRATE } from "./integrate.ts";
import { PROMOTE_CHECKS } from "./promote-checks.ts";
import { PROMOTE_LANDING } from "./promote-landing.ts";
import { PROMOTE_ROWS } from "./promote-rows.ts";
import { PROVIDERS } from "./providers.ts";
import { RUNS } from "./runs.ts";
import { SANDBOXES } from "./sandboxes.ts";
import { SERVER } from "./server.ts";
import { TIMELINE } from "./timeline.ts";

/** In the order of the page. */
export const AREAS = [
  COMMON,
  SERVER,
  CLIENT,
  RUNS,
  INPUTS,
  AGENTS,
  PROVIDERS,
  GIT,
  DATABASE,
  CONFIG,
  SANDBOXES,
  TIMELINE,
  INTEGRATE,
  PROMOTE_CHECKS,
  PROMOTE_ROWS,
  PROMOTE_LANDING,
] as const;

type CodesOf<T> = T extends { codes: infer Codes } ? keyof Codes : never;

/**
 * Closed for what we raise. A newer server may send other codes, so nothing checks a received one
 * against this list, and the published types declare it as `string` (scripts/build-prebuilt.ts).
 */
export type Code = CodesOf<(typeof AREAS)[number]>;
