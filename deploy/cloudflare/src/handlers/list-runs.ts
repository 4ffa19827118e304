import { DEFAULT_PAGE_SIZE } from "../../../../runtime/protocol/http.ts";
import { badParameter, parseParameter, WholeNumber } from "../../../../runtime/protocol/parameters.ts";
import type { RouteInput } from "../../../../runtime/protocol/routes.ts";
import type { WorkerContext } from "../context.ts";
import { registry, runObject } from "../durable-objects.ts";

/** Here a cursor is a run's position in the registry. Clients treat it as opaque text. */
const Cursor = WholeNumber();

export async function listRuns({ query, request }: RouteInput<"listRuns">, { env }: WorkerContext): Promise<Response> {
  const { limit = DEFAULT_PAGE_SIZE, cursor } = query;
  const before = cursor === undefined ? Number.MAX_SAFE_INTEGER : parseParameter(Cursor, cursor);
  if (typeof before !== "number") throw badParameter("cursor", `must be ${Cursor.expected}`);
  const rows = await registry(env).list(before, limit + 1);
  const page = rows.slice(0, limit);
  const runs = await Promise.all(
    page.map(async (row) => {
      const reply = await runObject(env, row).fetch(new URL(`/v1/runs/${row.id}`, request.url));
      return reply.ok ? [await reply.json()] : [];
    }),
  );
  const next_cursor = rows.length > limit ? String(page.at(-1)?.position) : null;
  return Response.json({ runs: runs.flat(), next_cursor });
}
