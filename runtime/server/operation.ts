import type { OperationId } from "../protocol/routes.ts";

/** No route lets Elysia parse a body: each reads its own, after the token was checked and within its own limit. */
export function as(operationId: OperationId): { parse: "none"; detail: { operationId: OperationId } } {
  return { parse: "none", detail: { operationId } };
}

export function queryOf(request: Request): URLSearchParams {
  return new URLSearchParams(/\?(.*)/.exec(request.url)?.[1]);
}
