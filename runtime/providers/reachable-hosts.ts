import { modelHosts } from "../protocol/agents.ts";
import { normalizeHost } from "../protocol/hosts.ts";
import type { RunRequest } from "../protocol/request.ts";

/** The part of a run's request that decides what its sandbox may reach. A whole request will do. */
export type RunReach = Pick<RunRequest, "egress" | "repository" | "agent">;

/**
 * The hosts that a run may reach, sorted: its allowlist, its repository's host and its model API.
 */
export function reachableHosts({ egress, repository, agent }: RunReach): string[] | "any" {
  if (egress?.tier === "open") return "any";
  const hosts = egress?.tier === "allowlist" ? [...(egress.allow ?? [])] : [];
  if (repository?.url !== undefined && URL.canParse(repository.url)) hosts.push(new URL(repository.url).hostname);
  hosts.push(...modelHosts(agent));
  return [...new Set(hosts.map(normalizeHost))].sort();
}
