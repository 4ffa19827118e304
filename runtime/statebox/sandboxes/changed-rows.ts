// Every changed row of one table, from the same comparison as the diff.
//
// The rows go to a file before anyone reads them. So any number takes little memory, an error comes
// before any output, and a slow reader such as a pager holds no lock that would stop the app.
import { existsSync } from "node:fs";
import { compareDatabase, type DatabaseChanges } from "../../changes/database-changes.ts";
import type { Listing } from "../../database/rows/pair.ts";
import { countOf, readRuns } from "../../database/rows/runs.ts";
import type { Table } from "../../database/schema.ts";
import { fold } from "../../database/sql.ts";
import type { Spool } from "../../files/spool.ts";
import type { Code } from "../../protocol/codes/catalog.ts";
import type { RowSample } from "../../protocol/diff.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { nearest } from "../../protocol/nearest.ts";
import { compareSides, findSides, rangeOf } from "../compare/against.ts";
import type { Sandbox } from "../ledger/records.ts";
import type { Project } from "../project.ts";
import { compareAt } from "../timeline/diff.ts";
import { findPoint, NOW, pointName } from "../timeline/points.ts";
import { makeScratch } from "../timeline/storage.ts";
import { forkToQuery } from "./fork-to-query.ts";
import { findFork, type SandboxDatabase } from "./forks.ts";
import { savedFork, unpackBaseline } from "./packed.ts";
import { snapshotPath } from "./snapshots.ts";

export interface RowsRequest {
  table: string;
  db: string;
  from?: string | undefined;
  to?: string | undefined;
  against?: string | undefined;
  kind?: RowSample["op"] | undefined;
  key?: string | undefined;
  context?: boolean | undefined;
  offset: number;
  limit: number;
}

export interface RowsFound {
  table: string;
  range?: { from: string; to: string };
  columns: string[];
  inserted: number;
  updated: number;
  deleted: number;
  total: number;
}

/** Fills `rows` with the requested stretch, and returns the counts. */
export async function listChangedRows(
  project: Project,
  sandbox: Sandbox,
  request: RowsRequest,
  rows: Spool<RowSample>,
): Promise<RowsFound> {
  const names = new Set<string>();
  let found: RowsFound | undefined;
  const listing: Listing = {
    key: request.key,
    withContext: request.context,
    wants(table) {
      names.add(table);
      if (fold(table) !== fold(request.table)) return false;
      // A read that is repeated starts afresh, and `take` is not called for a table whose pages are equal.
      found = { table, columns: [], inserted: 0, updated: 0, deleted: 0, total: 0 };
      rows.fill([]);
      return true;
    },
    take(runs, tables) {
      rows.fill(readRuns(runs, request.kind, request));
      found = {
        table: tables[0]?.name ?? request.table,
        columns: columnNames(tables),
        inserted: countOf(runs, "insert"),
        updated: countOf(runs, "update"),
        deleted: countOf(runs, "delete"),
        total: countOf(runs, request.kind),
      };
    },
  };
  const { changes, range } = await compare(project, sandbox, request, listing);
  // A diff goes on with a warning. Here, rows that were not compared must not read as no rows.
  const [problem] = changes.warnings;
  if (problem) throw new TasukuError(problem.code as Code, problem.message);
  if (found) return { ...found, ...(range && { range }) };
  const likely = names.size > 0 && nearest(request.table, [...names]);
  throw new TasukuError("unknown_table", `The diff of ${sandbox.id} has no table ${request.table}.`, {
    hint: likely ? `Did you mean ${likely}?` : `statebox diff ${sandbox.id} --stat names the tables that changed.`,
    kind: "usage",
  });
}

function columnNames(tables: Table[]): string[] {
  return [...new Set(tables.flatMap(({ columns }) => columns.map(({ name }) => name)))];
}

async function compare(
  project: Project,
  sandbox: Sandbox,
  { db, from, to, against }: RowsRequest,
  listing: Listing,
): Promise<{ changes: DatabaseChanges; range?: RowsFound["range"] }> {
  const database = findFork(project, sandbox, db);
  if (against !== undefined) {
    const sides = await findSides(project, sandbox, { against, from, to });
    using scratch = await makeScratch(project);
    const changes = await compareSides(project, sides, db, { scratch: scratch.path, samples: 0, listing });
    return { changes, range: rangeOf(sides) };
  }
  if (from === undefined && to === undefined) {
    const baseline = snapshotPath(project, database.baseline_sha256 ?? "");
    const { bookkeepingTables } = project.config.migrations;
    const isDiscarded = sandbox.state === "discarded";
    using unpacked = isDiscarded ? await makeScratch(project) : undefined;
    const fork = unpacked
      ? savedByDiscard(project, sandbox, database, unpacked.path)
      : forkToQuery(project, sandbox, db);
    return { changes: compareDatabase({ baseline, fork, samples: 0, listing, bookkeepingTables }) };
  }
  const [before, after] = [
    await findPoint(project, sandbox, from ?? "0"),
    await findPoint(project, sandbox, to ?? NOW),
  ];
  const fork = [before, after].includes(NOW) ? forkToQuery(project, sandbox, db) : database.fork;
  using scratch = await makeScratch(project);
  const wanted = { before, after, scratch: scratch.path, samples: 0, listing };
  const changes = await compareAt(project, { ...database, fork }, wanted);
  return { changes, range: { from: pointName(before), to: pointName(after) } };
}

function savedByDiscard(project: Project, sandbox: Sandbox, database: SandboxDatabase, scratch: string): string {
  const saved = savedFork(project, sandbox, database.name, scratch);
  const baseline = database.baseline_sha256 ?? "";
  if (saved) unpackBaseline(project, baseline);
  if (saved && existsSync(snapshotPath(project, baseline))) return saved;
  const gone = saved ? "its baseline was pruned" : "no copy of its database was kept";
  throw new TasukuError("diff_unavailable", `${sandbox.id} was discarded, and ${gone}.`, {
    hint: `statebox diff ${sandbox.id} shows what was saved of its changes.`,
  });
}
