// Streams the reply to a request that carried a real secret, with that secret masked.
import type { IncomingMessage, ServerResponse } from "node:http";
import { PassThrough, Transform } from "node:stream";
import { createBrotliDecompress, createGunzip } from "node:zlib";
import { createMasker, maskText } from "../secrets/mask.ts";
import { maskHeaders, readableEncoding, replyHasBody, UNREADABLE_REPLY } from "./outbound/exchange.ts";
import { cutShort, refuse, toPairs } from "./replies.ts";

const DECODERS = { identity: () => new PassThrough(), gzip: createGunzip, br: createBrotliDecompress };
const FRAMING = /^(connection|keep-alive|transfer-encoding|trailer)$/i;

/** Trailers are dropped, as they are by the Worker. */
export function relayMaskedReply(reply: IncomingMessage, response: ServerResponse, secrets: readonly Buffer[]): void {
  const client = response.req.socket;
  const { "content-encoding": contentEncoding, "transfer-encoding": framing = "chunked" } = reply.headers;
  const status = reply.statusCode ?? 502;
  const hasBody = replyHasBody(response.req.method, status);
  const encoding = hasBody ? readableEncoding(contentEncoding) : "identity";
  if (!encoding || framing.toLowerCase() !== "chunked") {
    reply.destroy();
    refuse(client, UNREADABLE_REPLY);
    return;
  }
  response.statusCode = status;
  response.statusMessage = maskText(reply.statusMessage ?? "", secrets);
  response.sendDate = false;
  response.setHeader("connection", "close");
  for (const [name, value] of maskHeaders(toPairs(reply.rawHeaders), secrets, hasBody)) {
    if (!FRAMING.test(name)) response.appendHeader(name, value);
  }
  // Sends the head now, since a stream of events may take long to begin.
  response.write("", "latin1");

  const masker = createMasker(secrets);
  const masking = new Transform({
    transform: (chunk: Buffer, _encoding, done) => done(null, masker.push(chunk)),
    flush: (done) => done(null, masker.flush()),
  });
  const decoder = DECODERS[encoding]();
  for (const stream of [reply, decoder]) stream.on("error", () => cutShort(client));
  reply.pipe(decoder).pipe(masking).pipe(response);
}
