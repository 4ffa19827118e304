import type { AnyElysia, Elysia } from "elysia";
import {
  DEFAULT_PAGE_SIZE,
  INSTANCE_HEADER,
  instanceChanged,
  MAX_PAGE_SIZE,
  parseCount,
  parseWait,
  readJsonBody,
} from "../../protocol/http.ts";
import { RunId } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import type { Run, RunList } from "../../protocol/run.ts";
import { decode, invalid } from "../../protocol/validate.ts";
import { nextChange } from "../../runs/events/event-log.ts";
import type { Registry } from "../../runs/registry.ts";
import { findRun } from "../../runs/results.ts";
import { type RunEntry, viewRun } from "../../runs/storage/run-record.ts";
import { as, queryOf } from "../operation.ts";

export function addRunRoutes(
  app: Elysia,
  registry: Registry,
  server: { instanceId: string; maxRequestBytes: number },
): AnyElysia {
  return app
    .post(
      "/v1/runs",
      async ({ request }) => {
        const wait = parseWait(queryOf(request).get("wait"));
        if ((request.headers.get(INSTANCE_HEADER) ?? server.instanceId) !== server.instanceId) throw instanceChanged();
        const { entry, isNew } = await registry.submit(
          decodeRunRequest(await readJsonBody(request, server.maxRequestBytes)),
        );
        await waitForEnd(entry, wait, request.signal);
        const isAnswered = !entry.active || (!isNew && wait === 0);
        return Response.json(viewRun(entry), { status: isAnswered ? 200 : 202 });
      },
      as("createRun"),
    )
    .get("/v1/runs", ({ request }) => Response.json(listRuns(registry, queryOf(request))), as("listRuns"))
    .get(
      "/v1/runs/:id",
      async ({ params, request }) => {
        const entry = findRun(registry, params.id);
        await waitForEnd(entry, parseWait(queryOf(request).get("wait")), request.signal);
        return Response.json(viewRun(entry));
      },
      as("getRun"),
    )
    .post(
      "/v1/runs/:id/cancel",
      async ({ params }) => {
        const entry = findRun(registry, params.id);
        await registry.cancel(entry);
        return Response.json(viewRun(entry));
      },
      as("cancelRun"),
    )
    .delete(
      "/v1/runs/:id",
      async ({ params }) => {
        const entry = registry.entries.get(decode(RunId, params.id, "The run's id"));
        if (entry) await registry.remove(entry);
        return new Response(null, { status: 204 });
      },
      as("deleteRun"),
    );
}

async function waitForEnd(entry: RunEntry, seconds: number, signal: AbortSignal): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  while (entry.active && !signal.aborted && Date.now() < deadline) {
    await nextChange(entry.events, signal, seconds === Infinity ? undefined : deadline - Date.now());
  }
}

/** A cursor is a position in the order, not a run, so it stays good when that run is deleted. */
function listRuns({ entries }: Registry, query: URLSearchParams): RunList {
  const limit = parseCount("limit", query.get("limit"), { min: 1, max: MAX_PAGE_SIZE }) ?? DEFAULT_PAGE_SIZE;
  const cursor = query.get("cursor");
  if (cursor !== null && !/^\d{15}_[\w-]+$/.test(cursor)) {
    throw invalid("The request", [{ path: "/cursor", message: "must be the next_cursor of an earlier reply" }]);
  }
  const position = ({ created_at, id }: Run): string => `${String(Date.parse(created_at)).padStart(15, "0")}_${id}`;
  const older = [...entries.values()]
    .map((entry) => ({ entry, at: position(entry.run) }))
    .filter(({ at }) => cursor === null || at < cursor)
    .sort((left, right) => (left.at < right.at ? 1 : -1));
  const page = older.slice(0, limit);
  return {
    runs: page.map(({ entry }) => viewRun(entry)),
    next_cursor: older.length > limit ? (page.at(-1)?.at ?? null) : null,
  };
}
