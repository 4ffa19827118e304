// Carries traffic between a client and a host that the rules have allowed. A plain HTTP request is
// parsed and sent anew, so the host gets that request and nothing that follows it. Raw bytes flow
// only in a CONNECT tunnel, or after the host has accepted an upgrade.
import { type IncomingMessage, type OutgoingMessage, type ServerResponse, request as sendRequest } from "node:http";
import type { Socket } from "node:net";
import { maskText } from "../secrets/mask.ts";
import { relayMaskedReply } from "./masked-reply.ts";
import { maskHeaders } from "./outbound/exchange.ts";
import { cutShort, type Header, refuse, toPairs, writeHead } from "./replies.ts";

/** For the head of a request, and of a reply. */
export const MAX_HEAD_BYTES = 64 * 1024;

const DROPPED_FROM_REQUEST = ["host", "connection", "keep-alive", "proxy-authorization", "proxy-connection"];
const DROPPED_FROM_REPLY = ["connection", "keep-alive"];

export interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  /** Only for a request to upgrade: the bytes that arrived after it. */
  earlyBytes?: Buffer | undefined;
}

/** What to ask a host for. */
export interface Forward {
  path: string;
  authority: string;
  headers: Header[];
  /** The spellings of the real secrets in `headers`, to be masked in the reply. */
  secrets?: readonly Buffer[];
}

/** Joins two sockets. Either side may close its half and go on reading. */
export function tunnel(client: Socket, upstream: Socket, earlyBytes: Buffer): void {
  if (earlyBytes.length > 0) upstream.write(earlyBytes);
  client.pipe(upstream);
  upstream.on("error", () => client.destroy()).pipe(client);
}

/** Sends one request over `upstream`, and streams its reply back. */
export function forwardRequest(
  { request, response, earlyBytes }: Exchange,
  upstream: Socket,
  { path, authority, headers, secrets }: Forward,
): void {
  const client = request.socket;
  const outgoing = sendRequest({
    createConnection: () => upstream,
    method: request.method,
    path,
    setHost: false,
    maxHeaderSize: MAX_HEAD_BYTES,
  });
  outgoing.maxHeadersCount = 0;

  let hasReply = false;
  outgoing.on("error", () => {});
  outgoing.on("close", () => {
    // Discard the rest of the body, so that a client that is still sending gets to read its reply.
    request.unpipe(outgoing).resume();
    if (!hasReply) refuse(client, { status: 502, message: `${authority} sent no HTTP reply.` });
  });
  outgoing.on("information", ({ statusCode, statusMessage, rawHeaders }) => {
    if (request.httpVersion === "1.0") return;
    const status = `${statusCode} ${maskText(statusMessage, secrets ?? [])}`;
    const interim = secrets ? maskHeaders(toPairs(rawHeaders), secrets, false) : toPairs(rawHeaders);
    // Interim replies have no backpressure, so a host may not send more than the client reads.
    if (!writeHead(client, status, interim)) outgoing.destroy();
  });
  outgoing.on("response", (reply) => {
    hasReply = true;
    try {
      if (secrets) relayMaskedReply(reply, response, secrets);
      else relayReply(reply, response);
    } catch {
      // node:http reads some status lines that it refuses to write.
      hasReply = false;
      outgoing.destroy();
    }
  });

  // A client that closes its half may have left, and only the host can tell whether to go on.
  const passOnEnd = (): void => void upstream.end();
  if (earlyBytes) {
    outgoing.on("upgrade", (reply, _socket, hostBytes) => {
      hasReply = true;
      client.off("end", passOnEnd);
      writeHead(client, `101 ${reply.statusMessage}`, toPairs(reply.rawHeaders));
      client.write(hostBytes);
      tunnel(client, upstream, earlyBytes);
    });
  }
  outgoing.on("finish", () => {
    if (!client.readableEnded) client.once("end", passOnEnd);
    else if (!earlyBytes?.length) passOnEnd();
  });

  outgoing.setHeader("host", authority).setHeader("connection", earlyBytes ? "upgrade" : "close");
  copyMessage(request, outgoing, headers, earlyBytes ? DROPPED_FROM_REQUEST : [...DROPPED_FROM_REQUEST, "upgrade"]);
}

function relayReply(reply: IncomingMessage, response: ServerResponse): void {
  const client = response.req.socket;
  reply.on("error", () => cutShort(client));
  response.statusCode = reply.statusCode ?? 502;
  response.statusMessage = reply.statusMessage ?? "";
  response.sendDate = false;
  response.setHeader("connection", "close");
  const unknownToClient = response.req.httpVersion === "1.0" ? ["transfer-encoding"] : [];
  copyMessage(reply, response, toPairs(reply.rawHeaders), [...DROPPED_FROM_REPLY, ...unknownToClient]);
}

/** Streams headers, body and trailers. */
function copyMessage(from: IncomingMessage, to: OutgoingMessage, headers: Header[], dropped: string[]): void {
  // Removing these stops node:http from adding its own, so the body is framed as its sender chose.
  to.removeHeader("content-length");
  to.removeHeader("transfer-encoding");
  for (const [name, value] of headers) {
    if (!dropped.includes(name.toLowerCase())) to.appendHeader(name, value);
  }
  // Only a chunked body can have trailers, and node:http throws if any other announces them.
  if (!to.hasHeader("transfer-encoding")) to.removeHeader("trailer");
  // Sends the head now. flushHeaders() would encode it as UTF-8, which changes bytes above 127.
  to.write("", "latin1");
  from.on("end", () => to.addTrailers(toPairs(from.rawTrailers))).pipe(to);
}
