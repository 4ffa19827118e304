// Translates a run's egress policy into Daytona's network rules, and checks that Daytona applied
// them.
import { TasukuError } from "../../protocol/errors.ts";
import { normalizeHost } from "../../protocol/hosts.ts";
import { hostnameProblem } from "../address-rules.ts";
import { type RunReach, reachableHosts } from "../reachable-hosts.ts";
import { hasStatus } from "./api.ts";

/** Daytona takes at most one of these. */
export interface NetworkRules {
  networkBlockAll?: boolean;
  domainAllowList?: string;
}

function notEnforceable(message: string, hint: string): TasukuError {
  return new TasukuError("egress_not_enforceable", message, { hint, kind: "refused" });
}

export function networkRules(run: RunReach, profileHosts: string[] = []): NetworkRules {
  const runHosts = reachableHosts(run);
  if (runHosts === "any") return {};
  const hosts = [...new Set([...runHosts, ...profileHosts.map(normalizeHost)])];
  const invalidHost = hosts.find(hostnameProblem);
  if (invalidHost !== undefined) {
    throw notEnforceable(
      `Daytona's domain list can't hold ${JSON.stringify(invalidHost)}.`,
      "Give that host by its name.",
    );
  }
  return hosts.length === 0 ? { networkBlockAll: true } : { domainAllowList: hosts.join(",") };
}

/**
 * Daytona has no error code for a refused network rule, so it is recognised by its text. That only
 * affects our message: the sandbox is never retried without the rule.
 */
export function explainRefusal(error: unknown, { domainAllowList }: NetworkRules): unknown {
  const refused = (hasStatus(error, 400) || hasStatus(error, 403)) && error.code === "provider_error";
  if (!domainAllowList || !refused || !/network|domain|allow.?list/i.test(error.message)) return error;
  return notEnforceable(
    `Daytona refused to limit the sandbox to ${domainAllowList}, so none was started. ${error.message}`,
    "An organization of tier 1 or 2 may not set a domain list, and a list may be limited to 10 hosts.",
  );
}

/** If Daytona reports the sandbox's network rules, they must include the one that was requested. */
export function requireRulesApplied(
  asked: NetworkRules,
  reported: { networkBlockAll?: boolean | null; domainAllowList?: string | null },
): void {
  if (reported.networkBlockAll !== false) return;
  if (asked.networkBlockAll || (asked.domainAllowList && !reported.domainAllowList)) {
    throw notEnforceable(
      "Daytona made the sandbox without the network limit that it was asked for, so it is not used.",
      "Check that the organization may set network limits.",
    );
  }
}
