import {
  Strict,
  OneOf,
  TasukuError2,
  errorCode,
  errorMessage,
  pointer,
  DEFAULT_TIMEOUT_SECONDS,
  DEFAULT_RETRY,
  longestWait,
  readBounded,
  invalid,
  parseJson,
  noQueue,
  proxyOnlyErrors,
  createClient2
} from "../chunk-1dam5cwc.js";
import {
  VERSION,
  intendedWord,
  isRecord,
  below,
  objectErrors,
  hostnameProblem,
  httpsUrlProblem,
  daytonaUrlProblem,
  imageProblem,
  snapshotProblem,
  reachableHosts,
  requireFreeSlot
} from "../chunk-33bpwqe4.js";
var __chunkGraphs;
var __chunkSeen;
var __chunkNonce;
var __preload = (id, seenOnly) => {
  for (var [base, graph, ids] of __chunkGraphs || [])
    for (var stack = [id], g = globalThis, d = g.document, head, j, node, k, link;j = stack.pop(); )
      if (!__chunkSeen[j] && (node = graph[j])) {
        __chunkSeen[j] = 1;
        for (k = 1;k < node.length; k++)
          stack.push(ids[node[k]]);
        if (!seenOnly && j !== id && (head = d && d.head)) {
          if (__chunkNonce === undefined)
            __chunkNonce = (k = d.querySelector("meta[property=csp-nonce]")) && (k.nonce || k.getAttribute("nonce")) || "";
          link = d.createElement("link");
          link.rel = "modulepreload";
          link.crossOrigin = "";
          if (__chunkNonce)
            link.nonce = __chunkNonce;
          link.href = new g.URL(node[0], base);
          head.appendChild(link);
        }
      }
};
var __chunks = (base, ids, nodes, entry) => {
  for (var graph = {}, i = 0;i < ids.length; i++)
    graph[ids[i]] = nodes[i];
  (__chunkGraphs ||= []).push([base, graph, ids]);
  __chunkSeen ||= {};
  __preload(ids[entry], 1);
};
__chunks(import.meta.url,["df816xmn","n0a8gndz","1dam5cwc","33bpwqe4"],[["./index.js",2,3],["../chunk-n0a8gndz.js",2,3],["../chunk-1dam5cwc.js"],["../chunk-33bpwqe4.js",2]],0);
// runtime/providers/catalog.ts
import { Type as Type2 } from "@sinclair/typebox";

// runtime/providers/profile.ts
import { Type } from "@sinclair/typebox";

// runtime/providers/secrets.ts
var REFERENCE = /\$\{secrets\.([A-Za-z_][A-Za-z0-9_]*)\}/g;
var INVALID_IN_HEADER = /[^ -~]/;
function secretReader(secrets, scope) {
  const source = secrets[scope] ?? {};
  return async (name) => {
    const value = typeof source === "function" ? await source(name) : source[name];
    if (typeof value !== "string" || value === "") {
      const where = Object.keys(secrets).length > 1 || scope === "repository" ? ` at ${scope} scope` : "";
      const hint = "Set it, or choose another profile.";
      throw new TasukuError2("secret_missing", `The secret ${name} is not set${where}.`, { hint, kind: "usage" });
    }
    if (INVALID_IN_HEADER.test(value)) {
      const message = `The secret ${name} holds a line break or another character that a header can't carry.`;
      throw new TasukuError2("secret_invalid", message, { hint: "Set it again without that.", kind: "usage" });
    }
    return value;
  };
}
function templateProblem(template) {
  if (template.trim() === "")
    return "must not be empty";
  if (INVALID_IN_HEADER.test(template))
    return "must be one line of printable ASCII";
  const malformed = /\$\{|\{\s*secrets\.|\$secrets\./i.test(template.replace(REFERENCE, "-"));
  return malformed ? `must refer to a secret as \${secrets.NAME}` : undefined;
}
async function renderHeader(template, read) {
  const problem = templateProblem(template);
  if (problem)
    throw new TasukuError2("invalid_template", `The header template ${problem}.`, { kind: "usage" });
  const values = new Map;
  for (const [, name = ""] of template.matchAll(REFERENCE))
    values.set(name, await read(name));
  return template.replace(REFERENCE, (_, name) => values.get(name) ?? "");
}

// runtime/providers/profile.ts
var Positive = Type.Integer({ minimum: 1, maximum: 2 ** 31 - 1, expected: "a positive integer, without quotes" });
var Text = Type.String({ maxLength: 2048, expected: "text" });
var InstanceClass = OneOf("standard", "basic");
var CloudflareConfig = Strict({ instance_class: InstanceClass });
var DaytonaConfig = Strict({
  api_url: Text,
  cpu: Positive,
  memory_gb: Positive,
  disk_gb: Positive,
  auto_stop_minutes: Positive,
  snapshot: Type.Optional(Text),
  image: Type.Optional(Text),
  network_allow_list: Type.Optional(Type.Array(Text, { maxItems: 256, expected: "a list of up to 256 hostnames" }))
});
var ExternalConfig = Strict({
  base_url: Text,
  auth_header_template: Text,
  timeout_minutes: Positive,
  credential_mode: Type.Optional(OneOf("INLINE", "OUTBOUND"))
});
var CONFIGS = { CLOUDFLARE_CONTAINER: CloudflareConfig, DAYTONA: DaytonaConfig, EXTERNAL_RUNTIME: ExternalConfig };
var Envelope = Strict({
  provider: OneOf("CLOUDFLARE_CONTAINER", "DAYTONA", "EXTERNAL_RUNTIME"),
  config: Type.Object({}, { expected: "a mapping of fields" })
});
var TEXT_RULES = {
  api_url: daytonaUrlProblem,
  snapshot: snapshotProblem,
  image: imageProblem,
  network_allow_list: hostnameProblem,
  base_url: httpsUrlProblem,
  auth_header_template: templateProblem
};
function profileErrors(value) {
  const errors = objectErrors(Envelope, value);
  if (!isRecord(value) || !isRecord(value.config) || errors.some(({ path }) => path === "/provider"))
    return errors;
  const provider = Object.keys(CONFIGS).find((name) => name === value.provider);
  return provider ? [...errors, ...below("/config", configErrors(provider, value.config))] : errors;
}
function configErrors(provider, config) {
  const errors = objectErrors(CONFIGS[provider], config);
  const key = provider === "DAYTONA" && errors.find(({ path }) => path === "/api_key");
  if (key)
    key.message = "is not a known field: the key is the secret DAYTONA_API_KEY, and is never in a profile";
  for (const [field, rule] of Object.entries(TEXT_RULES)) {
    if (errors.some(({ path }) => path === `/${field}`))
      continue;
    const value = config[field];
    for (const [index, text] of [value].flat().entries()) {
      const message = typeof text === "string" && rule(text);
      if (message)
        errors.push({ path: Array.isArray(value) ? `/${field}/${index}` : `/${field}`, message });
    }
  }
  return errors;
}
function decodeProfile(value) {
  const errors = profileErrors(value);
  if (errors.length > 0)
    throw invalid("The sandbox profile", errors, "invalid_profile");
  return value;
}

// runtime/providers/catalog.ts
var MAX_PROFILES = 256;
var PROFILE_NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$/;
var Envelope2 = Strict({
  version: Type2.Literal(1, { expected: "1" }),
  default: Type2.Optional(Type2.Union([Type2.String(), Type2.Null()], { expected: "the name of a profile" })),
  profiles: Type2.Object({}, { maxProperties: MAX_PROFILES, expected: `a mapping of up to ${MAX_PROFILES} profiles` })
});
function catalogErrors(value) {
  if (isRecord(value) && Number.isInteger(value.version) && Number(value.version) > 1) {
    const message = `is newer than this release (${VERSION}) reads, which is 1: upgrade tasuku-runtime`;
    return [{ path: "/version", message }];
  }
  const errors = objectErrors(Envelope2, value);
  if (!isRecord(value) || !isRecord(value.profiles) || errors.some(({ path }) => path === "/profiles"))
    return errors;
  for (const [name, profile] of Object.entries(value.profiles)) {
    const path = `/profiles${pointer(name)}`;
    if (PROFILE_NAME.test(name))
      errors.push(...below(path, profileErrors(profile)));
    else
      errors.push({ path, message: "must be named with up to 64 letters, digits, dots, dashes and underscores" });
  }
  if (typeof value.default === "string" && !Object.hasOwn(value.profiles, value.default)) {
    errors.push({ path: "/default", message: "names no entry of profiles" });
  }
  return errors;
}
function decodeCatalog(value) {
  const errors = catalogErrors(value);
  if (errors.length > 0)
    throw invalid("The list of sandbox profiles", errors, "invalid_profile");
  return value;
}
// runtime/providers/adapt-request.ts
function adaptRequest(request, acquired, connection) {
  const { credentialMode, maxTimeoutSeconds } = connection;
  if (request.credential_mode && request.credential_mode !== credentialMode) {
    const message = `The run asks for credential_mode ${request.credential_mode}, and this profile has only ${credentialMode}.`;
    throw new TasukuError2("credential_mode_unsupported", message, {
      hint: "Choose another profile, or set credential_mode in an external host's.",
      kind: "usage"
    });
  }
  const egress = request.egress ?? acquired.egress;
  const adapted = { ...request, ...egress && { egress }, credential_mode: credentialMode };
  const reach = request.from?.run ? { ...adapted, repository: request.repository ?? acquired.repository } : adapted;
  if (JSON.stringify(reachableHosts(reach)) !== JSON.stringify(reachableHosts(acquired))) {
    throw new TasukuError2("egress_mismatch", "The run reaches other hosts than its sandbox was acquired for.", {
      hint: "Acquire with the run's own egress, repository and agent.",
      kind: "usage"
    });
  }
  if (maxTimeoutSeconds !== undefined) {
    adapted.timeout_seconds = Math.min(request.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS, maxTimeoutSeconds);
  }
  return adapted;
}

// runtime/providers/cloudflare.ts
var INSTANCE_CLASS_HEADER = "tasuku-instance-class";
var LOCAL_WORKER = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\]):\d+\/?$/;
async function connectCloudflare(config, context) {
  const url = await context.readSetting("TASUKU_CONTROLLER_URL");
  const problem = LOCAL_WORKER.test(url) ? undefined : httpsUrlProblem(url);
  if (problem)
    throw new TasukuError2("invalid_url", `TASUKU_CONTROLLER_URL ${problem}.`, { kind: "usage" });
  const client = context.connect(url, {
    authorization: `Bearer ${await context.readSecret("TASUKU_CONTROLLER_TOKEN")}`,
    [INSTANCE_CLASS_HEADER]: config.instance_class
  });
  await requireFreeSlot(client, url, context);
  return { client, credentialMode: "OUTBOUND", shared: true };
}

// runtime/providers/external.ts
async function connectExternal(config, context) {
  const authorization = await renderHeader(config.auth_header_template, context.readSecret);
  context.hide(authorization.trim().replace(/^\S+ +/, ""));
  const client = context.connect(config.base_url, { authorization });
  const { credential_modes = [] } = await requireFreeSlot(client, config.base_url, context);
  const { credential_mode: credentialMode = "INLINE" } = config;
  if (credentialMode === "OUTBOUND" && !credential_modes.includes("OUTBOUND")) {
    const message = `The profile asks for credential_mode OUTBOUND, but ${new URL(config.base_url).origin} can't keep secrets out of a run.`;
    const hint = "Update that server, and run it with isolation enforce.";
    throw new TasukuError2("credential_mode_unsupported", message, { hint, kind: "refused" });
  }
  return { client, credentialMode, maxTimeoutSeconds: config.timeout_minutes * 60, shared: true };
}

// runtime/protocol/spellings.ts
var MASK = "***";
var inJson = (text) => JSON.stringify(text).slice(1, -1);
var hex = (character) => character.charCodeAt(0).toString(16).padStart(4, "0");
var inOtherJson = (text) => [
  inJson(text).replaceAll("/", "\\/"),
  inJson(text).replace(/[<>&]/g, (character) => `\\u${hex(character)}`),
  inJson(text).replace(/[<>&=']/g, (character) => `\\u${hex(character)}`),
  inJson(text).replace(/\\"|[<>&+'`]/g, (found) => `\\u${hex(found.slice(-1)).toUpperCase()}`)
];
function spellingsOf(secrets) {
  const spellings = secrets.flatMap((secret) => [secret, secret.trim()]).filter((secret) => secret !== "").flatMap((secret) => [
    secret,
    inJson(secret),
    ...inOtherJson(secret),
    inJson(inJson(secret)),
    encodeURIComponent(secret.toWellFormed())
  ]);
  return [...new Set(spellings)];
}

// runtime/providers/redact.ts
var MAX_ERROR_BYTES = 64 * 1024;
var MIN_HIDDEN_LENGTH = 4;
function createRedactor() {
  let hidden = [];
  return {
    hide(value) {
      const spellings = spellingsOf([value]).filter(({ length }) => length >= MIN_HIDDEN_LENGTH);
      hidden = [...new Set([...hidden, ...spellings])].sort((left, right) => right.length - left.length);
    },
    redact: (text) => hidden.reduce((result, value) => result.replaceAll(value, MASK), text)
  };
}
function redactingFetch(transport, { redact }) {
  return async (url, init) => {
    const response = await transport(url, { ...init, redirect: "manual" }).catch((error) => {
      if (error instanceof TasukuError2)
        throw error;
      const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
      throw Object.assign(new Error(redact(errorMessage(cause))), { code: errorCode(cause) });
    });
    if (response.status < 400 || response.status > 599)
      return response;
    const body = parseJson(await readBounded(response, MAX_ERROR_BYTES).catch(() => {
      return;
    }));
    const text = JSON.stringify(body, (_, value) => typeof value === "string" ? redact(value) : value);
    const wait = longestWait(response.headers);
    const headers = wait === undefined ? {} : { "retry-after": String(wait) };
    return new Response(text, { status: response.status, headers });
  };
}

// runtime/providers/submissions.ts
var SUBMISSION_TIMEOUT_MS = 60000;
function trackSubmissions(transport) {
  const ids = new Set;
  const pending = [];
  const closed = new AbortController;
  return {
    async fetch(url, init) {
      if (init.method !== "POST" || !url.endsWith("/v1/runs") || init.signal?.aborted)
        return transport(url, init);
      let refused = false;
      try {
        const response = await transport(url, { ...init, signal: AbortSignal.timeout(SUBMISSION_TIMEOUT_MS) });
        refused = response.status >= 300 && response.status < 500;
        return response;
      } finally {
        if (!refused)
          ids.add(JSON.parse(String(init.body)).id);
      }
    },
    async createRun(client, request, { signal } = {}) {
      const either = signal ? AbortSignal.any([signal, closed.signal]) : closed.signal;
      either.throwIfAborted();
      const id = request.id ?? crypto.randomUUID();
      const wasOurs = ids.has(id);
      const submission = client.createRun({ ...request, id }, { signal: either });
      pending.push(submission.catch((error) => errorCode(error) === "id_conflict" && !wasOurs && ids.delete(id)));
      return submission;
    },
    async close() {
      closed.abort(new TasukuError2("lease_released", "The sandbox has been released."));
      await Promise.all(pending);
      return [...ids];
    }
  };
}

// runtime/providers/lease.ts
var ACQUIRE_TIMEOUT_MS = 10 * 60000;
var RELEASE_STEP_TIMEOUT_MS = 2 * 60000;
async function acquire(profile, options) {
  decodeProfile(profile);
  options.signal?.throwIfAborted();
  const steps = [];
  const release = releaser(steps);
  const limit = options.acquireTimeoutMs ?? ACQUIRE_TIMEOUT_MS;
  const deadline = new AbortController;
  const expired = new TasukuError2("acquire_timeout", `The sandbox was not ready within ${limit / 1000} seconds.`);
  const timer = setTimeout(() => deadline.abort(expired), limit);
  const signal = options.signal ? AbortSignal.any([options.signal, deadline.signal]) : deadline.signal;
  const { context, submissions } = createContext(options, signal, steps);
  try {
    const connection = await connect(profile, context);
    signal.throwIfAborted();
    return { provider: profile.provider, ...leaseOf(connection, context, submissions), release };
  } catch (error) {
    const cause = signal.aborted ? signal.reason : error;
    clearTimeout(timer);
    await release().catch((failure) => options.onReleaseError?.(failure));
    throw cause;
  } finally {
    clearTimeout(timer);
  }
}
async function connect({ provider, config }, context) {
  if (provider === "EXTERNAL_RUNTIME")
    return connectExternal(config, context);
  if (provider === "CLOUDFLARE_CONTAINER")
    return connectCloudflare(config, context);
  if (context.run.queue_seconds)
    throw noQueue("Daytona makes a sandbox for each attempt, and has no queue for them");
  const unenforceable = proxyOnlyErrors(context.run, "a Daytona sandbox");
  if (unenforceable.length > 0)
    throw invalid("The request", unenforceable, "egress_not_enforceable");
  return (await (__preload("n0a8gndz"), import("../chunk-n0a8gndz.js"))).connectDaytona(config, context);
}
function createContext(options, signal, steps) {
  const redactor = createRedactor();
  const read = secretReader(options.secrets, options.scope ?? "organization");
  const retry = { ...DEFAULT_RETRY, ...options.retry };
  const transport = redactingFetch(options.fetch ?? defaultFetch, redactor);
  const submissions = trackSubmissions(transport);
  const context = {
    ...redactor,
    run: options.run,
    image: options.image,
    retry,
    signal,
    fetch: transport,
    readSetting: read,
    async readSecret(name) {
      const value = await read(name);
      redactor.hide(value);
      return value;
    },
    connect: (url, headers) => createClient2({ url, headers, retry, fetch: submissions.fetch }),
    onRelease: (step) => void steps.push(step),
    progress: (message) => options.onProgress?.(message)
  };
  return { context, submissions };
}
var defaultFetch = (url, init) => fetch(url, { ...init, ...url.startsWith("http:") && { proxy: false } });
function leaseOf(connection, context, submissions) {
  const { client, credentialMode, maxTimeoutSeconds, shared } = connection;
  const adapt = (request) => adaptRequest(request, context.run, connection);
  context.onRelease(async (signal) => {
    const ids = await submissions.close();
    if (shared)
      await Promise.all(ids.map((id) => client.deleteRun(id, { signal })));
  });
  const createRun = async (request, options) => {
    for (const value of [...Object.values(request.secrets ?? {}), request.repository?.token ?? ""])
      context.hide(value);
    return submissions.createRun(client, adapt(request), options);
  };
  return { client: { ...client, createRun }, credentialMode, maxTimeoutSeconds, egress: context.run.egress, adapt };
}
function releaser(steps) {
  let running;
  const run = async () => {
    const failures = [];
    for (const step of steps.splice(0).reverse()) {
      try {
        await step(AbortSignal.timeout(RELEASE_STEP_TIMEOUT_MS));
      } catch (error) {
        steps.unshift(step);
        failures.push(errorMessage(error));
      }
    }
    if (failures.length > 0)
      throw new TasukuError2("release_failed", `The sandbox was not released. ${failures[0]}`);
  };
  return () => {
    running ??= run().finally(() => {
      running = undefined;
    });
    return running;
  };
}
// runtime/providers/select.ts
function ownValue(table, key) {
  return table && key !== undefined && Object.hasOwn(table, key) ? table[key] : undefined;
}
function selectProfile(catalog, choice = {}) {
  const { kind, repository, repositoryProfiles } = choice;
  const candidates = [
    ["name", choice.name, ""],
    ["kind", ownValue(repository?.kinds, kind), `, which the repository chose for the kind ${JSON.stringify(kind)}`],
    ["repository", repository?.default, ", which the repository chose as its default"],
    ["instance", catalog.default, ", which is the default"]
  ];
  const known = Object.keys({ ...catalog.profiles, ...repositoryProfiles });
  const listing = known.length > 0 ? `The profiles are: ${known.join(", ")}.` : "No profile is defined.";
  for (const [chosenBy, name, origin] of candidates) {
    if (name === undefined || name === null)
      continue;
    const ofRepository = chosenBy === "instance" ? undefined : ownValue(repositoryProfiles, name);
    const profile = ofRepository ?? ownValue(catalog.profiles, name);
    if (profile)
      return { name, profile, scope: ofRepository ? "repository" : "organization", chosenBy };
    const meant = intendedWord(name, known);
    throw new TasukuError2("unknown_profile", `There is no sandbox profile ${JSON.stringify(name)}${origin}.`, {
      hint: meant ? `Did you mean ${meant}?` : listing,
      kind: "usage"
    });
  }
  throw new TasukuError2("no_profile", "No sandbox profile was named, and there is no default.", {
    hint: listing,
    kind: "usage"
  });
}
// runtime/providers/with-sandbox.ts
var MAX_TIMER_MS = 2 ** 31 - 1;
async function withSandbox(profile, options, use) {
  const { timeoutMs, onReleaseError } = options;
  const lease = await acquire(profile, options);
  const ended = new AbortController;
  const signal = options.signal ? AbortSignal.any([options.signal, ended.signal]) : ended.signal;
  const expire = () => ended.abort(new TasukuError2("lease_timeout", `The sandbox was held for longer than ${timeoutMs} ms.`));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, Math.min(timeoutMs, MAX_TIMER_MS));
  const [outcome] = await Promise.allSettled([
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason), { once: true });
      Promise.resolve(use(lease, signal)).then(resolve, reject);
    })
  ]);
  if (timer !== undefined)
    clearTimeout(timer);
  ended.abort(new TasukuError2("lease_released", "The sandbox has been released."));
  await lease.release().catch((error) => {
    if (onReleaseError)
      onReleaseError(error);
    else if (outcome.status === "fulfilled")
      throw error;
  });
  if (outcome.status === "rejected")
    throw outcome.reason;
  return outcome.value;
}
export {
  TasukuError2 as TasukuError,
  acquire,
  decodeCatalog,
  decodeProfile,
  renderHeader,
  secretReader,
  selectProfile,
  withSandbox
};
