// What happens to a request before it is routed, and to its connection afterwards.
import type { TasukuError } from "../protocol/errors.ts";
import { hasBearerToken, STREAM_HEADERS, unauthorized } from "../protocol/http.ts";

export interface FrontParts {
  token: string;
  route(request: Request): Response | Promise<Response>;
  refuse(error: TasukuError): Response;
  /** Called for each request that has the token. */
  onAuthorized(): void;
}

/** Longer than reverse proxies keep an idle connection, so that they are the ones to close it. */
const ANSWERED_IDLE_SECONDS = 120;

export function createFront({
  token,
  route,
  refuse,
  onAuthorized,
}: FrontParts): (request: Request, server: Bun.Server<undefined>) => Promise<Response> {
  return async (request, server) => {
    if (!hasBearerToken(request, token)) {
      const isOpen = !request.headers.has("authorization") && addressOf(request)?.pathname === "/healthz";
      return isOpen ? route(routable(request)) : refuse(unauthorized());
    }
    onAuthorized();
    // A wait or a stream may be silent for as long as its run. Any other connection is let go once it has stalled.
    server.timeout(request, 0);
    const response = await route(routable(request));
    const isStream = response.headers.get("cache-control") === STREAM_HEADERS["cache-control"];
    if (!isStream) server.timeout(request, ANSWERED_IDLE_SECONDS);
    return response;
  };
}

/** Without a usable Host, as from a load balancer's HTTP/1.0 check, Bun gives only the path. */
function addressOf({ url }: Request): URL | null {
  return URL.parse(url.startsWith("/") ? `http://localhost${url}` : url);
}

function routable(request: Request): Request {
  const { url, method, headers, signal } = request;
  if (method !== "HEAD" && !url.startsWith("/")) return request;
  const address = addressOf(request);
  if (!address) return request;
  // Elysia would answer a HEAD by reading the whole reply to count it. Bun leaves the body out by itself.
  const isGet = method === "GET" || (method === "HEAD" && !address.pathname.startsWith("/v1/blobs/"));
  return new Request(address.href, { headers, signal, ...(isGet ? {} : { method, body: request.body }) });
}
