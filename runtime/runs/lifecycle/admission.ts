// Checks a request against this server's settings and blobs, before a run is created for it.
import { credentialErrors } from "../../egress/outbound/credentials.ts";
import { proxyOnlyErrors } from "../../protocol/egress-rules.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { noQueue } from "../../protocol/queue.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { requestedBlobs } from "../../protocol/request-databases.ts";
import { invalid } from "../../protocol/validate.ts";
import type { Engine } from "../engine.ts";
import { requireLimitsAllowed } from "../limits/run-limits.ts";
import type { RunSettings } from "../settings.ts";

/** Refuses a valid request that this server, as it is set up, can't honour. */
export function requireAcceptable(request: RunRequest, settings: RunSettings): void {
  const { maxTimeoutSeconds, isolation, maxQueued } = settings;
  const { timeout_seconds = 0, egress, queue_seconds } = request;
  requireLimitsAllowed(request.limits, settings);
  if (queue_seconds && maxQueued === 0) throw noQueue("this server's queue is turned off");
  if (timeout_seconds > maxTimeoutSeconds) {
    throw invalid("The request", [
      { path: "/timeout_seconds", message: `must be at most ${maxTimeoutSeconds} on this server` },
    ]);
  }
  if (isolation === "off" && egress && egress.tier !== "open") {
    const message = "must be open, since isolation is off on this server and nothing would enforce another tier";
    throw invalid("The request", [{ path: "/egress/tier", message }], "egress_not_enforceable");
  }
  const unenforceable = isolation === "enforce" ? [] : proxyOnlyErrors(request, `one with isolation ${isolation}`);
  if (unenforceable.length > 0) throw invalid("The request", unenforceable, "egress_not_enforceable");
  const unusable = isolation === "enforce" && request.credential_mode === "OUTBOUND" ? credentialErrors(request) : [];
  if (unusable.length > 0) throw invalid("The request", unusable);
}

/** The paths of the blobs that a request names. Throws if one was not uploaded. */
export function requireBlobs({ blobs }: Engine, request: RunRequest): string[] {
  return [...requestedBlobs(request)].map(([path, sha256]) => {
    if (blobs.touch(sha256) !== undefined) return blobs.path(sha256);
    throw new TasukuError("unknown_blob", `This server has no blob ${sha256}.`, {
      hint: "Upload it with PUT /v1/blobs/:sha256 first.",
      errors: [{ path, message: "names no uploaded blob" }],
    });
  });
}
