import { expect, test } from "bun:test";
import { join } from "node:path";
import { installTools } from "../../../support/tools.ts";
import { lacksWrangler, offlineEnv } from "../../../system/cloudflare/support/wrangler.ts";
import { followRecipe, startApp, undoRecipe } from "./support.ts";

/** The name that wrangler gives the file of the database_id "abc". */
const FILE = "b9a9be60acbce902d5d9c7bd9c3160b836be10e73e071b91b479e37cb251c1af.sqlite";
const DATABASE = `.wrangler/state/v3/d1/miniflare-D1DatabaseObject/${FILE}`;

test.skipIf(lacksWrangler)("Cloudflare D1", async () => {
  const app = await startApp({
    files: {
      ".gitignore": "node_modules\n.wrangler\n",
      "package.json": "{}",
      "wrangler.jsonc": `{
        "name": "shop", // The Worker.
        "compatibility_date": "2025-01-01",
        "d1_databases": [{ "binding": "SHOP", "database_name": "shop", "database_id": "abc" },],
      }`,
      "migrations/0001_users.sql": "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);",
    },
    env: offlineEnv(),
    modules: join(installTools("deploy/cloudflare"), "node_modules"),
    start: "npx wrangler d1 migrations apply shop --local",
    database: DATABASE,
  });
  await followRecipe(app, "Cloudflare D1", {
    edits: { "migrations/0002_age.sql": "ALTER TABLE users ADD COLUMN age INTEGER;" },
    // It takes away the link, which the next command must make again.
    before: { migrate: () => app.shell("statebox exec age -- rm -r .wrangler") },
  });
  expect(app.config()).toMatchObject({ adapter: "d1", database: { path: `./${DATABASE}`, sandbox_path_env: [] } });
  await undoRecipe(app, "SELECT name FROM d1_migrations", ["0001_users.sql"]);
});
