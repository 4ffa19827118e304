// Builds a run's environment variables. A run inherits almost nothing from the server.
import { join } from "node:path";
import { databaseLocation } from "../../changes/database-location.ts";
import { certificateVariables } from "../../egress/certificates.ts";
import { ownPidLimit } from "../../process/pid-limit.ts";
import { MAIN_DATABASE } from "../../protocol/databases.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { requestedDatabases } from "../../protocol/request-databases.ts";
import { fillTemplate } from "../../protocol/templates.ts";
import type { Engine } from "../engine.ts";
import { parallelismVariables } from "../limits/parallelism.ts";
import { toolFolders } from "../storage/paths.ts";
import type { RunEntry } from "../storage/run-record.ts";

const ALWAYS_INHERITED = /^(PATH|LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;

export function inheritedVariables(passEnv: readonly string[]): Record<string, string> {
  const env: Record<string, string> = { PATH: "/usr/local/bin:/usr/bin:/bin" };
  for (const [name, value] of Object.entries(process.env)) {
    if (value !== undefined && (ALWAYS_INHERITED.test(name) || passEnv.includes(name))) env[name] = value;
  }
  return env;
}

interface RunResources {
  port: number;
  /** A short path to the run's temporary folder. */
  tmp: string;
  /** The path of each database's fork, by name. */
  forks: Map<string, string>;
}

/** The whole environment except the network's variables and the secrets, which differ by phase. */
export function runEnvironment(
  engine: Engine,
  { run, paths }: RunEntry,
  request: RunRequest,
  { port, tmp, forks }: RunResources,
): Record<string, string> {
  const { settings } = engine;
  const { go, cache, codex } = toolFolders(paths, settings);
  const values = {
    PORT: request.env?.PORT ?? String(port),
    SANDBOX_ID: run.id,
    DB_PATH: forks.get(MAIN_DATABASE) ?? "",
  };
  const filled = Object.entries(request.variables ?? {}).map(([name, text]) => [name, fillTemplate(text, values)]);
  return {
    ...parallelismVariables(ownPidLimit()?.max, settings.maxRuns),
    ...inheritedVariables(settings.passEnv),
    ...engine.platform.variables,
    ...certificateVariables(engine.caBundle),
    HOME: paths.home,
    TMPDIR: tmp,
    // Without these, pnpm, tmux and zsh use /tmp, which a confined run can't write to.
    XDG_RUNTIME_DIR: tmp,
    TMUX_TMPDIR: tmp,
    TMPPREFIX: join(tmp, "zsh"),
    PORT: String(port),
    ...(go ? { GOPATH: go } : {}),
    ...(cache ? cacheVariables(cache) : {}),
    ...(codex ? { CODEX_HOME: codex } : {}),
    ...request.env,
    ...Object.fromEntries(filled),
    ...sandboxVariables(run.id, request, forks),
  };
}

/**
 * These override the request's `env`, so that a copied `DATABASE_URL` can't point away from the
 * fork.
 */
export function sandboxVariables(id: string, request: RunRequest, forks: Map<string, string>): Record<string, string> {
  const locations = requestedDatabases(request).flatMap(({ name, format = "path", variables }) =>
    variables.map((variable) => [variable, databaseLocation(forks.get(name) ?? "", format)]),
  );
  const main = forks.get(MAIN_DATABASE);
  return { ...Object.fromEntries(locations), SANDBOX_ID: id, ...(main ? { SANDBOX_DB_PATH: main } : {}) };
}

function cacheVariables(cache: string): Record<string, string> {
  return { XDG_CACHE_HOME: cache, npm_config_cache: join(cache, "npm"), BUN_INSTALL_CACHE_DIR: join(cache, "bun") };
}
