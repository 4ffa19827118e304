// What an entry of the route table (routes.ts) can declare.
import type { TSchema } from "@sinclair/typebox";

/**
 * Parameters by name. A schema describes the value that the handler gets: a string, an integer, a
 * boolean or, for a query parameter that may be repeated, an array of those. Besides JSON Schema's
 * keywords it may have `expected`, which completes "must be ..." in an error, and, in a path,
 * `subject`, which is what the error calls the parameter.
 */
export type ParameterSchemas = Readonly<Record<string, TSchema>>;

export interface Content {
  mediaType: string;
  schema: TSchema;
}

export interface Route {
  method: "GET" | "HEAD" | "POST" | "PUT" | "DELETE";
  /** `{id}` matches one segment. `{name*}` matches the rest of the path, slashes included. */
  path: string;
  summary: string;
  /** Also answers a request that has no Authorization header. */
  isPublic?: boolean;
  /** One for each name in `path`. */
  params?: ParameterSchemas;
  /** All are optional. */
  query?: ParameterSchemas;
  /** Any other query parameter is refused. It may be a misspelt filter, and the reply would look like an answer to it. */
  isQueryStrict?: boolean;
  /** All are optional. Names are in lower case. */
  headers?: ParameterSchemas;
  /** The handler reads the body itself, within its own size limit. */
  body?: Content;
  /** By status. Errors are left out: every route can answer with a `Problem`. */
  replies: Record<number, { description: string; content?: Content }>;
}

/** The path with each `{name}` or `{name*}` replaced, for a router or document with another syntax. */
export function rewritePath(path: string, spell: (name: string, isRest: boolean) => string): string {
  return path.replace(/\{(\w+)(\*?)\}/g, (_, name: string, star: string) => spell(name, star !== ""));
}

/** The name of the route's `{name*}` parameter, if it has one. */
export function restParameter({ path }: Route): string | undefined {
  return /\{(\w+)\*\}$/.exec(path)?.[1];
}
