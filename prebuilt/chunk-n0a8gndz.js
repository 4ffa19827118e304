import {
  Nullable,
  TasukuError2,
  errorCode,
  errorMessage,
  sleep,
  withRetries,
  longestWait,
  TOKEN_HEADER,
  readBounded,
  connectionError,
  parseJson,
  checkReply,
  normalizeHost,
  hostMatches
} from "./chunk-1dam5cwc.js";
import {
  DEFAULT_PORT,
  isRecord,
  DAYTONA_HOST,
  hostnameProblem,
  httpsUrlProblem,
  isImageReference,
  imageProblem,
  reachableHosts,
  checkHealth
} from "./chunk-33bpwqe4.js";

// runtime/providers/daytona/sandbox.ts
import { Type as Type3 } from "@sinclair/typebox";

// runtime/providers/daytona/api.ts
import { Configuration, SandboxApi, SnapshotsApi } from "@daytona/api-client";
import { ProcessApi, Configuration as ToolboxConfiguration } from "@daytona/toolbox-api-client";
var SDK_VERSION = "0.227.3";
var QUOTA_EXCEEDED = /\bTotal \w+ limit exceeded/i;
var REQUEST_TIMEOUT_MS = 60000;
var MAX_REPLY_BYTES = 4 * 1024 * 1024;
function createDaytonaApi(access) {
  const adapter = (call) => withRetries(() => send(call, access), access.retry, call.signal);
  const baseOptions = { adapter, transformResponse: [] };
  const { origin, pathname } = new URL(access.apiUrl);
  const configuration = new Configuration({ basePath: origin + (pathname.replace(/\/+$/, "") || "/api"), baseOptions });
  return {
    sandboxes: new SandboxApi(configuration),
    snapshots: new SnapshotsApi(configuration),
    toolbox(proxyUrl, sandboxId) {
      const basePath = `${proxyUrl.replace(/\/+$/, "")}/${encodeURIComponent(sandboxId)}`;
      return new ProcessApi(new ToolboxConfiguration({ basePath, baseOptions }));
    }
  };
}
async function send({ url, method, data, signal }, { key, fetch }) {
  const target = URL.canParse(url) ? new URL(url) : undefined;
  const plain = target?.protocol === "https:" && !target.port && !target.username && !target.password;
  if (!plain || !hostMatches(target.hostname, [DAYTONA_HOST, `*.${DAYTONA_HOST}`])) {
    const message = `Daytona named an address outside https://${DAYTONA_HOST} and its subdomains, where the key is never sent.`;
    throw new TasukuError2("untrusted_host", message);
  }
  const creates = method === "post" && target.pathname.endsWith("/sandbox");
  const timeout = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const connectionFailed = (error) => {
    signal?.throwIfAborted();
    throw connectionError(error, target.origin);
  };
  const response = await fetch(target.href, {
    method: method.toUpperCase(),
    headers: {
      authorization: `Bearer ${key}`,
      accept: "application/json",
      "content-type": "application/json",
      "x-daytona-sdk-version": SDK_VERSION
    },
    body: data || null,
    redirect: "manual",
    signal: signal && !creates ? AbortSignal.any([signal, timeout]) : timeout
  }).catch(connectionFailed);
  const body = parseJson(await readBounded(response, MAX_REPLY_BYTES).catch(connectionFailed));
  if (!response.ok)
    throw replyError(response, body);
  return { status: response.status, headers: {}, data: body };
}
function replyError({ status, headers }, body) {
  if (status < 400) {
    return new TasukuError2("redirected", "Daytona answered with a redirect, which the key never follows.", { status });
  }
  const reason = isRecord(body) && body.message && [body.message].flat().join("; ").slice(0, 1000);
  const detail = reason ? `: ${reason}` : ".";
  const message = `Daytona answered with HTTP ${status}${detail}`;
  if (status === 401)
    return new TasukuError2("unauthorized", message, { hint: "Check the secret DAYTONA_API_KEY." });
  if (QUOTA_EXCEEDED.test(message)) {
    const hint = "Try again when other sandboxes have ended, or ask for fewer resources in the profile.";
    return new TasukuError2("at_capacity", message, { status, hint });
  }
  const retryAfterSeconds = longestWait(headers);
  return new TasukuError2(status === 429 ? "at_capacity" : "provider_error", message, { status, retryAfterSeconds });
}
function hasStatus(error, status) {
  return error instanceof TasukuError2 && error.status === status;
}

// runtime/providers/daytona/network.ts
function notEnforceable(message, hint) {
  return new TasukuError2("egress_not_enforceable", message, { hint, kind: "refused" });
}
function networkRules(run, profileHosts = []) {
  const runHosts = reachableHosts(run);
  if (runHosts === "any")
    return {};
  const hosts = [...new Set([...runHosts, ...profileHosts.map(normalizeHost)])];
  const invalidHost = hosts.find(hostnameProblem);
  if (invalidHost !== undefined) {
    throw notEnforceable(`Daytona's domain list can't hold ${JSON.stringify(invalidHost)}.`, "Give that host by its name.");
  }
  return hosts.length === 0 ? { networkBlockAll: true } : { domainAllowList: hosts.join(",") };
}
function explainRefusal(error, { domainAllowList }) {
  const refused = (hasStatus(error, 400) || hasStatus(error, 403)) && error.code === "provider_error";
  if (!domainAllowList || !refused || !/network|domain|allow.?list/i.test(error.message))
    return error;
  return notEnforceable(`Daytona refused to limit the sandbox to ${domainAllowList}, so none was started. ${error.message}`, "An organization of tier 1 or 2 may not set a domain list, and a list may be limited to 10 hosts.");
}
function requireRulesApplied(asked, reported) {
  if (reported.networkBlockAll !== false)
    return;
  if (asked.networkBlockAll || asked.domainAllowList && !reported.domainAllowList) {
    throw notEnforceable("Daytona made the sandbox without the network limit that it was asked for, so it is not used.", "Check that the organization may set network limits.");
  }
}

// runtime/providers/daytona/snapshot.ts
import { Type } from "@sinclair/typebox";
var Snapshot = Type.Object({
  id: Type.String(),
  state: Type.String(),
  cpu: Type.Number(),
  mem: Type.Number(),
  disk: Type.Number(),
  imageName: Type.Optional(Nullable(Type.String())),
  errorReason: Type.Optional(Nullable(Type.String()))
});
var REGISTER_HINT = "Register it with deploy/daytona/register-snapshot.ts.";
async function findSnapshot(api, name, signal) {
  try {
    return checkReply(Snapshot, (await api.snapshots.getSnapshot(name, undefined, { signal })).data);
  } catch (error) {
    if (hasStatus(error, 404))
      return;
    throw error;
  }
}
function requireResources(name, snapshot, config) {
  const fixed = { cpu: snapshot.cpu, memory_gb: snapshot.mem, disk_gb: snapshot.disk };
  const differences = ["cpu", "memory_gb", "disk_gb"].filter((field) => fixed[field] !== config[field]).map((field) => `${field} is ${fixed[field]} in the snapshot and ${config[field]} in the profile`);
  if (differences.length === 0)
    return;
  throw new TasukuError2("snapshot_mismatch", `The snapshot ${name} fixes its resources: ${differences.join("; ")}.`, {
    hint: "Change the profile, or register a snapshot of another name with these resources.",
    kind: "usage"
  });
}
function requirePinned(image) {
  const problem = imageProblem(image);
  if (problem)
    throw new TasukuError2("invalid_image", `The image ${problem}.`, { kind: "usage" });
  return image;
}
async function sandboxSource(api, config, { image, signal }) {
  const name = config.snapshot;
  if (name === undefined || isImageReference(name)) {
    const reference = name ?? config.image ?? image;
    if (reference === undefined) {
      throw new TasukuError2("image_missing", "The profile names no snapshot, and this controller has no image.", {
        hint: "Push the image to a registry, and put its pinned reference in the profile's snapshot field.",
        kind: "usage"
      });
    }
    const buildInfo = { dockerfileContent: `FROM ${requirePinned(reference)}
` };
    return { buildInfo, cpu: config.cpu, memory: config.memory_gb, disk: config.disk_gb };
  }
  const snapshot = await findSnapshot(api, name, signal);
  if (snapshot?.state !== "active") {
    const message = snapshot ? `The snapshot ${name} is not active.` : `Daytona has no snapshot named ${name}.`;
    throw new TasukuError2("snapshot_unavailable", message, { hint: REGISTER_HINT, kind: "usage" });
  }
  requireResources(name, snapshot, config);
  return { snapshot: name };
}

// runtime/providers/daytona/start-runtime.ts
import { Type as Type2 } from "@sinclair/typebox";
var SESSION = "tasuku-runtime";
var Address = Type2.Object({ url: Type2.String() });
var Preview = Type2.Object({ url: Type2.String(), token: Type2.String() });
var Started = Type2.Object({ cmdId: Type2.String() });
var FINAL_ERRORS = ["unauthorized", "redirected", "untrusted_certificate"];
async function startRuntime(api, sandbox, token, context) {
  const { signal } = context;
  context.progress("Starting tasuku-runtime in the sandbox");
  const proxyUrl = sandbox.toolboxProxyUrl || checkReply(Address, (await api.sandboxes.getToolboxProxyUrl(sandbox.id, undefined, { signal })).data).url;
  const toolbox = api.toolbox(proxyUrl, sandbox.id);
  await toolbox.createSession({ sessionId: SESSION }, { signal }).catch((error) => {
    if (!hasStatus(error, 409))
      throw error;
  });
  const command = { command: "tasuku-runtime serve", runAsync: true };
  const { cmdId } = checkReply(Started, (await toolbox.sessionExecuteCommand(SESSION, command, { signal })).data);
  const connect = await previewConnector(api, sandbox.id, context);
  const client = connect({ [TOKEN_HEADER]: `Bearer ${token}` });
  for (let pause = 50;; pause = Math.min(pause * 2, 1000)) {
    const exitCode = (await toolbox.getSessionCommand(SESSION, cmdId, { signal })).data?.exitCode;
    if (await answers(client, signal)) {
      if (await isAuthorized(client, signal))
        return client;
      const olderClient = connect({ authorization: `bearer ${token}` });
      await olderClient.listRuns({ limit: 1, signal });
      return olderClient;
    }
    if (typeof exitCode === "number") {
      const logs = (await toolbox.getSessionCommandLogs(SESSION, cmdId, undefined, { signal })).data;
      const output = context.redact(String(logs?.stderr || logs?.output || "")).trim();
      const message = `tasuku-runtime serve exited with status ${exitCode} in the sandbox: ${output.slice(-2000)}`;
      throw new TasukuError2("sandbox_failed", message, { hint: "Check that the snapshot is a tasuku-runtime image." });
    }
    await sleep(pause, signal);
  }
}
async function previewConnector(api, id, context) {
  const { signal } = context;
  const reply = await api.sandboxes.getPortPreviewUrl(id, DEFAULT_PORT, undefined, { signal });
  const preview = checkReply(Preview, reply.data);
  context.hide(preview.token);
  const problem = httpsUrlProblem(preview.url);
  if (problem)
    throw new TasukuError2("untrusted_host", `Daytona's preview address is not used: it ${problem}.`);
  return (tokenHeader) => context.connect(preview.url, {
    ...tokenHeader,
    "x-daytona-preview-token": preview.token,
    "x-daytona-skip-preview-warning": "true"
  });
}
function isAuthorized(client, signal) {
  return client.listRuns({ limit: 1, signal }).then(() => true, (error) => {
    if (errorCode(error) !== "unauthorized")
      throw error;
    return false;
  });
}
function answers(client, signal) {
  return checkHealth(client, signal).then(({ status }) => status === "ok", (error) => {
    if (signal.aborted || FINAL_ERRORS.includes(errorCode(error) ?? ""))
      throw error;
    return false;
  });
}

// runtime/providers/daytona/sandbox.ts
var Sandbox = Type3.Object({
  id: Type3.String({ pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$" }),
  state: Type3.String(),
  toolboxProxyUrl: Type3.Optional(Nullable(Type3.String())),
  errorReason: Type3.Optional(Nullable(Type3.String())),
  networkBlockAll: Type3.Optional(Nullable(Type3.Boolean())),
  domainAllowList: Type3.Optional(Nullable(Type3.String()))
});
var DEAD_STATES = ["error", "build_failed", "destroying", "destroyed", "stopping", "stopped", "archived"];
async function connectDaytona(config, context) {
  const network = networkRules(context.run, config.network_allow_list);
  const key = await context.readSecret("DAYTONA_API_KEY");
  const api = createDaytonaApi({ apiUrl: config.api_url, key, fetch: context.fetch, retry: context.retry });
  const token = (crypto.randomUUID() + crypto.randomUUID()).replaceAll("-", "");
  context.hide(token);
  const settings = {
    ...await sandboxSource(api, config, context),
    ...network,
    env: { TASUKU_RUNTIME_TOKEN: token, TASUKU_RUNTIME_ISOLATION: "provider" },
    labels: { "created-by": "tasuku-runtime" },
    public: false,
    autoStopInterval: config.auto_stop_minutes,
    autoDeleteInterval: 0
  };
  const created = await createSandbox(api, settings, context).catch((error) => {
    throw explainRefusal(error, network);
  });
  const sandbox = await waitUntilStarted(api, created, context);
  requireRulesApplied(network, sandbox);
  keepActive(api, sandbox.id, config.auto_stop_minutes, context);
  return { client: await startRuntime(api, sandbox, token, context), credentialMode: "INLINE", shared: false };
}
async function createSandbox(api, settings, context) {
  const name = `tasuku-${crypto.randomUUID()}`;
  const { signal } = context;
  let handle = name;
  let denied = false;
  context.onRelease((limit) => deleteSandbox(api, handle, limit).catch((error) => {
    if (!denied)
      throw error;
  }));
  context.progress(`Creating the Daytona sandbox ${name}`);
  const reply = await api.sandboxes.createSandbox({ ...settings, name }, undefined, { signal }).catch((error) => {
    denied = hasStatus(error, 401) || hasStatus(error, 403);
    if (!hasStatus(error, 409))
      throw error;
    return api.sandboxes.getSandbox(name, undefined, undefined, { signal });
  });
  const sandbox = checkReply(Sandbox, reply.data);
  handle = sandbox.id;
  return sandbox;
}
async function waitUntilStarted(api, created, context) {
  const { signal } = context;
  let sandbox = created;
  for (let pause = 50;sandbox.state !== "started"; pause = Math.min(pause * 2, 1000)) {
    if (DEAD_STATES.includes(sandbox.state)) {
      const reason = context.redact(sandbox.errorReason ?? "no reason given").slice(0, 1000);
      throw new TasukuError2("sandbox_failed", `The Daytona sandbox did not start (${sandbox.state}): ${reason}`);
    }
    await sleep(pause, signal);
    sandbox = checkReply(Sandbox, (await api.sandboxes.getSandbox(created.id, undefined, undefined, { signal })).data);
  }
  return sandbox;
}
function keepActive(api, id, autoStopMinutes, context) {
  const released = new AbortController;
  const { signal } = released;
  const report = () => {
    api.sandboxes.updateLastActivity(id, undefined, undefined, { signal }).catch(() => {});
  };
  const timer = setInterval(report, Math.min(autoStopMinutes * 15000, 60000));
  context.onRelease(() => {
    clearInterval(timer);
    released.abort();
  });
}
async function deleteSandbox(api, handle, signal) {
  for (let pause = 200;; pause = Math.min(pause * 2, 5000)) {
    try {
      await api.sandboxes.deleteSandbox(handle, undefined, { signal });
      return;
    } catch (error) {
      const busy = hasStatus(error, 409) || hasStatus(error, 400);
      if (hasStatus(error, 404) || busy && await isBeingDeleted(api, handle, signal))
        return;
      if (!busy || signal.aborted) {
        const message = `Daytona deletes ${handle} itself once it has been idle for auto_stop_minutes. ${errorMessage(error)}`;
        throw new TasukuError2("release_failed", message);
      }
      await sleep(pause);
    }
  }
}
function isBeingDeleted(api, handle, signal) {
  return api.sandboxes.getSandbox(handle, undefined, undefined, { signal }).then(({ data }) => data?.state === "destroying" || data?.state === "destroyed", (error) => hasStatus(error, 404));
}
export {
  connectDaytona
};
