// Which file `statebox sql` opens.

import { lstatSync, statSync } from "node:fs";
import { TasukuError } from "../../protocol/errors.ts";
import { MAIN, realDatabases } from "../databases.ts";
import type { Sandbox } from "../ledger/records.ts";
import { type Project, refusal } from "../project.ts";
import { findFork, forkIsInPlace } from "./forks.ts";
import { refuseDiscarded } from "./lookup.ts";
import { describeStray, strayDatabases } from "./strays.ts";

/** Refuses a fork that was replaced by a link, through which a write could reach a real database. */
export function forkToQuery(project: Project, sandbox: Sandbox, name = MAIN): string {
  refuseDiscarded(sandbox);
  const { fork } = findFork(project, sandbox, name);
  // As in a diff, a database that the app made anew stands for the fork, also before it is adopted.
  const stray = strayDatabases(project, sandbox).find((candidate) => candidate.name === name);
  if (stray?.obstacle) project.reporter.warn({ code: "database_link_replaced", message: describeStray(stray) });
  const path = stray && !stray.obstacle ? stray.path : fork;
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) {
    const hint = `Start the app or run statebox migrate ${sandbox.id}, to make it again.`;
    throw new TasukuError("database_missing", `The database of ${sandbox.id}, ${fork}, is gone.`, { hint });
  }
  const isReal = realDatabases(project).some((database) => {
    const real = statSync(database.path, { throwIfNoEntry: false });
    return real?.dev === stats.dev && real.ino === stats.ino;
  });
  if (stats.isFile() && !isReal && forkIsInPlace(project, sandbox, fork)) return path;
  throw refusal("sql_not_allowed", `${path} was replaced by a link, so it is not the sandbox's own database.`);
}
