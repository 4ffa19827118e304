import { TasukuError } from "../protocol/errors.ts";
import { DEFAULT_TIMEOUT_SECONDS, type RunRequest } from "../protocol/request.ts";
import type { Connection } from "./provider.ts";
import { type RunReach, reachableHosts } from "./reachable-hosts.ts";

/**
 * Adjusts a request to the provider's credential mode and timeout. Anything that the provider can't
 * honour is refused, never weakened.
 */
export function adaptRequest(request: RunRequest, acquired: RunReach, connection: Connection): RunRequest {
  const { credentialMode, maxTimeoutSeconds } = connection;
  if (request.credential_mode && request.credential_mode !== credentialMode) {
    const message = `The run asks for credential_mode ${request.credential_mode}, and this profile has only ${credentialMode}.`;
    throw new TasukuError("credential_mode_unsupported", message, {
      hint: "Choose another profile, or set credential_mode in an external host's.",
      kind: "usage",
    });
  }
  const egress = request.egress ?? acquired.egress;
  const adapted: RunRequest = { ...request, ...(egress && { egress }), credential_mode: credentialMode };
  // A sandbox's network rules may be fixed when it is created, so a different policy would not be
  // enforced.
  const reach = request.from?.run ? { ...adapted, repository: request.repository ?? acquired.repository } : adapted;
  if (JSON.stringify(reachableHosts(reach)) !== JSON.stringify(reachableHosts(acquired))) {
    throw new TasukuError("egress_mismatch", "The run reaches other hosts than its sandbox was acquired for.", {
      hint: "Acquire with the run's own egress, repository and agent.",
      kind: "usage",
    });
  }
  if (maxTimeoutSeconds !== undefined) {
    adapted.timeout_seconds = Math.min(request.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS, maxTimeoutSeconds);
  }
  return adapted;
}
