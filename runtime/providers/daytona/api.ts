// Daytona's generated API clients, on our own transport. Only the transport has the key, and it
// sends it to Daytona's hosts alone. We avoid Daytona's SDK, which wraps the same clients, because
// it reads settings from dotenv files, obeys HTTP_PROXY and sends the key to any toolbox address
// that a reply names.
import { Configuration, SandboxApi, SnapshotsApi } from "@daytona/api-client";
import { ProcessApi, Configuration as ToolboxConfiguration } from "@daytona/toolbox-api-client";
import { TasukuError } from "../../protocol/errors.ts";
import { hostMatches } from "../../protocol/hosts.ts";
import { readBounded } from "../../protocol/http.ts";
import { longestWait, type RetryPolicy, withRetries } from "../../protocol/retry.ts";
import { connectionError, type Fetch, parseJson } from "../../protocol/transport.ts";
import { DAYTONA_HOST } from "../address-rules.ts";
import { isRecord } from "../fields.ts";

export interface DaytonaAccess {
  apiUrl: string;
  key: string;
  fetch: Fetch;
  retry: RetryPolicy;
}

export interface DaytonaApi {
  sandboxes: SandboxApi;
  snapshots: SnapshotsApi;
  toolbox(proxyUrl: string, sandboxId: string): ProcessApi;
}

/** What the clients hand to an axios adapter. */
interface Call {
  url: string;
  method: string;
  data?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** That of the API clients. Without it Daytona takes us for an old SDK, and sends logs as plain text. */
const SDK_VERSION = "0.227.3";
/** Daytona has no code for a full quota, and answers 400, as it does to a bad request. */
const QUOTA_EXCEEDED = /\bTotal \w+ limit exceeded/i;
const REQUEST_TIMEOUT_MS = 60_000;
const MAX_REPLY_BYTES = 4 * 1024 * 1024;

export function createDaytonaApi(access: DaytonaAccess): DaytonaApi {
  const adapter = (call: Call): Promise<unknown> => withRetries(() => send(call, access), access.retry, call.signal);
  const baseOptions = { adapter, transformResponse: [] };
  const { origin, pathname } = new URL(access.apiUrl);
  const configuration = new Configuration({ basePath: origin + (pathname.replace(/\/+$/, "") || "/api"), baseOptions });
  return {
    sandboxes: new SandboxApi(configuration),
    snapshots: new SnapshotsApi(configuration),
    toolbox(proxyUrl, sandboxId) {
      const basePath = `${proxyUrl.replace(/\/+$/, "")}/${encodeURIComponent(sandboxId)}`;
      return new ProcessApi(new ToolboxConfiguration({ basePath, baseOptions }));
    },
  };
}

async function send({ url, method, data, signal }: Call, { key, fetch }: DaytonaAccess): Promise<unknown> {
  const target = URL.canParse(url) ? new URL(url) : undefined;
  const plain = target?.protocol === "https:" && !target.port && !target.username && !target.password;
  if (!plain || !hostMatches(target.hostname, [DAYTONA_HOST, `*.${DAYTONA_HOST}`])) {
    const message = `Daytona named an address outside https://${DAYTONA_HOST} and its subdomains, where the key is never sent.`;
    throw new TasukuError("untrusted_host", message);
  }
  // The request that creates a sandbox is never aborted. Otherwise the sandbox could appear after
  // release had looked for it.
  const creates = method === "post" && target.pathname.endsWith("/sandbox");
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const connectionFailed = (error: unknown): never => {
    signal?.throwIfAborted();
    throw connectionError(error, target.origin);
  };
  const response = await fetch(target.href, {
    method: method.toUpperCase(),
    headers: {
      authorization: `Bearer ${key}`,
      accept: "application/json",
      "content-type": "application/json",
      "x-daytona-sdk-version": SDK_VERSION,
    },
    body: data || null,
    redirect: "manual",
    signal: signal && !creates ? AbortSignal.any([signal, timeout]) : timeout,
  }).catch(connectionFailed);
  const body = parseJson(await readBounded(response, MAX_REPLY_BYTES).catch(connectionFailed));
  if (!response.ok) throw replyError(response, body);
  return { status: response.status, headers: {}, data: body };
}

function replyError({ status, headers }: Response, body: unknown): TasukuError {
  if (status < 400) {
    return new TasukuError("redirected", "Daytona answered with a redirect, which the key never follows.", { status });
  }
  const reason = isRecord(body) && body.message && [body.message].flat().join("; ").slice(0, 1000);
  const detail = reason ? `: ${reason}` : ".";
  const message = `Daytona answered with HTTP ${status}${detail}`;
  if (status === 401) return new TasukuError("unauthorized", message, { hint: "Check the secret DAYTONA_API_KEY." });
  if (QUOTA_EXCEEDED.test(message)) {
    const hint = "Try again when other sandboxes have ended, or ask for fewer resources in the profile.";
    return new TasukuError("at_capacity", message, { status, hint });
  }
  const retryAfterSeconds = longestWait(headers);
  return new TasukuError(status === 429 ? "at_capacity" : "provider_error", message, { status, retryAfterSeconds });
}

export function hasStatus(error: unknown, status: number): error is TasukuError {
  return error instanceof TasukuError && error.status === status;
}
