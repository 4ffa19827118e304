import { otherProcess } from "../../database/support.ts";
import { makeApp, SCHEMA } from "../../support/statebox.ts";

export const USERS = "INSERT INTO users VALUES (1, 'Ada', 'ada@example.com'), (2, 'Bo', 'bo@example.com');";
export const SESSIONS = "CREATE TABLE sessions (id INTEGER PRIMARY KEY, user_id REFERENCES users (id));";

/** An app that inserts the ids 1, 2, 3… without a pause worth the name. `stop` gives the last that it saw succeed. */
export async function busyApp(path, table) {
  const insert = `db.run("INSERT INTO ${table} (id) VALUES (?)", [i + 1]); Bun.sleepSync(2);
    if (require("node:fs").existsSync(process.argv[1] + ".stop")) process.exit(void require("node:fs").writeFileSync(process.argv[1] + ".last", String(i + 1)))`;
  const app = await otherProcess(path, "", insert);
  const stop = async () => {
    await Bun.write(`${path}.stop`, "");
    await app.child.exited;
    return Number(await Bun.file(`${path}.last`).text());
  };
  return { ...app, stop };
}

/** An app whose migration command runs each file once, and the SQL `onReal` on the real database alone. */
export function appWithTool(onReal = "", rows = SCHEMA + USERS + SESSIONS) {
  const script = `import { Database } from "bun:sqlite"; import { readdirSync, readFileSync } from "node:fs";
const path = process.env.SANDBOX_DB_PATH, db = new Database(path);
db.run("PRAGMA busy_timeout = 30000; CREATE TABLE IF NOT EXISTS knex_migrations (name TEXT PRIMARY KEY)");
for (const name of readdirSync("migrations").sort().slice(1))
  if (db.run("INSERT OR IGNORE INTO knex_migrations VALUES (?)", [name]).changes) db.run(readFileSync("migrations/" + name, "utf8"));
if (!path.includes(".statebox")) db.run(${JSON.stringify(onReal || "SELECT 1")});`;
  return makeApp({ files: { "migrate.ts": script }, config: "migrations:\n  apply: exec bun migrate.ts\n", rows });
}

export const snapshotFile = async (app, wanted) =>
  (await app.json("snapshot", "list")).find(({ name }) => name === wanted).path;
