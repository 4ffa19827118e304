import { hostMatches } from "../protocol/hosts.ts";
import type { EgressPolicy } from "../protocol/request.ts";

export interface EgressRules {
  policy: EgressPolicy;
  /** Hostnames that every tier allows: an agent's model API. */
  alwaysAllow: string[];
  privateRanges: string[];
}

/** `host` is a URL's hostname, but without the brackets around an IPv6 address. */
export function tierAllows(host: string, { policy, alwaysAllow }: EgressRules): boolean {
  if (policy.tier === "open" || hostMatches(host, alwaysAllow.map(withoutBrackets))) return true;
  return policy.tier === "allowlist" && hostMatches(host, policy.allow ?? []);
}

export function allowsNothing({ policy, alwaysAllow }: EgressRules): boolean {
  return policy.tier !== "open" && alwaysAllow.length === 0 && !policy.allow?.length;
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}
