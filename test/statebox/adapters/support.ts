import { join } from "node:path";
import { bookkeepingTest } from "../../../runtime/database/bookkeeping.ts";
import { decodeConfig } from "../../../runtime/statebox/config/decode.ts";
import { cleanEnv } from "../../support/programs.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { sql } from "../../support/statebox.ts";

const hasNode22 = Bun.which("npx") && Number(/\d+/.exec(Bun.spawnSync(["node", "--version"]).stdout.toString())) >= 22;
export const lacksNode22 = lacks(hasNode22, "Node 22 with npx");

/** Told that it has its native engines, Prisma downloads none. Version 6 then runs its WebAssembly one. */
export function offlinePrisma() {
  const unused = join(writeFiles(scratch(), { engine: "" }), "engine");
  return cleanEnv({
    CHECKPOINT_DISABLE: "1",
    PRISMA_SCHEMA_ENGINE_BINARY: unused,
    PRISMA_QUERY_ENGINE_LIBRARY: unused,
  });
}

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
