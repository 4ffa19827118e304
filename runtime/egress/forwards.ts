// A forward is a loopback port that leads to one outside TCP service, for a client such as psql
// that can't use an HTTP proxy.
import type { Socket } from "node:net";
import { normalizeHost } from "../protocol/hosts.ts";
import type { EgressForward } from "../protocol/request.ts";
import { tunnel } from "./relay.ts";
import { connectUpstream, type UpstreamOptions } from "./upstream.ts";

/** Naming the host in the request allows it at any tier, but the rules for addresses still hold. */
export async function serveForward(client: Socket, forward: EgressForward, options: UpstreamOptions): Promise<void> {
  const host = normalizeHost(forward.host);
  const target = { host, port: forward.port, forward: undefined };
  const upstream = await connectUpstream(target, client, { ...options, alwaysAllow: [host] });
  // The protocol is unknown, so there is no way to tell the client why.
  if ("status" in upstream) client.destroy();
  else tunnel(client, upstream, Buffer.alloc(0));
}
