// The addresses of the views. All that a view shows follows from its URL, so each can be reloaded,
// bookmarked and gone back to.
export const TABS = ["changes", "files", "rows", "timeline", "checks"] as const;
export type Tab = (typeof TABS)[number];

export type Route = { view: "sandboxes" | "compare" } | { view: Tab; id: string };

export function parseRoute(path: string): Route | undefined {
  if (path === "/") return { view: "sandboxes" };
  if (path === "/compare") return { view: "compare" };
  const [, id, name = "changes"] = /^\/sandboxes\/([^/]+)(?:\/([a-z]+))?$/.exec(path) ?? [];
  const view = TABS.find((tab) => tab === name);
  try {
    return id && view ? { view, id: decodeURIComponent(id) } : undefined;
  } catch {
    return undefined;
  }
}

export function pathOf(route: Route): string {
  if (!("id" in route)) return route.view === "compare" ? "/compare" : "/";
  return `/sandboxes/${encodeURIComponent(route.id)}${route.view === "changes" ? "" : `/${route.view}`}`;
}

export type Params = Record<string, string | string[] | undefined>;

/** The token is in every address, since a cookie would also go to the apps on other ports of this host. */
export function queryOf(token: string, params: Params): [name: string, value: string][] {
  const entries = Object.entries({ ...params, token });
  return entries.flatMap(([name, values = []]) => [values].flat().map((value): [string, string] => [name, value]));
}

export function addressOf(token: string, route: Route, params: Params = {}): string {
  return `${pathOf(route)}?${new URLSearchParams(queryOf(token, params))}`;
}
