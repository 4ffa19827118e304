// How long `promote --data` locks the app out, as a second process sees it, beside the released binary.
import { Database } from "bun:sqlite";
import { join } from "node:path";
import { cleanEnv, makeRepository } from "../../support/programs.ts";
import { inTurns, reportTimes, requireEqual, timeProgram } from "./measure.ts";
import { releasedBinaries } from "./released.ts";

const ROWS = 100_000;
const WIDE_ROWS = 1000;

/**
 * Asks for the write lock every millisecond, and prints the longest time for which it was refused. With `writes`, it
 * also changes a row every 50 ms, in a column that the sandbox leaves alone.
 */
const APP = `const [path, writes] = process.argv.slice(1);
const db = new (require("bun:sqlite").Database)(path);
db.run("PRAGMA synchronous = OFF");
let [longest, lastGranted, lastWrite, written, running] = [0, performance.now(), 0, 0, true];
Bun.stdin.text().then(() => (running = false));
console.log("ready");
for (let refused = false; running || refused; await Bun.sleep(1)) {
  try {
    db.run("BEGIN IMMEDIATE");
  } catch (error) {
    if (!error.code.startsWith("SQLITE_BUSY")) throw error;
    refused = true;
    continue;
  }
  const now = performance.now();
  if (refused) longest = Math.max(longest, now - lastGranted);
  if (writes === "true" && now - lastWrite > 50) {
    db.run("UPDATE items SET seen = seen + 1 WHERE id = ?", [1 + ((written++ * 7919) % 1000)]);
    lastWrite = now;
  }
  db.run("COMMIT");
  [refused, lastGranted] = [false, performance.now()];
}
console.log(JSON.stringify({ longest, written }));`;

function runSql(path, sql) {
  using db = new Database(path);
  db.run(sql);
}

/** The sandbox changes every row. Gives the longest lock, and the time of the whole promote. */
async function promote(bin, { rows, columns, writes = false, migration = undefined }) {
  const folder = makeRepository({ ".gitignore": "dev.db*\n" });
  const database = join(folder, "dev.db");
  const names = Array.from({ length: columns }, (_, at) => `c${at}`);
  runSql(
    database,
    `PRAGMA journal_mode = WAL; CREATE TABLE items (id INTEGER PRIMARY KEY, seen INTEGER, ${names.map((name) => `${name} TEXT`)});
     WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rows})
     INSERT INTO items SELECT i, 0, ${names.map(() => "'value ' || i")} FROM n`,
  );
  const statebox = (...args) => timeProgram([join(bin, "statebox"), ...args], { cwd: folder, env: cleanEnv() });
  await statebox("init", "--non-interactive", "--adapter", "raw-sqlite", "--db-path", database);
  const sandbox = JSON.parse((await statebox("sandbox", "create", "--name", "edited", "--json")).stdout);
  if (migration) await Bun.write(join(sandbox.worktree_path, "migrations", "001.sql"), migration);
  runSql(sandbox.db_path, `${migration ?? ""} UPDATE items SET c0 = 'edited ' || id`);

  await using app = Bun.spawn([process.execPath, "-e", APP, database, String(writes)], {
    stdin: "pipe",
    stdout: "pipe",
  });
  const output = app.stdout.getReader();
  await output.read();
  const whole = (await statebox("promote", "edited", "--yes", "--data")).ms;
  await app.stdin.end();
  const { longest, written } = JSON.parse(new TextDecoder().decode((await output.read()).value));
  using db = new Database(database);
  using totals = db.prepare("SELECT sum(c0 = 'edited ' || id), sum(seen) FROM items");
  requireEqual(totals.values(), [[rows, written]], "Rows merged, and writes of the app's that were kept");
  return { longest, whole };
}

export async function benchMerge(bin) {
  const released = await releasedBinaries();
  for (const writes of [false, true]) {
    const lock = (binaries) => async () => (await promote(binaries, { rows: ROWS, columns: 4, writes })).longest;
    const measure = `\`promote --data\`, 100,000 rows: longest lock, app ${writes ? "writing to that table" : "idle"}`;
    reportTimes(measure, await inTurns(lock(bin), lock(released)), "released", 0.33);
  }

  // The released binary takes minutes here, so the peer is a quarter of the columns.
  const wide = async (columns) =>
    (await promote(bin, { rows: WIDE_ROWS, columns, migration: "ALTER TABLE items ADD note TEXT;" })).whole;
  const times = await inTurns(
    () => wide(1000),
    () => wide(250),
  );
  const measure = "`promote --data` with a migration, 1,000 rows of 1,000 columns";
  reportTimes(measure, times, "250 columns", 4);
}
