// Starts the server: opens the workspace, finishes the runs that a crash interrupted, and listens.
// Stopping drains first, so that runs can finish and clients can fetch their results.
import { probeIsolation } from "../process/confinement/isolation.ts";
import { errorCode, errorMessage, TasukuError } from "../protocol/errors.ts";
import { VERSION } from "../protocol/version.ts";
import { openRegistry } from "../runs/registry.ts";
import { DISK_FULL, type Log } from "../runs/settings.ts";
import { createApp } from "./app.ts";
import { boundedLog } from "./bounded-log.ts";
import { createMetrics, type Metrics } from "./metrics.ts";
import type { Settings } from "./settings.ts";
import { reloadTokens } from "./tokens.ts";
import { limitUnsentBytes } from "./unsent-limit.ts";

export interface RunningServer {
  url: string;
  /** Reads the token file again. */
  reload(): void;
  /** Drains, and resolves once the server has stopped. `endGrace` ends the grace period early. */
  stop(endGrace: Promise<void>): Promise<void>;
}

/** The idle timeout of a connection that has not sent the token. */
const IDLE_SECONDS = 30;
/**
 * After a drain, the server stays up until no client has sent a request for QUIET_MS, but at most
 * for LINGER_MS.
 */
const QUIET_MS = 1000;
const LINGER_MS = 10_000;

export async function startServer(settings: Settings, log: Log): Promise<RunningServer> {
  const isolation = probeIsolation(settings.isolation);
  const instanceId = crypto.randomUUID();
  let loadedMetrics: Promise<Metrics> | undefined;
  const metrics = (): Promise<Metrics> => (loadedMetrics ??= createMetrics());

  // Programs read the address from the first log line, so lines logged during recovery are held
  // back.
  let heldLines: Parameters<Log>[] | undefined = [];
  const logInOrder: Log = (...line) => (heldLines ? void heldLines.push(line) : log(...line));
  const registry = await openRegistry(
    settings,
    logInOrder,
    (run) => void metrics().then(({ countRun }) => countRun(run)),
  );

  let lastRequestAt = 0;
  const onAuthorized = (): void => {
    lastRequestAt = Date.now();
  };
  const refusalLogs = { login: boundedLog(log, "warn", "login refused"), disk: boundedLog(log, "error", DISK_FULL) };
  const fetch = createApp({ settings, registry, isolation, instanceId, log, refusalLogs, metrics }, onAuthorized);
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

  limitUnsentBytes();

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
  for (const line of heldLines) log(...line);
  heldLines = undefined;
  if (unknown.length > 0) log("warn", "these variables are not settings, and are ignored", { names: unknown });

  return {
    url,
    reload() {
      const [firstToken] = settings.tokens;
      const isReloaded = reloadTokens(settings, log);
      void metrics().then(({ countReload }) => countReload(isReloaded));
      if (settings.tokens[0] === firstToken) return;
      for (const { active } of registry.entries.values()) active?.renewSecretMarks();
    },
    async stop(endGrace) {
      const hadRuns = registry.activeCount() > 0;
      log("info", "draining", {
        active: registry.activeCount(),
        queued: registry.queuedCount(),
        grace_seconds: settings.drainSeconds,
      });
      await registry.drain(Promise.race([endGrace, Bun.sleep(settings.drainSeconds * 1000)]));
      const drainedAt = Date.now();
      const isBusy = (): boolean =>
        server.pendingRequests > 0 || (hadRuns && Date.now() - Math.max(lastRequestAt, drainedAt) < QUIET_MS);
      while (isBusy() && Date.now() - drainedAt < LINGER_MS) await Bun.sleep(20);
      void server.stop(true);
      await registry.close();
      for (const { flush } of Object.values(refusalLogs)) flush();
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
