// What a view is given: the request's parameters, a context for operations, and a way to link.
import type { Markup } from "../changes/report/markup.ts";
import { usageError } from "../protocol/errors.ts";
import type { Context } from "../statebox/context.ts";
import { addressOf, type Params, type Route } from "./routes.ts";

export interface Visit {
  context: Context;
  query: URLSearchParams;
  token: string;
  cache: string;
  /** An open page asks again for its live parts. What is not live, such as a diff, is then left out. */
  isRefresh: boolean;
  /** Gives the page the error's status, and returns what to show in place of the part that failed. */
  fail(error: unknown): Markup;
}

export const link = ({ token }: Visit, route: Route, params?: Params): string => addressOf(token, route, params);

/** An empty field of a form counts as not given. */
export const param = ({ query }: Visit, name: string): string | undefined => query.get(name) || undefined;

/** Counted from 1. */
export function pageNumber(visit: Visit, name = "page"): number {
  const typed = param(visit, name) ?? "1";
  if (/^[1-9]\d{0,11}$/.test(typed)) return Number(typed);
  throw usageError(`There is no page ${typed}.`);
}

/** What a sandbox is compared with. With none of these, its base. */
export type Range = Record<"from" | "to" | "against", string | undefined>;

export function rangeOf(visit: Visit): Range {
  return { from: param(visit, "from"), to: param(visit, "to"), against: param(visit, "against") };
}

/** As flags of `statebox diff`. */
export function flagsOf(params: Record<string, string | undefined>): string[] {
  return Object.entries(params).flatMap(([name, value]) => (value === undefined ? [] : [`--${name}`, value]));
}
