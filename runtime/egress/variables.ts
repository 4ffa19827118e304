import { mayDial } from "./addresses.ts";
import { type EgressRules, tierAllows } from "./policy.ts";

const LOOPBACK_NAMES = { localhost: "127.0.0.1", "127.0.0.1": "127.0.0.1", "::1": "::1" };

/** The variables that send a run's tools through its proxy. */
export function proxyVariables(url: string, rules: EgressRules, ownPort: number | undefined): Record<string, string> {
  const direct = directHosts(rules, ownPort).join(",");
  return {
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: direct,
    http_proxy: url,
    https_proxy: url,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: "1",
    // Otherwise git first asks without the credential, and needs a second connection.
    GIT_HTTP_PROXY_AUTHMETHOD: "basic",
  };
}

/**
 * A run calls its own loopback servers directly. Where the rules let it reach the host's loopback,
 * that name has to go through the proxy instead, which then serves the run's own ports as well.
 */
function directHosts(rules: EgressRules, ownPort: number | undefined): string[] {
  const names = Object.entries(LOOPBACK_NAMES);
  const proxied = names.filter(([name, address]) => tierAllows(name, rules) && mayDial(address, rules.privateRanges));
  if (proxied.length === 0) return [...Object.keys(LOOPBACK_NAMES), "0.0.0.0"];
  return names.flatMap((entry) => {
    const [name] = entry;
    if (name === "::1") return [];
    if (!proxied.includes(entry)) return [name];
    return ownPort === undefined ? [] : [`${name}:${ownPort}`];
  });
}
