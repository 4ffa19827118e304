// Decides whether one HTTP request may leave a run, and replaces the placeholders in its headers
// with the real secrets. These are pure functions: the run's proxy, or the Worker, sends the request.
import { hostMatches, normalizeHost } from "../../protocol/hosts.ts";
import type { Credential } from "./credentials.ts";
import { type Policy, repositoryPath } from "./policy.ts";

export interface OutboundRequest {
  method: string;
  url: string;
  headers: [string, string][];
}

export type Decision =
  | { allowed: false; reason: string }
  /**
   * `added` lists each form of a real secret that is now in the headers, so that the reply can be
   * masked.
   */
  | { allowed: true; headers: [string, string][]; added: string[] };

const GITHUB = ["github.com", "*.github.com"];

export function decide(policy: Policy, credentials: Credential[], request: OutboundRequest): Decision {
  const url = new URL(request.url);
  const host = normalizeHost(url.hostname);
  const refuse = (reason: string): Decision => ({ allowed: false, reason });
  if (isPush(url)) return refuse("A sandbox never pushes. Its commits leave as the run's artifacts.");
  const fetchesRepository = isRepositoryFetch(policy, request.method, url);
  if (policy.hosts !== "any" && !fetchesRepository && (url.port !== "" || !hostMatches(host, policy.hosts))) {
    return refuse(`The run's egress policy does not allow this request to ${url.host}.`);
  }

  const texts = request.headers.flatMap(([, value]) => [value, basicCredentials(value) ?? ""]);
  const used = credentials.filter(({ placeholder }) => texts.some((text) => text.includes(placeholder)));
  const isForge = hostMatches(host, GITHUB) || (host === policy.repository?.host && host !== policy.modelHost);
  for (const { hosts } of used) {
    if (url.protocol !== "https:") return refuse("Credentials are added over HTTPS only.");
    if (url.port !== "" && !policy.anyPort)
      return refuse("Credentials are added over HTTPS only, at its default port.");
    if (hosts === "repository") {
      if (!fetchesRepository) return refuse("The repository's token may fetch that repository, and do nothing else.");
    } else if (!hostMatches(host, hosts)) return refuse(`This secret may not be sent to ${host}: see secret_hosts.`);
    else if (isForge && !fetchesRepository && !onlyReads(request)) return refuse(`No secret may write to ${host}.`);
  }
  return { allowed: true, ...substitute(request.headers, used) };
}

function isPush({ pathname, searchParams }: URL): boolean {
  const path = pathname.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  const advertises = searchParams.getAll("service").some((service) => /receive-pack/i.test(service));
  return advertises || /\/git-receive-pack\/*$/i.test(path);
}

/**
 * Whether this is exactly one of the two requests of git's smart HTTP protocol that fetch the run's
 * repository.
 */
function isRepositoryFetch({ repository }: Policy, method: string, url: URL): boolean {
  if (normalizeHost(url.hostname) !== repository?.host || url.port !== (repository.port ?? "")) return false;
  const [suffix, search] = method === "GET" ? ["/info/refs", "?service=git-upload-pack"] : ["/git-upload-pack", ""];
  if ((method !== "GET" && method !== "POST") || url.search !== search || !url.pathname.endsWith(suffix)) return false;
  return repositoryPath(url.pathname.slice(0, -suffix.length)) === repository.path;
}

function onlyReads({ method, headers }: OutboundRequest): boolean {
  return (method === "GET" || method === "HEAD") && !headers.some(([name]) => /^x-(http-)?method/i.test(name));
}

function basicCredentials(header: string): string | undefined {
  const encoded = /^Basic +([A-Za-z0-9+/]+=*)$/i.exec(header)?.[1];
  try {
    return encoded && atob(encoded);
  } catch {
    return undefined;
  }
}

/**
 * Replaces placeholders in headers only. A service may store or display a URL or a body, which
 * would leak the secret.
 */
function substitute(given: [string, string][], used: Credential[]): { headers: [string, string][]; added: string[] } {
  const added = used.map(({ value }) => value);
  const real = (text: string): string =>
    used.reduce((result, { placeholder, value }) => result.replaceAll(placeholder, () => value), text);
  const headers = given.map(([name, value]): [string, string] => {
    const basic = basicCredentials(value);
    if (basic === undefined || real(basic) === basic) return [name, real(value)];
    const encoded = btoa(real(basic));
    added.push(encoded);
    return [name, `Basic ${encoded}`];
  });
  return { headers, added };
}
