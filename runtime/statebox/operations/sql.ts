import { Type } from "@sinclair/typebox";
import { queryDatabase, type StatementResult } from "../../database/query/query.ts";
import { CellValue } from "../../protocol/diff.ts";
import { usageError } from "../../protocol/errors.ts";
import { Count, Strict } from "../../protocol/schema.ts";
import { whilePaused } from "../confine/pause.ts";
import { MAIN } from "../databases.ts";
import { forkToQuery } from "../sandboxes/fork-to-query.ts";
import { findFork } from "../sandboxes/forks.ts";
import { markRunning } from "../sandboxes/removal-guard.ts";
import { findSandboxAt, NOW } from "../timeline/points.ts";
import { openPastDatabase } from "../timeline/read.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

export interface SqlHooks {
  /** Takes the rows while they are still on disk, so that there may be any number. The output then has none. */
  readRows?(statements: StatementResult[], source: { id: string; database: string }): Promise<void>;
}

/** The limit on rows that are returned, and so held in memory. */
const MAX_RETURNED_BYTES = 50e6;

export const sqlOperation = defineOperation({
  input: Strict({
    id: Type.Optional(
      Type.String({ description: "A sandbox's id, or ID:POINT. Inside a sandbox, that one by default" }),
    ),
    sql: Type.String({ description: "One or more statements" }),
    db: Type.Optional(Type.String({ description: "The name of a database; the main one if not given" })),
    write: Flag("Let the SQL change the sandbox's database"),
    max_rows: Type.Optional(Type.Integer({ minimum: 0, description: "The most rows to return for each statement" })),
  }),
  output: Type.Object({
    id: Type.String(),
    database: Type.String(),
    results: Type.Array(
      Type.Object({
        columns: Names,
        changes: Count,
        truncated: Type.Boolean({ description: "Whether rows beyond max_rows were left out" }),
        rows: Type.Array(Type.Array(CellValue)),
      }),
      { description: "One for each statement" },
    ),
  }),
  readOnly: false,
  offeredAs: "sql",
  async run(project, { id, sql, db = MAIN, write, max_rows }, { readRows }: SqlHooks) {
    const { sandbox, point } = await findSandboxAt(project, id);
    if (write && point !== NOW) {
      const hint = `Rewind to it, or start from it: statebox create --from ${id}`;
      throw usageError("A checkpoint never changes, so --write can't apply.", hint);
    }
    using past = point === NOW ? undefined : await openPastDatabase(project, point, findFork(project, sandbox, db));
    using running = new DisposableStack();
    if (write) running.use(await markRunning(project, sandbox));
    running.use(project.processSignals?.defer());
    using result = await whilePaused(project, past ? [] : [sandbox], () =>
      queryDatabase({
        path: past?.path ?? forkToQuery(project, sandbox, db),
        sql,
        access: write ? "write" : "read",
        maxRows: max_rows,
        maxBytes: readRows ? undefined : MAX_RETURNED_BYTES,
        scratchFolder: project.home,
        signal: project.signal,
      }),
    );
    running.dispose();
    const source = { id: sandbox.id, database: db };
    await readRows?.(result.statements, source);
    const results = result.statements.map(({ columns, changes, truncated, batches }) => {
      return { columns, changes, truncated, rows: readRows ? [] : [...batches()].flat() };
    });
    return { ...source, results };
  },
});
