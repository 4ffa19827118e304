// The HTTP side of a run's proxy: node:http parses each connection, and its first request is
// authorized, checked against the egress rules and relayed. Every reply says `Connection: close`,
// so a request that was pipelined behind the first is dropped, and the client sends it again.
// Where TLS is ended, the decrypted connection is parsed and served in the same way.
import { timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { acceptTls, startsWithTls, verifyHost } from "./intercept.ts";
import { addCredentials, isBound, type Keyring } from "./keyring.ts";
import { type Exchange, type Forward, forwardRequest, MAX_HEAD_BYTES, tunnel } from "./relay.ts";
import { closeGently, type Refusal, refuse, toPairs, writeHead } from "./replies.ts";
import { httpsAuthority, parseTarget, type Target } from "./target.ts";
import { connectUpstream, type UpstreamOptions } from "./upstream.ts";

const HEAD_TIMEOUT_MS = 30_000;
/** node:http keeps each pipelined request in memory until the connection closes. */
const MAX_PIPELINED_REQUESTS = 100;

const NOT_HTTP: Refusal = { status: 400, message: "This is not an HTTP request." };
const NO_CREDENTIAL: Refusal = { status: 407, message: "This proxy needs the credential in HTTP_PROXY." };
const BAD_TARGET: Refusal = {
  status: 400,
  message: "This proxy takes CONNECT host:port, or a request for an http:// URL.",
};

const BAD_PATH: Refusal = { status: 400, message: "A request inside a tunnel must name a path, not a URL." };

export interface ProxyContext extends UpstreamOptions {
  /** `user:password`, as a client sends it. */
  login: string;
  /** Only for a run that has placeholders. */
  keyring?: Keyring | undefined;
}

type Serve = (exchange: Exchange) => Promise<void>;
/** Reads HTTP from a connection, and has its first request served. */
type Parse = (client: Socket, serve: Serve) => void;

interface Connection {
  serve: Serve;
  headTimer: Timer;
  first?: IncomingMessage;
  pipelined: number;
}

/** Returns the function that serves each new connection. */
export function createConnectionHandler(context: ProxyContext): (client: Socket) => void {
  const parse = createParser();
  return (client) => parse(client, (exchange) => serve(exchange, context, parse));
}

function createParser(): Parse {
  const connections = new WeakMap<object, Connection>();
  const server = createServer({
    maxHeaderSize: MAX_HEAD_BYTES,
    requireHostHeader: false,
    shouldUpgradeCallback: (request) => !hasBody(request),
  });
  server.maxHeadersCount = 0;
  // Without this, a client that closes its half after the request would lose the reply.
  Object.assign(server, { httpAllowHalfOpen: true });

  const accept = (exchange: Exchange): void => {
    const client = exchange.request.socket;
    const connection = connections.get(client);
    if (connection && !connection.first) {
      clearTimeout(connection.headTimer);
      connection.first = exchange.request;
      connection.serve(exchange).catch(() => client.destroy());
    } else if (!connection || ++connection.pipelined > MAX_PIPELINED_REQUESTS) client.destroy();
  };
  // An Expect header is the host's to answer.
  for (const event of ["request", "checkContinue", "checkExpectation"]) {
    server.on(event, (request: IncomingMessage, response: ServerResponse) => accept({ request, response }));
  }
  for (const event of ["connect", "upgrade"]) {
    server.on(event, (request: IncomingMessage, _socket: unknown, earlyBytes: Buffer) =>
      accept({ request, response: new ServerResponse(request), earlyBytes }),
    );
  }
  server.on("clientError", (_error, client: Socket) => {
    const first = connections.get(client)?.first;
    if (!first) refuse(client, NOT_HTTP);
    else if (!first.complete) client.destroy();
  });

  return (client, serve) => {
    const headTimer = setTimeout(() => client.destroy(), HEAD_TIMEOUT_MS);
    client.once("close", () => clearTimeout(headTimer));
    connections.set(client, { serve, headTimer, pipelined: 0 });
    // node:http calls this once a reply is complete.
    client.destroySoon = () => closeGently(client);
    server.emit("connection", client);
  };
}

async function serve(exchange: Exchange, context: ProxyContext, parse: Parse): Promise<void> {
  const { request } = exchange;
  if (!isAuthorized(request, context.login)) return decline(request, NO_CREDENTIAL);
  const target = parseTarget(request.method ?? "", request.url ?? "");
  if (!target) return decline(request, BAD_TARGET);
  if (!target.forward) return serveTunnel(exchange, target, context, parse);
  const forward = judge(request, { ...target, ...target.forward, scheme: "http" }, context);
  if ("status" in forward) return decline(request, forward);
  relay(exchange, await connectUpstream(target, request.socket, context), forward);
}

async function serveTunnel(exchange: Exchange, target: Target, context: ProxyContext, parse: Parse): Promise<void> {
  const { request, earlyBytes = Buffer.alloc(0) } = exchange;
  const client = request.socket;
  const upstream = await connectUpstream(target, client, context);
  if ("status" in upstream) return decline(request, upstream);
  writeHead(client, "200 Connection Established");
  const tls = context.keyring && isBound(target.host, context.keyring) && context.keyring.tls;
  if (!tls) return tunnel(client, upstream, earlyBytes);
  if (earlyBytes.length > 0) client.unshift(earlyBytes);
  if (!(await startsWithTls(client, upstream))) return tunnel(client, upstream, Buffer.alloc(0));

  const verified = verifyHost(upstream, target, tls.trusted);
  parse(acceptTls(client, await tls.authority.contextFor(target.host)), async (inner) => {
    // A URL here would override the Host header, and could lead to another site at the same address.
    const path = inner.request.url ?? "";
    if (!path.startsWith("/")) return decline(inner.request, BAD_PATH);
    const forward = judge(
      inner.request,
      { ...target, path, authority: httpsAuthority(target), scheme: "https" },
      context,
    );
    if ("status" in forward) return decline(inner.request, forward);
    relay(inner, await verified, forward);
  });
}

interface Destination extends Pick<Target, "host" | "port">, Pick<Forward, "path" | "authority"> {
  scheme: "http" | "https";
}

/** Applies the rules for secrets to a request that the proxy can read. */
function judge(
  { method = "", rawHeaders }: IncomingMessage,
  { host, port, path, authority, scheme }: Destination,
  { keyring, onDecision }: ProxyContext,
): Forward | Refusal {
  const given = { path, authority, headers: toPairs(rawHeaders) };
  const forward = keyring ? addCredentials(keyring, given, { scheme, method }) : given;
  if ("status" in forward && forward.status === 403) onDecision({ host, port, allowed: false });
  return forward;
}

function relay(exchange: Exchange, upstream: Socket | Refusal, forward: Forward): void {
  const { request, response, earlyBytes } = exchange;
  if ("status" in upstream) decline(request, upstream);
  // A client may open its tunnel well before it has a request for it.
  else if (!upstream.readable)
    decline(request, { status: 502, message: `${forward.authority} closed the connection.` });
  else {
    if (earlyBytes) attachResponse(response, request.socket);
    forwardRequest(exchange, upstream, forward);
  }
}

function decline(request: IncomingMessage, refusal: Refusal): void {
  request.resume();
  refuse(request.socket, refusal);
}

/**
 * A request with a body is not upgraded, as the host could switch protocols in the middle of that
 * body. Only an offer of HTTP/2 comes with one, and its client then carries on in HTTP/1.1.
 */
function hasBody({ headers }: IncomingMessage): boolean {
  return "transfer-encoding" in headers || Number(headers["content-length"]) > 0;
}

/**
 * node:http lets go of a socket that asks to upgrade, but the host may still send an ordinary
 * reply.
 */
function attachResponse(response: ServerResponse, client: Socket): void {
  response.assignSocket(client);
  client.on("drain", () => response.emit("drain"));
  response.on("finish", () => closeGently(client));
}

function isAuthorized({ headers }: IncomingMessage, login: string): boolean {
  const encoded = /^basic +(\S+)$/i.exec(headers["proxy-authorization"] ?? "")?.[1] ?? "";
  const [given, expected] = [Buffer.from(encoded, "base64"), Buffer.from(login)];
  return given.length === expected.length && timingSafeEqual(given, expected);
}
