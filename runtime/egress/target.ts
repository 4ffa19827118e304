import { isIP } from "node:net";
import { normalizeHost } from "../protocol/hosts.ts";
import { withoutBrackets } from "./policy.ts";

const MAX_HOST_LENGTH = 254;
const TUNNEL_TARGET = /^([^/?#@\\]+:\d+)$/;
const HTTP_TARGET = /^http:\/\/([^/?#\\]+)([/?][^#]*)?$/i;

/** Where a request to the proxy wants to go. */
export interface Target {
  host: string;
  port: number;
  /** What to ask the host for. A CONNECT has none. */
  forward: { path: string; authority: string } | undefined;
}

/**
 * The URL parser reads only the host, and turns every spelling of an address (octal, hexadecimal,
 * one number) into its plain form. The path stays exactly as the client wrote it.
 */
export function parseTarget(method: string, requestTarget: string): Target | undefined {
  const isTunnel = method === "CONNECT";
  const parts = (isTunnel ? TUNNEL_TARGET : HTTP_TARGET).exec(requestTarget);
  const url = parts && URL.parse(`http://${parts[1]}`);
  if (!url || url.port === "0" || url.hostname.length > MAX_HOST_LENGTH) return undefined;
  const host = normalizeHost(withoutBrackets(url.hostname));
  if (!isIP(host) && !/^[\w-]+(\.[\w-]+)*$/.test(host)) return undefined;
  const path = (parts[2] ?? "").replace(/^(?!\/)/, "/");
  const forward = isTunnel ? undefined : { path, authority: url.host };
  return { host, port: Number(url.port || 80), forward };
}

/** The Host header for a request inside a tunnel. */
export function httpsAuthority({ host, port }: Target): string {
  return new URL(`https://${isIP(host) === 6 ? `[${host}]` : host}:${port}`).host;
}
