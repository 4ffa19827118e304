// The product's work on the files that old-sqlite.test.ts made, as a program that prints its results.
import { copyFileSync } from "node:fs";
import { vacuumInto } from "../../runtime/database/copy.ts";
import { diffDatabases } from "../../runtime/database/diff.ts";
import { applyMerge, planMerge } from "../../runtime/database/merge/merge.ts";
import { openDatabase } from "../../runtime/database/open.ts";
import { readDatabase } from "../../runtime/database/read.ts";
import { SHELL_SETTINGS } from "../../runtime/database/scripts/transaction.ts";
import { selectColumn } from "../../runtime/database/sql.ts";
import { liveStructure } from "../../runtime/database/structure.ts";

const { base, theirs, hostile, folder } = JSON.parse(process.argv[2]);
const isBookkeeping = () => false;

function openCopy(path, name) {
  copyFileSync(path, `${folder}/${name}`);
  return openDatabase(`${folder}/${name}`, "write");
}

function outcome(work) {
  try {
    return work();
  } catch (error) {
    return error.message;
  }
}

const query = (path, sql) => readDatabase(path, ({ db }) => selectColumn(db, sql));
const search = (db) => selectColumn(db, "SELECT rowid FROM search WHERE search MATCH 'new'");

const work = {
  check: () => query(base, "PRAGMA quick_check"),
  // A reading does not always have the file's own bytes.
  snapshots: () =>
    [{}, { raw: undefined }].map((changes) => {
      readDatabase(base, (reading) => vacuumInto({ ...reading, ...changes }, `${folder}/snapshot`));
      return query(`${folder}/snapshot`, "SELECT first_tag FROM post UNION ALL SELECT rowid FROM keyless");
    }),
  structure: () => [...liveStructure(theirs, isBookkeeping)],
  diffs: () => ["pages", "full"].map((method) => diffDatabases(base, theirs, { samples: 5, method })),
  write() {
    using db = openCopy(base, "written");
    db.run("INSERT INTO post (id, title, tags) VALUES (7, 'new', '[]')");
    return search(db);
  },
  merge() {
    using plan = planMerge({ basePath: base, oursPath: base, theirsPath: theirs, isBookkeeping });
    using db = openCopy(base, "merged");
    db.run(`${SHELL_SETTINGS}; BEGIN IMMEDIATE`);
    const { applied, conflicts } = applyMerge(db, plan, { mayDiffer: () => true });
    db.run("COMMIT");
    return { applied, conflicts, found: search(db) };
  },
};

const results = Object.fromEntries(Object.entries(work).map(([name, step]) => [name, outcome(step)]));
using writer = openCopy(hostile, "hostile");
const refusals = [
  outcome(() => query(hostile, "SELECT * FROM loads")),
  outcome(() => query(hostile, "SELECT * FROM points")),
  outcome(() => writer.run("INSERT INTO bait VALUES (1)")),
];
const [version] = query(hostile, "SELECT sqlite_version()");
const trusts = [...query(hostile, "PRAGMA trusted_schema"), ...selectColumn(writer, "PRAGMA trusted_schema")];
console.log(JSON.stringify({ version, trusts, results, refusals }));
