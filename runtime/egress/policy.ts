import { hostMatches } from "../protocol/hosts.ts";
import type { EgressPolicy } from "../protocol/request.ts";

export interface EgressRules {
  policy: EgressPolicy;
  /** Hostnames that every tier allows: an agent's model API. */
  alwaysAllow: string[];
  privateRanges: string[];
}

/** `host` is as a URL spells it, but an IPv6 address has no brackets. */
export function tierAllows(host: string, { policy, alwaysAllow }: EgressRules): boolean {
  if (policy.tier === "open" || hostMatches(host, alwaysAllow.map(withoutBrackets))) return true;
  return policy.tier === "allowlist" && hostMatches(host, policy.allow ?? []);
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}
