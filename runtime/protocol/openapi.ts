// Builds the OpenAPI document from the route table. The server and the Worker both serve it.
import { Diff } from "./diff.ts";
import { RunEvent } from "./events.ts";
import { Health, Problem } from "./health.ts";
import { TOKEN_HEADER } from "./http.ts";
import { RunRequest } from "./request.ts";
import { type Content, type ParameterSchemas, type Route, rewritePath } from "./route.ts";
import { ROUTE_ENTRIES } from "./routes.ts";
import { BlobReceipt, Run, RunList } from "./run.ts";
import { PROTOCOL_VERSION } from "./version.ts";

/** A body or reply with one of these schemas refers to it by name. Any other is written in place. */
export const NAMED_SCHEMAS = { RunRequest, Run, RunList, RunEvent, Diff, Health, BlobReceipt, Problem };

/** Our own schema keywords, which only word a validation error. */
const WORDING_KEYWORDS = ["expected", "keys", "subject"];

const SECURITY_SCHEMES = {
  bearer: { type: "http", scheme: "bearer" },
  behindProxy: { type: "apiKey", in: "header", name: TOKEN_HEADER, description: "Bearer TOKEN" },
};
const SECURITY = Object.keys(SECURITY_SCHEMES).map((name) => ({ [name]: [] }));

const PROBLEM_REPLY = {
  description: "A problem with a stable code",
  content: { mediaType: "application/problem+json", schema: Problem },
};

export function openApiDocument(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [operationId, route] of ROUTE_ENTRIES) {
    const path = rewritePath(route.path, (name) => `{${name}}`);
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: { operationId, ...describeRoute(route) } };
  }
  const document = {
    openapi: "3.1.0",
    info: { title: "tasuku-runtime", version: String(PROTOCOL_VERSION) },
    security: SECURITY,
    paths,
    components: { securitySchemes: SECURITY_SCHEMES, schemas: NAMED_SCHEMAS },
  };
  return JSON.parse(JSON.stringify(document, withoutWording));
}

function describeRoute({ summary, isPublic, params, query, headers, body, replies }: Route): object {
  const responses = Object.entries({ ...replies, default: PROBLEM_REPLY }).map(([status, reply]) => [
    status,
    { description: reply.description, content: reply.content && describeContent(reply.content) },
  ]);
  return {
    summary,
    parameters: [
      ...describeParameters("path", params),
      ...describeParameters("query", query),
      ...describeParameters("header", headers),
    ],
    responses: Object.fromEntries(responses),
    requestBody: body && { required: true, content: describeContent(body) },
    security: isPublic ? [{}, ...SECURITY] : undefined,
  };
}

function describeParameters(place: "path" | "query" | "header", schemas: ParameterSchemas = {}): object[] {
  return Object.entries(schemas).map(([name, { description, ...schema }]) => ({
    name,
    in: place,
    required: place === "path",
    schema,
    description,
  }));
}

function describeContent({ mediaType, schema }: Content): object {
  const name = Object.entries(NAMED_SCHEMAS).find(([, named]) => named === schema)?.[0];
  return { [mediaType]: { schema: name ? { $ref: `#/components/schemas/${name}` } : schema } };
}

/** A field of the same name has a schema as its value, not a string, and stays. */
function withoutWording(key: string, value: unknown): unknown {
  return WORDING_KEYWORDS.includes(key) && typeof value === "string" ? undefined : value;
}
