// Mounts one entry of the route table on Elysia, which matches the path and validates the
// path and headers. All parameters fit the entry's schemas before the handler runs.
import { Type } from "@sinclair/typebox";
import type { Elysia } from "elysia";
import {
  type ParameterValues,
  parameterError,
  percentDecode,
  readParameters,
  readQuery,
} from "../protocol/parameters.ts";
import { type Route, restParameter, rewritePath } from "../protocol/route.ts";

export interface OperationHooks {
  handle(input: ParameterValues & { request: Request }): Promise<Response>;
  /** Answers a request whose parameters failed validation. */
  refuse(values: ParameterValues): Response;
}

export function operation(app: Elysia, route: Route, { handle, refuse }: OperationHooks): void {
  const path = rewritePath(route.path, (name, isRest) => (isRest ? "*" : `:${name}`));
  const rest = restParameter(route);
  // The query is not left to Elysia, which splits an array's values at commas and validates the pieces.
  const handler = ({
    request,
    params,
    headers,
  }: ParameterValues & { request: Request }): Response | Promise<Response> => {
    const values = { params, headers, query: readQuery(route, request) };
    return parameterError(route, values) ? refuse(values) : handle({ request, ...values });
  };
  app.route(route.method, path, handler, {
    params: Type.Object({ ...route.params }),
    headers: Type.Partial(Type.Object({ ...route.headers })),
    // The handler reads the body, after the token was checked and within its own size limit.
    parse: "none",
    // Elysia's own conversion is looser than the protocol's: it takes "1e3" for a number, and the
    // last value of a repeated parameter rather than the first.
    // An arrow function, because Elysia reads a hook's source, and prints a warning at a minified method.
    transform: (context) => {
      const inPath: Record<string, string | null> = { ...(context.params as Record<string, string>) };
      // Elysia percent-decodes a named parameter, but not a wildcard.
      if (rest) inPath[rest] = percentDecode(inPath["*"] ?? "");
      Object.assign(context, readParameters(route, context.request, inPath));
    },
    error: ({ code, params, query, headers }) =>
      code === "VALIDATION" ? refuse({ params, query, headers } as ParameterValues) : undefined,
  });
}
