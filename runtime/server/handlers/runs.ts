import { DEFAULT_PAGE_SIZE, INSTANCE_HEADER, instanceChanged, readJsonBody } from "../../protocol/http.ts";
import { badParameter, waitSeconds } from "../../protocol/parameters.ts";
import { knowsQueued, withKnownState } from "../../protocol/queue.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import type { Handlers, RouteInput } from "../../protocol/routes.ts";
import type { Run, RunList } from "../../protocol/run.ts";
import { matchesFilter } from "../../protocol/run-filter.ts";
import { nextChange } from "../../runs/events/event-log.ts";
import type { Registry } from "../../runs/registry.ts";
import { findRun } from "../../runs/results.ts";
import { type RunEntry, viewRun } from "../../runs/storage/run-record.ts";
import type { ServerContext } from "../context.ts";

export const runHandlers = {
  async createRun({ query, headers, request }, { registry, settings, instanceId }) {
    const wait = waitSeconds(query.wait);
    if ((headers[INSTANCE_HEADER] ?? instanceId) !== instanceId) throw instanceChanged();
    const body = await readJsonBody(request, settings.maxRequestBytes);
    const { entry, isNew } = await registry.submit(decodeRunRequest(body));
    await waitForEnd(entry, wait, request.signal);
    const isAnswered = !entry.active || (!isNew && wait === 0);
    // Only a request with queue_seconds can get a queued run, so its sender knows that state.
    return Response.json(viewRun(entry), { status: isAnswered ? 200 : 202 });
  },

  listRuns({ query, headers }, { registry }) {
    const { runs, next_cursor } = pageOfRuns(registry, query);
    const showsQueued = knowsQueued(headers) || query.state !== undefined || query.label !== undefined;
    return Response.json({ runs: runs.map((run) => withKnownState(run, showsQueued)), next_cursor });
  },

  async getRun({ params, query, headers, request }, { registry }) {
    const entry = findRun(registry, params.id);
    await waitForEnd(entry, waitSeconds(query.wait), request.signal);
    return Response.json(withKnownState(viewRun(entry), knowsQueued(headers)));
  },

  async cancelRun({ params }, { registry }) {
    const entry = findRun(registry, params.id);
    await registry.cancel(entry);
    return Response.json(viewRun(entry));
  },

  async deleteRun({ params }, { registry }) {
    const entry = registry.entries.get(params.id);
    if (entry) await registry.remove(entry);
    return new Response(null, { status: 204 });
  },
} satisfies Partial<Handlers<ServerContext>>;

async function waitForEnd(entry: RunEntry, seconds: number, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  while (entry.active && !signal.aborted && Date.now() < deadline) {
    await nextChange(entry.events, signal, seconds === Infinity ? undefined : deadline - Date.now());
  }
}

/** A cursor is a position in the sort order, so it stays valid when the run at it is deleted. */
function cursorOf({ created_at, id }: Run): string {
  return `${String(Date.parse(created_at)).padStart(15, "0")}_${id}`;
}

function pageOfRuns({ entries }: Registry, query: RouteInput<"listRuns">["query"]): RunList {
  const { limit = DEFAULT_PAGE_SIZE, cursor } = query;
  if (cursor !== undefined && !/^\d{15}_[\w-]+$/.test(cursor)) {
    throw badParameter("cursor", "must be the next_cursor of an earlier reply");
  }
  const older = [...entries.values()]
    .filter(({ run }) => matchesFilter(run, query))
    .map((entry) => ({ entry, at: cursorOf(entry.run) }))
    .filter(({ at }) => cursor === undefined || at < cursor)
    .sort((left, right) => (left.at < right.at ? 1 : -1));
  const page = older.slice(0, limit);
  return {
    runs: page.map(({ entry }) => viewRun(entry)),
    next_cursor: older.length > limit ? (page.at(-1)?.at ?? null) : null,
  };
}
