// Works out which hosts a run's container may reach, and replaces the run's secrets with
// placeholders. The real values stay in the Worker.

import {
  type Credential,
  credentialErrors,
  MUST_BE_HTTPS,
  newCredential,
  replaceSecrets,
} from "../../../../runtime/egress/outbound/credentials.ts";
import { outboundPolicy, type Policy } from "../../../../runtime/egress/outbound/policy.ts";
import { proxyOnlyErrors } from "../../../../runtime/protocol/egress-rules.ts";
import type { FieldError } from "../../../../runtime/protocol/errors.ts";
import type { RunRequest } from "../../../../runtime/protocol/request.ts";
import { reachableHosts } from "../../../../runtime/providers/reachable-hosts.ts";

export function policyOf(request: RunRequest): Policy {
  return outboundPolicy(request, reachableHosts({ egress: request.egress, agent: request.agent }));
}

/** The request as the container gets it, and what the placeholders in it stand for. */
export function withPlaceholders(request: RunRequest): { containerRequest: RunRequest; credentials: Credential[] } {
  const { secrets, credentials } = replaceSecrets(request);
  const containerRequest: RunRequest = { ...request, credential_mode: "OUTBOUND", secrets };
  if (request.repository?.token) {
    const credential = newCredential(request.repository.token, "repository");
    credentials.push(credential);
    containerRequest.repository = { ...request.repository, token: credential.placeholder };
  }
  return { containerRequest, credentials };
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
  for (const [path, text] of Object.entries({
    "/repository/url": repository?.url,
    "/agent/base_url": agent?.base_url,
  })) {
    if (text && new URL(text).port)
      errors.push({ path, message: "must use the default port, as no other is intercepted" });
  }
  if (repository?.url && repository.token !== undefined && new URL(repository.url).protocol === "http:") {
    errors.push({ path: "/repository/url", message: MUST_BE_HTTPS });
  }
  return [...errors, ...credentialErrors(request), ...proxyOnlyErrors(request, "a Cloudflare container")];
}
