import { join } from "node:path";
import { bookkeepingTest } from "../../../runtime/statebox/adapters/adapters.ts";
import { decodeConfig } from "../../../runtime/statebox/config/decode.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { sql } from "../../support/statebox.ts";

/** As much of a project as the adapters read. `files` are names in its migrations folder. */
export function projectWith(files, { adapter = undefined, ...migrations } = {}) {
  const config = decodeConfig({ adapter, database: { path: "dev.db" }, migrations: { dir: "m", ...migrations } });
  const root = writeFiles(scratch(), Object.fromEntries(files.map((name) => [`m/${name}`, `-- ${name}`])));
  return { top: root, root, config, isBookkeeping: bookkeepingTest(config.migrations.bookkeepingTables) };
}

export function databaseWith(script) {
  const path = join(scratch(), "db.sqlite");
  sql(path, `CREATE TABLE users (id); ${script}`);
  return path;
}
