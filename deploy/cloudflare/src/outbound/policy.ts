// Works out which hosts a run's container may reach, and replaces the run's secrets with
// placeholders. The real values stay in the Worker.

import { MODEL_APIS, modelHosts } from "../../../../runtime/protocol/agents.ts";
import type { FieldError } from "../../../../runtime/protocol/errors.ts";
import { normalizeHost } from "../../../../runtime/protocol/hosts.ts";
import type { RunRequest } from "../../../../runtime/protocol/request.ts";
import type { Warning } from "../../../../runtime/protocol/schema.ts";
import { reachableHosts } from "../../../../runtime/providers/reachable-hosts.ts";

/** Contains no secret, so it can be stored. */
export interface Policy {
  /**
   * The repository's host is not added here. Unless the run lists it, only fetching the repository
   * is allowed there.
   */
  hosts: string[] | "any";
  repository: { host: string; path: string } | undefined;
  modelHost: string | undefined;
}

/** Contains a secret, so it is never stored. */
export interface Credential {
  placeholder: string;
  value: string;
  hosts: string[] | "repository";
}

export function repositoryPath(pathname: string): string {
  return pathname.replace(/\/+$/, "").replace(/\.git$/, "");
}

export function policyOf({ egress, agent, repository }: RunRequest): Policy {
  const url = repository?.url === undefined ? undefined : new URL(repository.url);
  return {
    hosts: reachableHosts({ egress, agent }),
    repository: url && { host: normalizeHost(url.hostname), path: repositoryPath(url.pathname) },
    modelHost: modelHosts(agent).map(normalizeHost)[0],
  };
}

function hostsOf(
  name: string,
  { agent, secret_hosts = {}, secrets = {}, repository }: RunRequest,
): Credential["hosts"] {
  // A secret with the same value as the repository's token gets the same restriction.
  if (secrets[name] === repository?.token) return "repository";
  const listed = Object.hasOwn(secret_hosts, name) ? secret_hosts[name] : undefined;
  const isAgentKey = agent && MODEL_APIS[agent.name].keyNames.includes(name);
  return listed ?? (isAgentKey ? modelHosts(agent) : []);
}

/** The request as the container gets it, and what the placeholders in it stand for. */
export function withPlaceholders(request: RunRequest): { containerRequest: RunRequest; credentials: Credential[] } {
  const credentials: Credential[] = [];
  const placeholderFor = (value: string, hosts: Credential["hosts"]): string => {
    if (value === "") return value;
    const placeholder = `tasuku-placeholder-${crypto.randomUUID().replaceAll("-", "")}`;
    credentials.push({ placeholder, value, hosts });
    return placeholder;
  };
  const { repository, secrets = {} } = request;
  const entries = Object.entries(secrets).map(([name, value]) => [name, placeholderFor(value, hostsOf(name, request))]);
  const containerRequest: RunRequest = {
    ...request,
    credential_mode: "OUTBOUND",
    secrets: Object.fromEntries(entries),
  };
  if (repository?.token)
    containerRequest.repository = { ...repository, token: placeholderFor(repository.token, "repository") };
  return { containerRequest, credentials };
}

export function secretWarnings(request: RunRequest): Warning[] {
  const unusable = Object.keys(request.secrets ?? {}).filter((name) => hostsOf(name, request).length === 0);
  if (unusable.length === 0) return [];
  const message = `The run has only a placeholder for ${unusable.join(", ")}, and secret_hosts names no host for the real value.`;
  return [{ code: "secret_without_hosts", message }];
}

/** The fields of a request that can't work through the outbound handler. */
export function outboundErrors(request: RunRequest): FieldError[] {
  const { agent, repository, secrets = {} } = request;
  const errors: FieldError[] = [];
  if (request.credential_mode === "INLINE" && (repository?.token || Object.keys(secrets).length > 0)) {
    errors.push({ path: "/credential_mode", message: "must be OUTBOUND: no secret goes into a container here" });
  }
  for (const field of ["submodules", "lfs"] as const) {
    if (!repository?.[field] || repository.url === undefined) continue;
    const message = "can't be fetched here, where a container may fetch only the repository itself: upload a bundle";
    errors.push({ path: `/repository/${field}`, message });
  }
  const addresses = [
    { path: "/repository/url", text: repository?.url, withSecret: repository?.token !== undefined },
    { path: "/agent/base_url", text: agent?.base_url, withSecret: true },
  ];
  for (const { path, text, withSecret } of addresses) {
    const url = text === undefined ? undefined : new URL(text);
    if (url?.port) errors.push({ path, message: "must use the default port, as no other is intercepted" });
    else if (url?.protocol === "http:" && withSecret) {
      errors.push({ path, message: "must be https, as credentials are added over HTTPS only" });
    }
  }
  for (const [name, value] of Object.entries(secrets)) {
    if (hostsOf(name, request).length > 0 && /[^ -~]/.test(value)) {
      errors.push({ path: `/secrets/${name}`, message: "must be one line of printable ASCII, to go in a header" });
    }
  }
  return errors;
}
