// Runs before Elysia on every request. It checks the token before any of the body is read, rewrites
// the requests that Elysia would mishandle, and sets how long the connection may stay idle.
import type { TasukuError } from "../protocol/errors.ts";
import { AUTHORIZATION_HEADERS, hasBearerToken, STREAM_HEADERS, unauthorized } from "../protocol/http.ts";
import { needsNoToken, routesAt } from "../protocol/routing.ts";

export type FetchHandler = (request: Request, server: Bun.Server<undefined>) => Promise<Response>;

export interface RequestGateOptions {
  /** Asked for each request, because the list can change. */
  tokens(): string[];
  route(request: Request): Response | Promise<Response>;
  refuse(error: TasukuError): Response;
  onAuthorized(): void;
  onRefused(fields: Record<string, unknown>): void;
}

/** Longer than reverse proxies keep an idle connection, so that they are the ones to close it. */
const AUTHORIZED_IDLE_SECONDS = 120;

export function createRequestGate({
  tokens,
  route,
  refuse,
  onAuthorized,
  onRefused,
}: RequestGateOptions): FetchHandler {
  return async (request, server) => {
    if (!tokens().some((token) => hasBearerToken(request, token))) {
      const pathname = absoluteUrl(request)?.pathname ?? "";
      if (needsNoToken(request, pathname)) return route(routable(request));
      onRefused({
        from: server.requestIP(request)?.address,
        reason: AUTHORIZATION_HEADERS.some((name) => request.headers.has(name)) ? "wrong token" : "no token",
        // The route's pattern, not the path: nothing that a stranger wrote goes into the log.
        route: routesAt(pathname)[0]?.route.path,
      });
      return refuse(unauthorized());
    }
    onAuthorized();
    // A wait or a stream may be silent for as long as its run lasts, so it has no idle timeout.
    server.timeout(request, 0);
    const response = await route(routable(request));
    const isStream = response.headers.get("cache-control") === STREAM_HEADERS["cache-control"];
    if (!isStream) server.timeout(request, AUTHORIZED_IDLE_SECONDS);
    return response;
  };
}

/** Bun gives only the path if there is no usable Host header, as in a load balancer's HTTP/1.0 check. */
function absoluteUrl({ url }: Request): URL | null {
  return URL.parse(url.startsWith("/") ? `http://localhost${url}` : url);
}

/** The request with an absolute URL, and as a GET if it is a HEAD that a GET route answers. */
function routable(request: Request): Request {
  const { url, method, headers, signal } = request;
  if (method !== "HEAD" && !url.startsWith("/")) return request;
  const address = absoluteUrl(request);
  if (!address) return request;
  // Elysia would answer a HEAD by reading the whole reply to measure it. Bun leaves the body out by itself.
  const hasHeadRoute = routesAt(address.pathname).some(({ route }) => route.method === "HEAD");
  const isGet = method === "GET" || (method === "HEAD" && !hasHeadRoute);
  return new Request(address.href, { headers, signal, ...(isGet ? {} : { method, body: request.body }) });
}
