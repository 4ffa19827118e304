import { expect } from "bun:test";
import { copyFileSync, readFileSync } from "node:fs";
import { countHandEdits } from "../../../runtime/database/merge/hand-edits.ts";
import { applyMerge, planMerge } from "../../../runtime/database/merge/merge.ts";
import { asConnection, openUnguarded } from "../../../runtime/database/unguarded.ts";
import { copyOf, create, rows, run } from "../support.ts";

/**
 * A merge as promote makes it. The plan is made after the app's edits `ours`. The app then writes `late`, and the
 * migration and the rows go into one transaction. `$run` in the migration is a number that differs at each run.
 */
export function promoteRows({ setup, migration = "", ours = "", late = "", theirs = "", write = run, ...options }) {
  let runs = 0;
  const migrationSql = () => migration.replaceAll("$run", String(++runs));
  const copy = (path, sql) => write(copyOf(path), `${sql}; SELECT 1`);
  const baseline = write(create(""), setup);
  const files = {
    theirsPath: copy(baseline, `${migrationSql()}; ${theirs}`),
    basePath: copy(baseline, migrationSql()),
    secondBasePath: migration ? copy(baseline, migrationSql()) : undefined,
    isBookkeeping: () => false,
  };
  const planned = copy(baseline, ours);
  const unmigrated = migration ? { basePath: baseline, oursPath: planned } : undefined;
  using plan = planMerge({ ...files, oursPath: copy(planned, migrationSql()), unmigrated, ...options });
  const path = copy(planned, late);
  const before = `${path}.before`;
  copyFileSync(path, before);
  let result;
  {
    using raw = openUnguarded(path);
    const db = asConnection(raw);
    db.run(`PRAGMA synchronous = OFF; BEGIN IMMEDIATE; ${migrationSql()}`);
    result = applyMerge(db, plan, { mayDiffer: () => !!(late || migration), unmigratedOursPath: before });
    db.run(result.applied ? "COMMIT" : "ROLLBACK");
  }
  if (!result.applied) expect(readFileSync(path).equals(readFileSync(before))).toBe(true);
  return {
    ...result,
    ...files,
    path,
    kinds: result.conflicts.map(({ kind, table }) => `${kind} ${table}`),
    read: (sql, from = path) => rows(from, sql).map((row) => row.join("|")),
    counted: () => countHandEdits({ ...files, unmigratedBasePath: baseline }),
  };
}
