// Starts a run's container, and talks to the tasuku-runtime server inside it.
import { type Client, createClient } from "../../../../runtime/protocol/client.ts";
import { errorMessage, TasukuError } from "../../../../runtime/protocol/errors.ts";
import { sleep } from "../../../../runtime/protocol/retry.ts";
import { createTransport, type Fetch } from "../../../../runtime/protocol/transport.ts";
import { DEFAULT_PORT } from "../../../../runtime/protocol/version.ts";
import { checkHealth } from "../../../../runtime/providers/health-check.ts";
import type { Settings } from "../settings.ts";
import { blobKey } from "../store/blobs.ts";
import type { RunRecord } from "./journal.ts";
import { boundedFetch } from "./reply-limits.ts";

/**
 * The container stops after this long without activity, in case its object is lost. While the
 * object lives, its alarm counts as activity.
 */
export const INACTIVITY_MS = 10 * 60_000;
const READY_TIMEOUT_MS = 5 * 60_000;
const MAX_STARTS = 5;
const ORIGIN = "http://container";
const CA_FILE = "/etc/cloudflare/certs/cloudflare-containers-ca.crt";
/**
 * Cloudflare adds its CA file only after the container has started, and the server needs that file
 * at start-up.
 */
const SERVE = 'until [ -s "$TASUKU_RUNTIME_EXTRA_CA_FILE" ]; do sleep 0.05; done; exec tasuku-runtime serve';
/** This replaces the image's entrypoint, so it must begin with the same programs. */
const ENTRYPOINT = ["tini", "-s", "--", "tasuku-entrypoint", "sh", "-c", SERVE];

function portFetch(container: Container): Fetch {
  return async (url, init) => container.getTcpPort(DEFAULT_PORT).fetch(url, init);
}

export function containerClient(container: Container, token: string): Client {
  return createClient({ url: ORIGIN, token, fetch: boundedFetch(portFetch(container)) });
}

/** Resolves once the runtime answers. Starting again is safe, since no run has been submitted yet. */
export async function startContainer(
  container: Container,
  outbound: Fetcher,
  { containerToken, policy }: RunRecord,
  settings: Settings,
  signal: AbortSignal,
): Promise<void> {
  const client = containerClient(container, containerToken);
  const env = {
    TASUKU_RUNTIME_TOKEN: containerToken,
    TASUKU_RUNTIME_HOST: "0.0.0.0",
    TASUKU_RUNTIME_ISOLATION: "provider",
    TASUKU_RUNTIME_EXTRA_CA_FILE: CA_FILE,
    TASUKU_RUNTIME_MAX_BLOB_BYTES: String(settings.maxBlobBytes),
  };
  const giveUpAt = Date.now() + READY_TIMEOUT_MS;
  let cause = "it did not answer";
  const recordCause = (error: unknown): void => {
    cause = errorMessage(error);
  };
  for (let starts = 0, pause = 25; Date.now() < giveUpAt; pause = Math.min(pause * 1.5, 500)) {
    if (!container.running) {
      if (starts === MAX_STARTS) break;
      await sleep(250 * (2 ** starts++ - 1), signal);
      // Interception must be set up again for each start. If that fails, the container must not
      // start.
      await container.interceptAllOutboundHttp(outbound);
      await container.interceptOutboundHttps("*", outbound);
      container.start({ entrypoint: ENTRYPOINT, env, enableInternet: policy.hosts === "any" });
      container.monitor().catch(recordCause);
      await container.setInactivityTimeout(INACTIVITY_MS).catch(recordCause);
    }
    if (await checkHealth(client, signal).catch(() => false)) return;
    await sleep(pause, signal);
  }
  throw new TasukuError("container_unavailable", `The container did not start: ${cause}`);
}

export async function sendBlob(
  container: Container,
  token: string,
  store: R2Bucket,
  { sha256, key = blobKey(sha256) }: { sha256: string; key?: string | undefined },
  signal: AbortSignal,
): Promise<void> {
  const blob = await store.get(key);
  if (!blob) throw new TasukuError("unknown_blob", `The blob ${sha256} is gone.`);
  // The typed client takes a Blob, which would have to fit in the object's memory.
  const streamed: Fetch = (url, init) => portFetch(container)(url, { ...init, body: blob.body });
  const send = createTransport({ url: ORIGIN, token, fetch: streamed });
  const headers = { "content-type": "application/octet-stream" };
  await (await send(`/v1/blobs/${sha256}`, { method: "PUT", headers, signal })).body?.cancel();
}
