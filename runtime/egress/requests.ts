// The HTTP side of a run's proxy: node:http parses each connection, and its first request is
// authorized, checked against the egress rules and relayed. Every reply says `Connection: close`,
// so a request that was pipelined behind the first is dropped, and the client sends it again.
import { timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Exchange, forwardRequest, MAX_HEAD_BYTES, tunnel } from "./relay.ts";
import { closeGently, type Refusal, refuse, writeHead } from "./replies.ts";
import { parseTarget } from "./target.ts";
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

export interface ProxyContext extends UpstreamOptions {
  /** `user:password`, as a client sends it. */
  login: string;
}

interface Connection {
  headTimer: Timer;
  first?: IncomingMessage;
  pipelined: number;
}

/** Returns the function that serves each new connection. */
export function createConnectionHandler(context: ProxyContext): (client: Socket) => void {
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
      serve(exchange, context).catch(() => client.destroy());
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

  return (client) => {
    const headTimer = setTimeout(() => client.destroy(), HEAD_TIMEOUT_MS);
    client.once("close", () => clearTimeout(headTimer));
    connections.set(client, { headTimer, pipelined: 0 });
    // node:http calls this once a reply is complete.
    client.destroySoon = () => closeGently(client);
    server.emit("connection", client);
  };
}

async function serve(exchange: Exchange, context: ProxyContext): Promise<void> {
  const { request, response, earlyBytes } = exchange;
  const client = request.socket;
  const decline = (refusal: Refusal): void => {
    request.resume();
    refuse(client, refusal);
  };
  if (!isAuthorized(request, context.login)) return decline(NO_CREDENTIAL);
  const target = parseTarget(request.method ?? "", request.url ?? "");
  if (!target) return decline(BAD_TARGET);
  const upstream = await connectUpstream(target, client, context);
  if ("status" in upstream) return decline(upstream);

  if (!target.forward) {
    writeHead(client, "200 Connection Established");
    return tunnel(client, upstream, earlyBytes ?? Buffer.alloc(0));
  }
  if (earlyBytes) attachResponse(response, client);
  forwardRequest(exchange, upstream, target.forward);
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
