// Reads a request's path, query and header parameters, and words the error for a bad one. The
// server and the Worker both use this, so they accept the same spellings.
import { type TInteger, type TSchema, Type } from "@sinclair/typebox";
import type { TasukuError } from "./errors.ts";
import { type ParameterSchemas, type Route, restParameter } from "./route.ts";
import { fieldErrors, invalid } from "./validate.ts";

export type ParameterValues = Record<"params" | "query" | "headers", Record<string, unknown>>;

const MAX_WAIT_SECONDS = 86_400;

export const Wait = Type.String({
  pattern: "^(true|false|\\d+(\\.\\d+)?)$",
  description: "true, or the seconds to wait for the run to finish",
  expected: `true, false, or up to ${MAX_WAIT_SECONDS} seconds`,
});

/** How long a `Wait` parameter asks to wait, in seconds: 0 without it, and Infinity for `true`. */
export function waitSeconds(wait = "false"): number {
  if (wait === "false") return 0;
  if (wait === "true") return Infinity;
  if (Number(wait) <= MAX_WAIT_SECONDS) return Number(wait);
  throw badParameter("wait", `must be ${Wait.expected}`);
}

export function WholeNumber(minimum = 0, maximum?: number): TInteger {
  const expected = `a whole number from ${minimum} to ${maximum ?? Number.MAX_SAFE_INTEGER}`;
  return Type.Integer({ minimum, ...(maximum !== undefined && { maximum }), expected });
}

export function badParameter(name: string, message: string): TasukuError {
  return invalid("The request", [{ path: `/${name}`, message }]);
}

/**
 * Converts text to the schema's type. Only the plain spelling counts, so not `1e3` or `TRUE`. Any
 * other becomes null, which fails validation.
 */
export function parseParameter(schema: TSchema, text: string | null | undefined): unknown {
  if (typeof text !== "string") return null;
  if (schema.type === "integer") return /^\d+$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : null;
  if (schema.type === "boolean") return text === "true" || text === "false" ? text === "true" : null;
  return text;
}

/** Null if `encoded` is not valid percent-encoded UTF-8. */
export function percentDecode(encoded: string): string | null {
  try {
    return decodeURIComponent(encoded);
  } catch {
    return null;
  }
}

/** The parameters that `route` declares, converted but not yet validated. Any others are ignored. */
export function readParameters(
  route: Route,
  request: Request,
  pathParameters: Record<string, string | null | undefined>,
): ParameterValues {
  return {
    params: readEach(route.params, (name, schema) => parseParameter(schema, pathParameters[name])),
    query: readQuery(route, request),
    headers: readEach(route.headers, (name, schema) => {
      const text = request.headers.get(name);
      // Some clients send an empty Last-Event-ID before they have seen an event.
      const isAbsent = text === null || (text === "" && schema.type !== "string");
      return isAbsent ? undefined : parseParameter(schema, text);
    }),
  };
}

/** Of a repeated parameter, an array gets every value, and any other type the first. */
export function readQuery(route: Route, request: Request): Record<string, unknown> {
  const search = searchOf(request);
  return readEach(route.query, (name, schema) => {
    if (!search.has(name)) return undefined;
    if (schema.type !== "array") return parseParameter(schema, search.get(name));
    return search.getAll(name).map((text) => parseParameter(schema.items, text));
  });
}

function searchOf({ url }: Request): URLSearchParams {
  return new URLSearchParams(/\?(.*)/.exec(url)?.[1]);
}

export function refuseUnknownQuery({ query = {}, isQueryStrict }: Route, request: Request): void {
  const unknown = isQueryStrict ? [...searchOf(request).keys()].find((name) => !Object.hasOwn(query, name)) : undefined;
  if (unknown !== undefined) throw badParameter(unknown, `is not one of: ${Object.keys(query).join(", ")}`);
}

function readEach(
  schemas: ParameterSchemas | undefined,
  read: (name: string, schema: TSchema) => unknown,
): Record<string, unknown> {
  const entries = Object.entries(schemas ?? {}).map(([name, schema]) => [name, read(name, schema)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** The error for the first parameter that does not fit its schema, if there is one. */
export function parameterError(route: Route, values: ParameterValues): TasukuError | undefined {
  for (const place of ["params", "query", "headers"] as const) {
    for (const [name, schema] of Object.entries(route[place] ?? {})) {
      const value = values[place][name];
      const [error] = value === undefined ? [] : fieldErrors(schema, value);
      if (!error) continue;
      if (!schema.subject) return badParameter(name + error.path, error.message);
      const path = name === restParameter(route) ? `/${name}` : "";
      return invalid(schema.subject, [{ path, message: error.message }]);
    }
  }
  return undefined;
}
