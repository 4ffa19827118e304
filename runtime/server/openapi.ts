import { toOpenAPISchema } from "@elysiajs/openapi";
import type { AnyElysia } from "elysia";
import { OPERATIONS, type OperationId, SCHEMAS } from "../protocol/routes.ts";
import { PROTOCOL_VERSION } from "../protocol/version.ts";

/** The paths come from the routes that are really mounted. */
export function openApiDocument(app: AnyElysia): object {
  const paths = Object.entries(toOpenAPISchema(app, { staticFile: false }).paths).map(([path, methods]) => {
    const operations = Object.entries(methods as Record<string, { operationId: OperationId }>);
    const described = operations.map(([method, { operationId }]) => [
      method,
      { operationId, ...OPERATIONS[operationId] },
    ]);
    return [path.replace("*", "{name}"), Object.fromEntries(described)];
  });
  return {
    openapi: "3.1.0",
    info: { title: "tasuku-runtime", version: String(PROTOCOL_VERSION) },
    security: [{ bearer: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { bearer: { type: "http", scheme: "bearer" } },
      schemas: JSON.parse(JSON.stringify(SCHEMAS, withoutErrorWording)),
    },
  };
}

/** These two keywords are ours, and only word a validation error. */
function withoutErrorWording(key: string, value: unknown): unknown {
  return (key === "expected" || key === "keys") && typeof value === "string" ? undefined : value;
}
