import { Type } from "@sinclair/typebox";
import { OPS } from "../../database/rows/runs.ts";
import { createSpool } from "../../files/spool.ts";
import { Diff, RowContext, RowSample } from "../../protocol/diff.ts";
import { Count, OneOf, Strict } from "../../protocol/schema.ts";
import { comparedSandboxes } from "../compare/against.ts";
import { whilePaused } from "../confine/pause.ts";
import { MAIN } from "../databases.ts";
import { listChangedRows } from "../sandboxes/changed-rows.ts";
import { findSandbox } from "../sandboxes/lookup.ts";
import { Point } from "./checkpoint-view.ts";
import { defineOperation } from "./operation.ts";
import { Against, Flag, Names, OptionalSandboxId } from "./schemas.ts";

const DEFAULT_PAGE = 100;
const MAX_PAGE = 1000;
const NO_LIMIT = 2 ** 52;

const RowsHead = Type.Object({
  id: Type.String(),
  database: Type.String(),
  table: Type.String(),
  range: Diff.properties.range,
  columns: { ...Names, description: "In the table's order, then those that it no longer has" },
  inserted: { ...Count, description: "This and the next two count the rows that match `key`" },
  updated: Count,
  deleted: Count,
  total: { ...Count, description: "The rows that match `key` and `kind`" },
  offset: Count,
});
export type RowsHead = typeof RowsHead.static;

export interface RowsHooks {
  /** Takes the rows while they are on disk, so there is no limit unless one is given. The output then has none. */
  readRows?(batches: () => Iterable<RowSample[]>, head: RowsHead): Promise<void>;
}

export const rowsOperation = defineOperation({
  input: Strict({
    id: OptionalSandboxId,
    table: Type.String({ description: "As the diff names it" }),
    db: Type.Optional(Type.String({ description: "The name of a database; the main one if not given" })),
    from: Type.Optional(Point),
    to: Type.Optional(Point),
    against: Against,
    kind: Type.Optional(OneOf(...OPS)),
    key: Type.Optional(Type.String({ description: "A primary key, its parts between commas. * stands for any text" })),
    context: Flag("Give each update some unchanged cells, and the changed parts of its long values"),
    offset: Type.Optional(Type.Integer({ minimum: 0, maximum: NO_LIMIT })),
    limit: Type.Optional(Type.Integer({ minimum: 0, maximum: MAX_PAGE, description: `${DEFAULT_PAGE} by default` })),
  }),
  output: Type.Object({
    ...RowsHead.properties,
    rows: Type.Array(Type.Object({ ...RowSample.properties, context: Type.Optional(RowContext) }), {
      description: "Inserts, then updates, then deletes",
    }),
  }),
  readOnly: true,
  async run(project, { id, db = MAIN, offset = 0, limit, ...filters }, { readRows }: RowsHooks) {
    const sandbox = findSandbox(project, id);
    using rows = createSpool<RowSample>(project.home);
    const request = { ...filters, db, offset, limit: limit ?? (readRows ? NO_LIMIT : DEFAULT_PAGE) };
    const read = await comparedSandboxes(project, sandbox, filters.against);
    const counts = await whilePaused(project, read, () => listChangedRows(project, sandbox, request, rows));
    const head = { id: sandbox.id, database: db, ...counts, offset };
    await readRows?.(rows.batches, head);
    return { ...head, rows: readRows ? [] : [...rows.batches()].flat() };
  },
});
