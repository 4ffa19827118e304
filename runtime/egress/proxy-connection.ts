import { timingSafeEqual } from "node:crypto";
import { lookup } from "node:dns/promises";
import { connect, isIP, type Socket } from "node:net";
import { errorCode } from "../protocol/errors.ts";
import { normalizeHost } from "../protocol/hosts.ts";
import { mayDial } from "./addresses.ts";
import { formatHead, type Head, headerOf, readHead } from "./http-head.ts";
import { type EgressRules, tierAllows, withoutBrackets } from "./policy.ts";

const HEAD_TIMEOUT_MS = 30_000;
const DIAL_TIMEOUT_MS = 10_000;
const LINGER_MS = 5000;
const MAX_HOST_LENGTH = 254;
const REASONS = { 400: "Bad Request", 403: "Forbidden", 407: "Proxy Authentication Required", 502: "Bad Gateway" };

export interface Decision {
  host: string;
  port: number;
  allowed: boolean;
}

export interface ProxyContext extends EgressRules {
  /** `user:password`, as a client sends it. */
  login: string;
  onDecision(decision: Decision): void;
  /** Gives a name's addresses. The system's resolver, unless given. */
  resolve?: ((host: string) => Promise<string[]>) | undefined;
}

interface Target {
  host: string;
  port: number;
  /** How to put a plain HTTP request to the host. A CONNECT has none. */
  forward: { startLine: string; authority: string } | undefined;
}

/** Serves one request or tunnel. A connection never serves a second, so it can't outlive the check of its host. */
export async function serveConnection(client: Socket, context: ProxyContext): Promise<void> {
  const timer = setTimeout(() => client.destroy(), HEAD_TIMEOUT_MS);
  const head = await readHead(client);
  clearTimeout(timer);
  if (!head) return answer(client, 400, "This is not an HTTP request.");
  if (!isAuthorized(head, context.login)) return answer(client, 407, "This proxy needs the credential in HTTP_PROXY.");
  const target = parseTarget(head.startLine);
  if (!target) return answer(client, 400, "This proxy takes CONNECT host:port, or a request for an http:// URL.");

  const { host, port } = target;
  const refuse = (reason: string): void => {
    context.onDecision({ host, port, allowed: false });
    answer(client, 403, `Egress to ${host}:${port} is refused at the tier "${context.policy.tier}": ${reason}.`);
  };
  // Before the name is resolved, since a lookup alone can carry data out.
  if (!tierAllows(host, context)) return refuse("the run's egress policy does not allow this host");
  const found = isIP(host) ? [host] : await (context.resolve ?? resolveName)(host).catch(() => []);
  const addresses = found.filter((address) => mayDial(address, context.privateRanges));
  if (found.length > 0 && addresses.length === 0) {
    return refuse("its address is not public, and TASUKU_RUNTIME_EGRESS_PRIVATE does not cover it");
  }
  if (client.destroyed) return;
  context.onDecision({ host, port, allowed: true });

  let failure = "its name can't be resolved";
  for (const address of addresses) {
    const upstream = await dial(address, port, client);
    if (typeof upstream !== "string") return relay(client, upstream, head, target);
    if (client.destroyed) return;
    failure = upstream;
  }
  answer(client, 502, `${host}:${port} can't be reached: ${failure}.`);
}

async function resolveName(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).map(({ address }) => address);
}

function isAuthorized(head: Head, login: string): boolean {
  const encoded = /^basic +(\S+)$/i.exec(headerOf(head, "proxy-authorization") ?? "")?.[1] ?? "";
  const [given, expected] = [Buffer.from(encoded, "base64"), Buffer.from(login)];
  return given.length === expected.length && timingSafeEqual(given, expected);
}

/** The URL parser gives every spelling of an address (octal, hexadecimal, one number) its one plain form. */
export function parseTarget(startLine: string): Target | undefined {
  const [, method, where = "", version] = /^([A-Z-]+) (\S+) (HTTP\/1\.[01])$/.exec(startLine) ?? [];
  const tunnel = method === "CONNECT";
  const parts = (tunnel ? /^([^/?#@\\]+:\d+)$/ : /^http:\/\/([^/?#\\]+)([/?][^#]*)?$/i).exec(where);
  const url = parts && URL.parse(`http://${parts[1]}`);
  if (!url || url.port === "0" || url.hostname.length > MAX_HOST_LENGTH) return undefined;
  const host = normalizeHost(withoutBrackets(url.hostname));
  if (!isIP(host) && !/^[\w-]+(\.[\w-]+)*$/.test(host)) return undefined;
  const path = (parts[2] ?? "").replace(/^(?!\/)/, "/");
  const forward = tunnel ? undefined : { startLine: `${method} ${path} ${version}`, authority: url.host };
  return { host, port: Number(url.port || 80), forward };
}

/** Gives the connection, which ends with `client` at the latest, or the reason why there is none. */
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

async function relay(client: Socket, upstream: Socket, request: Head, { host, port, forward }: Target): Promise<void> {
  if (!forward) {
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    client.pipe(upstream);
  } else {
    const connection = headerOf(request, "upgrade") ? "upgrade" : "close";
    const removed = { "proxy-authorization": undefined, "proxy-connection": undefined, "keep-alive": undefined };
    const { startLine, authority } = forward;
    upstream.write(formatHead({ ...request, startLine }, { host: authority, connection, ...removed }));
    client.pipe(upstream);
    if (!(await relayResponseHead(upstream, client))) return answer(client, 502, `${host}:${port} sent no HTTP reply.`);
  }
  if (upstream.errored) client.destroy();
  upstream.on("error", () => client.destroy()).pipe(client);
}

/** Tells the client not to use the connection again, whatever the host says. */
async function relayResponseHead(upstream: Socket, client: Socket): Promise<boolean> {
  for (;;) {
    const head = await readHead(upstream);
    const status = Number(/^HTTP\/1\.[01] (\d{3})/.exec(head?.startLine ?? "")?.[1]);
    if (!head || !status) return false;
    const flushed = client.write(
      formatHead(head, status < 200 ? {} : { connection: "close", "keep-alive": undefined }),
    );
    if (status >= 200 || status === 101) return true;
    if (!flushed) return false;
  }
}

function answer(client: Socket, status: keyof typeof REASONS, message: string): void {
  if (client.destroyed) return;
  const body = Buffer.from(`${message}\n`);
  const head = formatHead(
    { startLine: `HTTP/1.1 ${status} ${REASONS[status]}`, headers: [] },
    {
      "content-type": "text/plain; charset=utf-8",
      "content-length": String(body.length),
      "proxy-authenticate": status === 407 ? 'Basic realm="tasuku-runtime"' : undefined,
      connection: "close",
    },
  );
  // Closing with a request's body unread would reset the connection, and lose the answer.
  client
    .unpipe()
    .resume()
    .end(Buffer.concat([head, body]));
  setTimeout(() => client.destroy(), LINGER_MS).unref();
}
