// The real secrets that a run's proxy holds, and what it does to a request that it can read. The
// rules themselves are in outbound/, which the Cloudflare Worker uses too.
import type { SecureContext } from "node:tls";
import { hostMatches } from "../protocol/hosts.ts";
import { secretSpellings } from "../secrets/mask.ts";
import type { Authority } from "./authority.ts";
import type { Credential } from "./outbound/credentials.ts";
import { decide } from "./outbound/decide.ts";
import { askForPlainReply, HOST_HEADERS, NO_WEBSOCKET } from "./outbound/exchange.ts";
import type { Policy } from "./outbound/policy.ts";
import { withoutBrackets } from "./policy.ts";
import type { Forward } from "./relay.ts";
import type { Refusal } from "./replies.ts";

export interface Keyring {
  policy: Policy;
  credentials: Credential[];
  /** Absent if no secret is bound to any host. */
  tls: { authority: Authority; trusted: SecureContext } | undefined;
}

/** Whether some secret may be sent to this host. */
export function isBound(host: string, { policy, credentials }: Keyring): boolean {
  return credentials.some(({ hosts }) =>
    hosts === "repository" ? host === policy.repository?.host : hostMatches(host, hosts.map(withoutBrackets)),
  );
}

/** The request as the host is to get it, or why it may not leave. */
export function addCredentials(
  { policy, credentials }: Keyring,
  forward: Forward,
  { scheme, method }: { scheme: "http" | "https"; method: string },
): Forward | Refusal {
  const url = new URL(`${scheme}://${forward.authority}${forward.path}`);
  const headers = forward.headers.filter(([name]) => !HOST_HEADERS.includes(name.toLowerCase()));
  const decision = decide(policy, credentials, { method, url: url.href, headers });
  if (!decision.allowed) return { status: 403, message: decision.reason };
  if (decision.added.length === 0) return { ...forward, headers };
  if (headers.some(([name]) => name.toLowerCase() === "upgrade")) return NO_WEBSOCKET;
  return {
    authority: forward.authority,
    // The path that was judged, since a host might resolve the client's spelling differently.
    path: url.pathname + url.search,
    headers: askForPlainReply(decision.headers),
    secrets: secretSpellings(decision.added),
  };
}
