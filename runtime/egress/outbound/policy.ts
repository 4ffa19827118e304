import { modelHosts } from "../../protocol/agents.ts";
import { normalizeHost } from "../../protocol/hosts.ts";
import type { RunRequest } from "../../protocol/request.ts";

/** What `decide` knows of a run. It contains no secret, and the Worker stores it. */
export interface Policy {
  /**
   * The repository's host is not added here. Unless the run lists it, only fetching the repository
   * is allowed there.
   */
  hosts: string[] | "any";
  repository: { host: string; path: string; port?: string } | undefined;
  modelHost: string | undefined;
  /** A server's proxy ends TLS at any port. Cloudflare intercepts only the default one. */
  anyPort?: boolean;
}

export function repositoryPath(pathname: string): string {
  return pathname.replace(/\/+$/, "").replace(/\.git$/, "");
}

export function outboundPolicy(
  { agent, repository }: Pick<RunRequest, "agent" | "repository">,
  hosts: Policy["hosts"],
): Policy {
  const url = repository?.url === undefined ? undefined : new URL(repository.url);
  return {
    hosts,
    repository: url && { host: normalizeHost(url.hostname), path: repositoryPath(url.pathname), port: url.port },
    modelHost: modelHosts(agent).map(normalizeHost)[0],
  };
}
