// Runs a user's SQL on one file, and on no other. Which file that is, the caller decides.
//
// The SQL runs in a helper process, because a query may never end and SQLite can't be interrupted from
// here. The helper writes the rows to a nameless temporary file. So a result of any size takes little
// memory, an error comes before any output, and a slow reader such as a pager holds no lock that would
// stop the app from writing.
import { closeSync } from "node:fs";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { openNamelessFile, readBatches } from "../../files/spool.ts";
import { selfCommand } from "../../process/self.ts";
import type { CellValue } from "../../protocol/diff.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { QueryReply, QueryRequest, StatementSummary } from "./messages.ts";

export interface QueryOptions extends QueryRequest {
  /** Where the rows wait to be read. The system's temporary folder may be in memory. */
  scratchFolder: string;
  /** Aborting ends the query, and rolls back what it has not committed. */
  signal: AbortSignal;
}

export interface StatementResult extends Omit<StatementSummary, "batches"> {
  /** The rows, some at a time. */
  batches(): Iterable<CellValue[][]>;
}

export interface QueryResult extends Disposable {
  /** One for each statement. Their rows can be read until this is disposed. */
  statements: StatementResult[];
}

export async function queryDatabase({ scratchFolder, signal, ...request }: QueryOptions): Promise<QueryResult> {
  using files = new DisposableStack();
  const rows = files.adopt(openNamelessFile(scratchFolder), closeSync);
  const reply = await askHelper(request, rows, signal);
  if ("error" in reply) throw new TasukuError(reply.error.code, reply.error.message, reply.error);
  const statements = reply.statements.map((summary) => ({
    ...summary,
    batches: () => readBatches<CellValue[]>(rows, summary.batches),
  }));
  const held = files.move();
  return { statements, [Symbol.dispose]: () => held.dispose() };
}

async function askHelper(request: QueryRequest, rows: number, signal: AbortSignal): Promise<QueryReply> {
  signal.throwIfAborted();
  const helper = Bun.spawn(selfCommand("query"), {
    env: { TMPDIR: tmpdir() },
    stdio: [Buffer.from(JSON.stringify(request)), "pipe", "pipe", rows],
    signal,
    killSignal: "SIGKILL",
  });
  const [reply, stderr, status] = await Promise.all([text(helper.stdout), text(helper.stderr), helper.exited]);
  if (status === 0) return JSON.parse(reply);
  signal.throwIfAborted();
  throw new TasukuError("sql_failed", `The query ended with status ${status}.\n${stderr}`.trim());
}
