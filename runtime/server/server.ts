import { probeIsolation } from "../process/confinement/isolation.ts";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { VERSION } from "../protocol/version.ts";
import { openRegistry } from "../runs/registry.ts";
import type { Log } from "../runs/settings.ts";
import { createApp } from "./app.ts";
import { createMetrics, type Metrics } from "./metrics.ts";
import type { Settings } from "./settings.ts";

export interface RunningServer {
  url: string;
  /** Drains, and resolves once all has stopped. `hurry` ends the grace period early. */
  stop(hurry: Promise<void>): Promise<void>;
}

/** For a connection that has not shown the token. */
const IDLE_SECONDS = 30;
/** After a drain, clients get to fetch results until none has asked for this long, or the longer time is up. */
const QUIET_MS = 1000;
const LINGER_MS = 10_000;

export async function startServer(settings: Settings, log: Log): Promise<RunningServer> {
  const isolation = probeIsolation(settings.isolation);
  const instanceId = crypto.randomUUID();
  let loadedMetrics: Promise<Metrics> | undefined;
  const metrics = (): Promise<Metrics> => (loadedMetrics ??= createMetrics());

  // The first line of the log says where the server listens, so what recovery has to say waits for it.
  let early: Parameters<Log>[] | undefined = [];
  const logInOrder: Log = (...line) => (early ? void early.push(line) : log(...line));
  const registry = await openRegistry(
    settings,
    logInOrder,
    (run) => void metrics().then(({ countRun }) => countRun(run)),
  );

  let askedAt = 0;
  const onAuthorized = (): void => {
    askedAt = Date.now();
  };
  const fetch = createApp({ settings, registry, isolation, instanceId, log, metrics }, onAuthorized);
  let server: Bun.Server<undefined>;
  try {
    const limits = { idleTimeout: IDLE_SECONDS, maxRequestBodySize: Number.MAX_SAFE_INTEGER };
    server = Bun.serve({
      ...limits,
      hostname: settings.host,
      port: settings.port,
      development: false,
      reusePort: false,
      fetch,
    });
  } catch (error) {
    await registry.close();
    throw cannotListen(settings, error);
  }

  const url = server.url.origin;
  const { profile, maxRuns, workspace, unknown } = settings;
  log("info", "listening", {
    version: VERSION,
    profile,
    address: url,
    isolation,
    instance_id: instanceId,
    max_runs: maxRuns,
    workspace,
    pid: process.pid,
  });
  for (const line of early) log(...line);
  early = undefined;
  if (unknown.length > 0) log("warn", "these variables are not settings, and are ignored", { names: unknown });

  return {
    url,
    async stop(hurry) {
      const hadRuns = registry.activeCount() > 0;
      log("info", "draining", { active: registry.activeCount(), grace_seconds: settings.drainSeconds });
      await registry.drain(Promise.race([hurry, Bun.sleep(settings.drainSeconds * 1000)]));
      const drainedAt = Date.now();
      const isBusy = (): boolean =>
        server.pendingRequests > 0 || (hadRuns && Date.now() - Math.max(askedAt, drainedAt) < QUIET_MS);
      while (isBusy() && Date.now() - drainedAt < LINGER_MS) await Bun.sleep(20);
      void server.stop(true);
      await registry.close();
      log("info", "stopped");
    },
  };
}

function cannotListen({ host, port }: Settings, error: unknown): TasukuError {
  const reason =
    errorCode(error) === "EADDRINUSE" ? "the port is taken, or the address is not this machine's" : errorMessage(error);
  return new TasukuError("cannot_listen", `Can't listen on ${host}:${port}: ${reason}.`, {
    hint: "Set TASUKU_RUNTIME_HOST or TASUKU_RUNTIME_PORT.",
  });
}
