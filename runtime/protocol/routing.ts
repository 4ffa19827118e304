// Finds a request's route in the route table, and calls its handler.
import { AUTHORIZATION_HEADERS } from "./http.ts";
import { type ParameterValues, refuseUnknownQuery } from "./parameters.ts";
import { type Route, rewritePath } from "./route.ts";
import { type Handlers, type OperationId, ROUTE_ENTRIES, ROUTES, type RouteInput } from "./routes.ts";

export interface RouteMatch {
  operationId: OperationId;
  route: Route;
  /** The path's parameters, still percent-encoded. */
  params: Record<string, string>;
}

const MATCHERS = ROUTE_ENTRIES.map(([operationId, route]) => {
  const escaped = route.path.replaceAll(".", "\\.");
  const source = rewritePath(escaped, (name, isRest) => `(?<${name}>${isRest ? ".*" : "[^/]+"})`);
  return { operationId, route, pattern: new RegExp(`^${source}$`) };
});

/** The routes at a path, whatever their method, in the table's order. */
export function routesAt(pathname: string): RouteMatch[] {
  return MATCHERS.flatMap(({ operationId, route, pattern }) => {
    const match = pattern.exec(pathname);
    return match ? [{ operationId, route, params: { ...match.groups } }] : [];
  });
}

/** A GET route answers HEAD too, unless its path has a HEAD route of its own. */
export function matchMethod(matches: RouteMatch[], method: string): RouteMatch | undefined {
  const exact = matches.find(({ route }) => route.method === method);
  return exact ?? (method === "HEAD" ? matchMethod(matches, "GET") : undefined);
}

/** A request that does send a token has it checked, also on a public route. */
export function needsNoToken(request: Request, pathname: string): boolean {
  if (AUTHORIZATION_HEADERS.some((name) => request.headers.has(name))) return false;
  const matches = routesAt(pathname);
  return matches.length > 0 && matches.every(({ route }) => route.isPublic);
}

/** The caller must have validated `input` against the route's schemas, which is what its type rests on. */
export async function callHandler<Context, Id extends OperationId>(
  handlers: Handlers<Context, Id>,
  operationId: Id,
  input: ParameterValues & { request: Request },
  context: Context,
): Promise<Response> {
  refuseUnknownQuery(ROUTES[operationId], input.request);
  return handlers[operationId](input as RouteInput<Id>, context);
}
