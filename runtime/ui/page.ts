// Makes the body of one page. It runs in the helper process.

import { html, type Markup } from "../changes/report/markup.ts";
import { toTasukuError } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import { silentReporter } from "../statebox/context.ts";
import { asContent, problem } from "./document.ts";
import type { Page, PageRequest } from "./page-maker.ts";
import type { Route } from "./routes.ts";
import type { Visit } from "./visit.ts";

export async function renderPage({ cwd, token, route, search, cache }: PageRequest): Promise<Page> {
  const warnings: Warning[] = [];
  const query = new URLSearchParams(search);
  const reporter = silentReporter({ warn: (warning) => void warnings.push(warning) });
  const context = { cwd, signal: new AbortController().signal, reporter };
  let status = 200;
  const fail = (error: unknown): Markup => {
    const { code, message, hint, kind } = toTasukuError(error);
    status = code.endsWith("_not_found") ? 404 : { usage: 400, refused: 409, failed: 500 }[kind];
    return problem(message, hint);
  };
  const visit = { context, query, token, cache, isRefresh: query.has("live"), fail };
  const view = await render(route, visit).catch((error) => asContent(fail(error)));
  const notes = [...new Set(warnings.map(({ message }) => message))].map(
    (text) => html`<p class="ui-notice">${text}</p>`,
  );
  return { status, body: html`${notes}${view}`.html };
}

async function render(route: Route, visit: Visit): Promise<Markup> {
  if ("id" in route) return (await import("./views/sandbox.ts")).sandboxView(visit, route.id, route.view);
  if (route.view === "compare") return (await import("./views/compare.ts")).compareView(visit);
  return (await import("./views/sandboxes.ts")).sandboxesView(visit);
}
