// What promote's checks cost: the gates beside the migration that they judge, and the guard beside no guard.
import { join } from "node:path";
import { runGuarded } from "../../../runtime/statebox/promote/checks/guard.ts";
import { runShell } from "../../../runtime/statebox/sandboxes/shell.ts";
import { duringMigration, rebuild, series, verdictOn } from "../../database/loss/support.ts";
import { cleanEnv } from "../../support/programs.ts";
import { scratch } from "../../support/scratch.ts";
import { sql } from "../../support/statebox.ts";
import { inTurns, reportTimes, requireEqual } from "./measure.ts";

const TABLE = "(id INTEGER PRIMARY KEY, name TEXT, email TEXT, age INTEGER)";
const START = `CREATE TABLE t ${TABLE};
  INSERT INTO t SELECT n, 'name ' || n, n || '@example.com', n % 90 FROM ${series(100_000)}`;
const MIGRATIONS = { "a rebuild": rebuild("t", TABLE, "*"), "a rewritten column": "UPDATE t SET name = upper(name)" };
const COMMANDS = {
  "`true`": "true",
  "making and removing 10,000 files": "mkdir d; for i in $(seq 10000); do echo x > d/$i; done; rm -r d",
};

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function benchChecks() {
  for (const [name, migration] of Object.entries(MIGRATIONS)) {
    const times = await inTurns(
      () => duringMigration(START, migration, (db) => time(() => requireEqual(verdictOn(db).losses, [], "Losses"))),
      () => duringMigration(START, "", (db) => time(() => db.run(migration))),
    );
    reportTimes(`The gates, after ${name} of 100,000 rows`, times, "the migration");
  }
  const cwd = scratch("guard");
  const project = { signal: new AbortController().signal, reporter: { note() {} } };
  const database = join(cwd, "real.db");
  sql(database, "CREATE TABLE t (a)");
  const options = { cwd, env: cleanEnv(), onTerminal: false, databases: [database] };
  for (const [name, command] of Object.entries(COMMANDS)) {
    const timed = (run) => () => time(async () => requireEqual((await run(project, command, options)).code, 0, name));
    reportTimes(`Under the guard: ${name}`, await inTurns(timed(runGuarded), timed(runShell)), "unguarded");
  }
}
