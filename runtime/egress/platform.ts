// The way out that a sandbox platform provides. Daytona, for one, sends a sandbox's traffic through a
// proxy that may sign TLS again, and names the proxy and its certificate authority in the usual
// variables. A run inherits almost nothing from the server, so these must be handed on.
import { existsSync } from "node:fs";
import type { IsolationMode } from "../protocol/health.ts";

export interface PlatformNetwork {
  /** The proxy's URL for each scheme that has one. */
  proxies: { http?: string | undefined; https?: string | undefined };
  /** What a run needs in order to use the proxies. Empty if there is none. */
  variables: Record<string, string>;
  caFiles: string[];
}

const CA_VARIABLES = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];
/** A run's own servers, which no proxy outside the sandbox can reach. */
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

/** Only with `provider` does the platform govern egress. Elsewhere these variables are the operator's own. */
export function platformNetwork(isolation: IsolationMode, env: Record<string, string | undefined>): PlatformNetwork {
  if (isolation !== "provider") return { proxies: {}, variables: {}, caFiles: [] };
  const read = (name: string): string | undefined => env[name] || env[name.toUpperCase()] || undefined;
  const proxies = { http: read("http_proxy"), https: read("https_proxy") };
  const caFiles = [...new Set(CA_VARIABLES.map((name) => env[name] ?? ""))].filter(existsSync);
  if (!proxies.http && !proxies.https) return { proxies, variables: {}, caFiles };

  const direct = new Set([...(read("no_proxy")?.split(/[\s,]+/) ?? []), ...LOOPBACK]);
  const settings = { http_proxy: proxies.http, https_proxy: proxies.https, no_proxy: [...direct].join(",") };
  const variables: Record<string, string> = { NODE_USE_ENV_PROXY: "1" };
  for (const [name, value] of Object.entries(settings)) {
    // Some tools read only one of the two spellings.
    if (value) Object.assign(variables, { [name]: value, [name.toUpperCase()]: value });
  }
  return { proxies, variables, caFiles };
}

/**
 * The proxy through which the server fetches `url` for a run. It is given the host's name and not
 * a checked address, since the platform's rules list names, and the sandbox may be unable to resolve any.
 */
export function platformProxy({ proxies }: PlatformNetwork, url: string | URL): string | undefined {
  return new URL(url).protocol === "https:" ? proxies.https : proxies.http;
}
