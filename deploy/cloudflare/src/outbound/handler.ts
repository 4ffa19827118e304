import { WorkerEntrypoint } from "cloudflare:workers";
import {
  askForPlainReply,
  HOST_HEADERS,
  maskHeaders,
  NO_WEBSOCKET,
  readableEncoding,
  replyHasBody,
  UNREADABLE_REPLY,
} from "../../../../runtime/egress/outbound/exchange.ts";
import { createMasker, secretSpellings } from "../../../../runtime/secrets/mask.ts";
import { type RunAddress, runObject } from "../durable-objects.ts";

/**
 * Cloudflare sends it every HTTP and HTTPS request of one run's container. Its props identify the
 * run, and contain no secret.
 */
export class Outbound extends WorkerEntrypoint<Cloudflare.Env, RunAddress> {
  override async fetch(request: Request): Promise<Response> {
    const { method, url } = request;
    const given = [...request.headers].filter(([name]) => !HOST_HEADERS.includes(name));
    const decision = await runObject(this.env, this.ctx.props).authorize({ method, url, headers: given });
    if (!decision.allowed) return refusal(403, decision.reason);

    const hasSecrets = decision.added.length > 0;
    const headers = new Headers(hasSecrets ? askForPlainReply(decision.headers) : decision.headers);
    if (hasSecrets && headers.has("upgrade")) return refusal(NO_WEBSOCKET.status, NO_WEBSOCKET.message);
    // A redirect is returned to the container, so the request that follows it is checked too.
    const response = await fetch(url, { method, headers, body: request.body, redirect: "manual" }).catch(() => {});
    if (!response) return refusal(502, `${new URL(url).host} could not be reached.`);
    return hasSecrets ? masked(response, decision.added, replyHasBody(method, response.status)) : response;
  }
}

function refusal(status: number, reason: string): Response {
  return new Response(`tasuku-runtime: ${reason}\n`, { status, headers: { "content-type": "text/plain" } });
}

/** Masks secrets in a reply, because a service may quote the credential that it was sent. */
function masked(response: Response, secrets: string[], hasBody: boolean): Response {
  // The Workers runtime decompresses gzip and br before we read the body.
  if (hasBody && !readableEncoding(response.headers.get("content-encoding"))) {
    return refusal(UNREADABLE_REPLY.status, UNREADABLE_REPLY.message);
  }
  const spellings = secretSpellings(secrets);
  const headers = new Headers(maskHeaders([...response.headers], spellings, hasBody));
  const masker = createMasker(spellings);
  const pass = (bytes: Uint8Array, controller: TransformStreamDefaultController<Uint8Array>): void => {
    if (bytes.length > 0) controller.enqueue(bytes);
  };
  const body = response.body?.pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => pass(masker.push(chunk), controller),
      flush: (controller) => pass(masker.flush(), controller),
    }),
  );
  return new Response(body, { status: response.status, headers });
}
