// Applies a run's egress rules to a host, and connects to it if they allow it. A name is resolved
// once and the checked address is dialed, so a second DNS answer can't lead somewhere else.
import { lookup } from "node:dns/promises";
import { connect, isIP, type Socket } from "node:net";
import { errorCode } from "../protocol/errors.ts";
import { mayDial } from "./addresses.ts";
import { type EgressRules, tierAllows } from "./policy.ts";
import { LINGER_MS, type Refusal } from "./replies.ts";
import type { Target } from "./target.ts";

const DIAL_TIMEOUT_MS = 10_000;

export interface Decision {
  host: string;
  port: number;
  allowed: boolean;
}

export interface UpstreamOptions extends EgressRules {
  onDecision(decision: Decision): void;
  /** Gives a name's addresses. The default is the system's resolver. */
  resolve?: ((host: string) => Promise<string[]>) | undefined;
}

/** Returns a connection that closes when `client` does at the latest, or why there is none. */
export async function connectUpstream(
  { host, port }: Target,
  client: Socket,
  options: UpstreamOptions,
): Promise<Socket | Refusal> {
  const forbid = (reason: string): Refusal => {
    options.onDecision({ host, port, allowed: false });
    const message = `Egress to ${host}:${port} is refused at the tier "${options.policy.tier}": ${reason}.`;
    return { status: 403, message };
  };
  const unreachable = (reason: string): Refusal => ({
    status: 502,
    message: `${host}:${port} can't be reached: ${reason}.`,
  });

  // This comes before the name is resolved, since a DNS lookup alone can carry data out.
  if (!tierAllows(host, options)) return forbid("the run's egress policy does not allow this host");
  const found = isIP(host) ? [host] : await (options.resolve ?? resolveName)(host).catch(() => []);
  const addresses = found.filter((address) => mayDial(address, options.privateRanges));
  if (found.length > 0 && addresses.length === 0) {
    return forbid("its address is not public, and TASUKU_RUNTIME_EGRESS_PRIVATE does not cover it");
  }
  if (client.destroyed) return unreachable("the client has left");
  options.onDecision({ host, port, allowed: true });

  let failure = "its name can't be resolved";
  for (const address of addresses) {
    const upstream = await dial(address, port, client);
    if (typeof upstream !== "string") return upstream;
    failure = upstream;
    if (client.destroyed) break;
  }
  return unreachable(failure);
}

async function resolveName(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).map(({ address }) => address);
}

/** Returns the connection, or the reason why it failed. */
function dial(address: string, port: number, client: Socket): Promise<Socket | string> {
  return new Promise((resolve) => {
    const upstream = connect({ host: address, port, allowHalfOpen: true, noDelay: true });
    const abandon = (): void => {
      // After an orderly end, what the client sent last may still be on its way out.
      if (!upstream.writableEnded || upstream.writableFinished) upstream.destroy();
      else setTimeout(() => upstream.destroy(), LINGER_MS).unref();
    };
    const timer = setTimeout(() => upstream.destroy(), DIAL_TIMEOUT_MS);
    client.once("close", abandon);
    upstream.on("error", (error) => resolve(errorCode(error) ?? error.message));
    upstream.once("connect", () => {
      clearTimeout(timer);
      resolve(upstream);
    });
    upstream.once("close", () => {
      clearTimeout(timer);
      client.off("close", abandon);
      resolve("it did not answer in time");
    });
  });
}
