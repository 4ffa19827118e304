// The app: a process that keeps inserting rows into a database, and logs each write that succeeded.
// It takes `{database, tables, log}` as a message to start, and null to stop, and answers each.
import { Database } from "bun:sqlite";
import { appendFileSync } from "node:fs";

let count = 0;
let stop = () => {};

function start({ database, tables, log }) {
  const db = new Database(database, { readwrite: true });
  db.run("PRAGMA busy_timeout = 60000; PRAGMA synchronous = OFF");
  const write = () => {
    const [table, ref] = [tables[count % tables.length], `live-${++count}`];
    try {
      db.run(`INSERT INTO ${table} (ref) VALUES ('${ref}')`);
      appendFileSync(log, `${table} ${ref}\n`);
    } catch (error) {
      appendFileSync(log, `failed ${error.message}\n`);
    }
  };
  write();
  const timer = setInterval(write, 12);
  return () => {
    clearInterval(timer);
    db.close();
  };
}

process.on("message", (job) => {
  stop();
  stop = job ? start(job) : () => {};
  process.send("done");
});
process.on("disconnect", () => process.exit());
