import { DEFAULT_PAGE_SIZE } from "../../../../runtime/protocol/http.ts";
import { badParameter, parseParameter, WholeNumber } from "../../../../runtime/protocol/parameters.ts";
import { knowsQueued, QUEUED_FEATURE, withKnownState } from "../../../../runtime/protocol/queue.ts";
import type { RouteInput } from "../../../../runtime/protocol/routes.ts";
import type { Run } from "../../../../runtime/protocol/run.ts";
import { matchesFilter } from "../../../../runtime/protocol/run-filter.ts";
import type { WorkerContext } from "../context.ts";
import { registry, runObject } from "../durable-objects.ts";

/** Here a cursor is a run's position in the registry. Clients treat it as opaque text. */
const Cursor = WholeNumber();

export async function listRuns(
  { query, headers, request }: RouteInput<"listRuns">,
  { env }: WorkerContext,
): Promise<Response> {
  const { limit = DEFAULT_PAGE_SIZE, cursor } = query;
  const before = cursor === undefined ? Number.MAX_SAFE_INTEGER : parseParameter(Cursor, cursor);
  if (typeof before !== "number") throw badParameter("cursor", `must be ${Cursor.expected}`);
  const showsQueued = knowsQueued(headers) || query.state !== undefined || query.label !== undefined;
  const runs: Run[] = [];
  // A run may turn out not to match, or to be gone, so the page is filled up from older ones.
  for (let position = before; ; ) {
    const wanted = limit - runs.length;
    const rows = await registry(env).list(position, wanted + 1, query);
    const batch = rows.slice(0, wanted);
    const found = await Promise.all(
      batch.map(async (row) => {
        const url = new URL(`/v1/runs/${row.id}`, request.url);
        const reply = await runObject(env, row).fetch(url, { headers: QUEUED_FEATURE });
        return reply.ok ? [await reply.json<Run>()] : [];
      }),
    );
    const matching = found.flat().filter((run) => matchesFilter(run, query));
    runs.push(...matching.map((run) => withKnownState(run, showsQueued)));
    position = batch.at(-1)?.position ?? position;
    if (rows.length <= wanted) return Response.json({ runs, next_cursor: null });
    if (runs.length === limit) return Response.json({ runs, next_cursor: String(position) });
  }
}
