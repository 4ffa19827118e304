// The DAYTONA provider: creates a sandbox, waits until it has started, keeps it active while the
// lease lasts, and deletes it on release.
import type { CreateSandbox } from "@daytona/api-client";
import { Type } from "@sinclair/typebox";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import { sleep } from "../../protocol/retry.ts";
import { Nullable } from "../../protocol/schema.ts";
import { checkReply } from "../../protocol/transport.ts";
import type { DaytonaConfig } from "../profile.ts";
import type { Connection, ProviderContext } from "../provider.ts";
import { createDaytonaApi, type DaytonaApi, hasStatus } from "./api.ts";
import { explainRefusal, networkRules, requireRulesApplied } from "./network.ts";
import { sandboxSource } from "./snapshot.ts";
import { startRuntime } from "./start-runtime.ts";

const Sandbox = Type.Object({
  id: Type.String({ pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$" }),
  state: Type.String(),
  toolboxProxyUrl: Type.Optional(Nullable(Type.String())),
  errorReason: Type.Optional(Nullable(Type.String())),
  networkBlockAll: Type.Optional(Nullable(Type.Boolean())),
  domainAllowList: Type.Optional(Nullable(Type.String())),
});
type Sandbox = typeof Sandbox.static;

const DEAD_STATES = ["error", "build_failed", "destroying", "destroyed", "stopping", "stopped", "archived"];

export async function connectDaytona(config: DaytonaConfig, context: ProviderContext): Promise<Connection> {
  const network = networkRules(context.run, config.network_allow_list);
  const key = await context.readSecret("DAYTONA_API_KEY");
  const api = createDaytonaApi({ apiUrl: config.api_url, key, fetch: context.fetch, retry: context.retry });
  const token = (crypto.randomUUID() + crypto.randomUUID()).replaceAll("-", "");
  context.hide(token);

  const settings: CreateSandbox = {
    ...(await sandboxSource(api, config, context)),
    ...network,
    // The token goes in the environment, because Daytona saves a command's text to disk.
    env: { TASUKU_RUNTIME_TOKEN: token, TASUKU_RUNTIME_ISOLATION: "provider" },
    labels: { "created-by": "tasuku-runtime" },
    public: false,
    autoStopInterval: config.auto_stop_minutes,
    autoDeleteInterval: 0,
  };
  const created = await createSandbox(api, settings, context).catch((error: unknown) => {
    throw explainRefusal(error, network);
  });
  const sandbox = await waitUntilStarted(api, created, context);
  requireRulesApplied(network, sandbox);
  keepActive(api, sandbox.id, config.auto_stop_minutes, context);
  return { client: await startRuntime(api, sandbox, token, context), credentialMode: "INLINE", shared: false };
}

/**
 * We choose the name, so that a retry and release can find the sandbox even if Daytona's reply was
 * lost.
 */
async function createSandbox(api: DaytonaApi, settings: CreateSandbox, context: ProviderContext): Promise<Sandbox> {
  const name = `tasuku-${crypto.randomUUID()}`;
  const { signal } = context;
  let handle = name;
  let denied = false;
  context.onRelease((limit) =>
    deleteSandbox(api, handle, limit).catch((error: unknown) => {
      if (!denied) throw error;
    }),
  );
  context.progress(`Creating the Daytona sandbox ${name}`);
  const reply = await api.sandboxes.createSandbox({ ...settings, name }, undefined, { signal }).catch((error) => {
    // A key that may not create probably may not delete either, so that failure is then ignored.
    // Release still tries, because a 403 can also mean that an earlier attempt's sandbox fills the
    // quota.
    denied = hasStatus(error, 401) || hasStatus(error, 403);
    if (!hasStatus(error, 409)) throw error;
    return api.sandboxes.getSandbox(name, undefined, undefined, { signal });
  });
  const sandbox = checkReply(Sandbox, reply.data);
  handle = sandbox.id;
  return sandbox;
}

async function waitUntilStarted(api: DaytonaApi, created: Sandbox, context: ProviderContext): Promise<Sandbox> {
  const { signal } = context;
  let sandbox = created;
  for (let pause = 50; sandbox.state !== "started"; pause = Math.min(pause * 2, 1000)) {
    if (DEAD_STATES.includes(sandbox.state)) {
      const reason = context.redact(sandbox.errorReason ?? "no reason given").slice(0, 1000);
      throw new TasukuError("sandbox_failed", `The Daytona sandbox did not start (${sandbox.state}): ${reason}`);
    }
    await sleep(pause, signal);
    sandbox = checkReply(Sandbox, (await api.sandboxes.getSandbox(created.id, undefined, undefined, { signal })).data);
  }
  return sandbox;
}

/**
 * Reports activity regularly, because Daytona doesn't count a background process as activity. If
 * this process dies, the reports end, and Daytona stops and deletes the sandbox.
 */
function keepActive(api: DaytonaApi, id: string, autoStopMinutes: number, context: ProviderContext): void {
  const released = new AbortController();
  const { signal } = released;
  const report = (): void => {
    // A failed report is harmless: the next one comes well before the sandbox would stop.
    api.sandboxes.updateLastActivity(id, undefined, undefined, { signal }).catch(() => {});
  };
  const timer = setInterval(report, Math.min(autoStopMinutes * 15_000, 60_000));
  context.onRelease(() => {
    clearInterval(timer);
    released.abort();
  });
}

async function deleteSandbox(api: DaytonaApi, handle: string, signal: AbortSignal): Promise<void> {
  for (let pause = 200; ; pause = Math.min(pause * 2, 5000)) {
    try {
      await api.sandboxes.deleteSandbox(handle, undefined, { signal });
      return;
    } catch (error) {
      // A sandbox can't be deleted while its state is changing. Wait and retry, unless it is
      // already being deleted.
      const busy = hasStatus(error, 409) || hasStatus(error, 400);
      if (hasStatus(error, 404) || (busy && (await isBeingDeleted(api, handle, signal)))) return;
      if (!busy || signal.aborted) {
        const message = `Daytona deletes ${handle} itself once it has been idle for auto_stop_minutes. ${errorMessage(error)}`;
        throw new TasukuError("release_failed", message);
      }
      await sleep(pause);
    }
  }
}

function isBeingDeleted(api: DaytonaApi, handle: string, signal: AbortSignal): Promise<boolean> {
  return api.sandboxes.getSandbox(handle, undefined, undefined, { signal }).then(
    ({ data }) => data?.state === "destroying" || data?.state === "destroyed",
    (error: unknown) => hasStatus(error, 404),
  );
}
