import {
  TasukuError2,
  modelHosts,
  pointer,
  withRetries,
  fieldErrors,
  noQueue,
  isHostPattern,
  normalizeHost
} from "./chunk-1dam5cwc.js";
// package.json
var package_default = {
  version: "0.1.0"
};

// runtime/protocol/version.ts
var VERSION = package_default.version;
var DEFAULT_PORT = 8787;

// runtime/protocol/nearest.ts
import { closest, distance } from "fastest-levenshtein";
var MAX_LENGTH = 64;
var plain = (text) => text.toLowerCase().replace(/[-_\s]/g, "");
function intendedWord(word, known) {
  if (known.length === 0 || word.length > MAX_LENGTH)
    return;
  const spellings = known.map(plain);
  const best = closest(plain(word), spellings);
  const alike = distance(plain(word), best) <= 2 || word.length >= 4 && best.startsWith(plain(word));
  return alike ? known[spellings.indexOf(best)] : undefined;
}

// runtime/providers/fields.ts
function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
function below(prefix, errors) {
  return errors.map(({ path, message }) => ({ path: prefix + path, message }));
}
function objectErrors(schema, value) {
  if (!isRecord(value))
    return [{ path: "", message: "must be a mapping of fields" }];
  const known = Object.keys(schema.properties);
  const unknown = new Set(Object.keys(value).filter((key) => !known.includes(key)).map((key) => pointer(key)));
  return fieldErrors(schema, value).map(({ path, message }) => {
    const meant = unknown.has(path) && intendedWord(path.slice(1), known);
    return { path, message: meant ? `${message} (did you mean ${meant}?)` : message };
  });
}

// runtime/providers/address-rules.ts
var DAYTONA_HOST = "app.daytona.io";
function isAddress(host) {
  return host.startsWith("[") || /(^|\.)(\d+|0x[0-9a-f]*)$/.test(normalizeHost(host));
}
function hostnameProblem(host) {
  if (isHostPattern(host) && !isAddress(host) && host.length <= 253)
    return;
  return "must be a hostname or *.suffix: no address, CIDR range, scheme or port";
}
function httpsUrlProblem(text) {
  if (!/^https:\/\/[^/]/i.test(text) || /[\s\p{C}\\]/u.test(text) || !URL.canParse(text))
    return "must be an https URL";
  if (/^https:\/\/[^/?#]*@/i.test(text))
    return "must not hold a user name or password";
  if (/[?#]/.test(text))
    return "must not have a query or a fragment";
  const { hostname } = new URL(text);
  if (isAddress(hostname))
    return "must name its host, not give an IP address";
  return isHostPattern(hostname) && !hostname.includes("*") ? undefined : "must have a valid hostname";
}
function daytonaUrlProblem(text) {
  const foreign = !URL.canParse(text) || new URL(text).origin !== `https://${DAYTONA_HOST}`;
  return foreign ? `must have the origin https://${DAYTONA_HOST}` : httpsUrlProblem(text);
}
function isImageReference(snapshot) {
  return /[/@]/.test(snapshot);
}
var IMAGE = /^(?:[a-z0-9.-]+(?::\d+)?\/)?[a-z0-9][a-z0-9._/-]*(?::(\w[\w.-]{0,127}))?(@sha256:[0-9a-f]{64})?$/;
function imageProblem(reference) {
  const match = reference.length <= 512 ? IMAGE.exec(reference) : null;
  if (!match)
    return "must be an image reference, such as registry.example.com/tasuku-runtime:0.1.0";
  const [, tag = "latest", digest] = match;
  const isUnpinned = !digest && ["latest", "lts", "stable"].includes(tag);
  return isUnpinned ? "must be pinned by a digest, or by a tag other than latest, lts and stable" : undefined;
}
function snapshotProblem(snapshot) {
  if (isImageReference(snapshot))
    return imageProblem(snapshot);
  return /^[A-Za-z0-9][\w.:-]{0,254}$/.test(snapshot) ? undefined : "must be an image reference or a snapshot's name";
}

// runtime/providers/reachable-hosts.ts
function reachableHosts({ egress, repository, agent }) {
  if (egress?.tier === "open")
    return "any";
  const hosts = egress?.tier === "allowlist" ? [...egress.allow ?? []] : [];
  if (repository?.url !== undefined && URL.canParse(repository.url))
    hosts.push(new URL(repository.url).hostname);
  hosts.push(...modelHosts(agent));
  return [...new Set(hosts.map(normalizeHost))].sort();
}

// runtime/providers/health-check.ts
var HEALTH_TIMEOUT_MS = 15000;
async function checkHealth(client, signal) {
  const timeout = AbortSignal.timeout(HEALTH_TIMEOUT_MS);
  return client.health({ signal: AbortSignal.any([signal, timeout]) }).catch((error) => {
    if (signal.aborted || !timeout.aborted)
      throw error;
    throw new TasukuError2("unreachable", "The host did not answer its health check.");
  });
}
async function requireFreeSlot(client, url, { run, retry, signal }) {
  const health = await withRetries(() => checkHealth(client, signal), retry, signal);
  const { status, runs, queue } = health;
  if (run.queue_seconds && !queue?.max)
    throw noQueue(`${new URL(url).origin} has no queue`);
  const canWait = !!run.queue_seconds && queue !== undefined && queue.waiting < queue.max;
  if (status === "ok" && (runs.available > 0 || canWait))
    return health;
  const taken = `${runs.active} of its ${runs.max} slots are taken${run.queue_seconds ? ", and its queue is full" : ""}`;
  const reason = status === "ok" ? taken : "it is stopping";
  throw new TasukuError2("at_capacity", `${new URL(url).origin} has no room for a run: ${reason}.`, {
    hint: "Try again later, or choose another profile."
  });
}

export { VERSION, DEFAULT_PORT, intendedWord, isRecord, below, objectErrors, DAYTONA_HOST, hostnameProblem, httpsUrlProblem, daytonaUrlProblem, isImageReference, imageProblem, snapshotProblem, reachableHosts, checkHealth, requireFreeSlot };
