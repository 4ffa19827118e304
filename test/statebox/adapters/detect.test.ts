import { expect, test } from "bun:test";
import { detectAdapter, detectProject } from "../../../runtime/statebox/config/detect.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

const DOTENV = 'config({ path: ".env.local" });';

test.each([
  ["drizzle", "drizzle.config.ts", `${DOTENV} export default { out: "./db/sql" };`],
  ["prisma", "prisma.config.ts", `${DOTENV} export default { migrations: { seed: "x", path: "db/sql" } };`],
  ["knex", "knexfile.js", 'export default { seeds: { directory: "s" }, migrations: { directory: "db/sql" } };'],
  ["knex", "knexfile.ts", "const migrations = { directory: './db/sql' };"],
])("%s's migrations folder is read from its own key in %s", (adapter, file, text) => {
  const root = writeFiles(scratch(), { [file]: text });
  expect(detectAdapter(root)).toBe(adapter);
  expect(detectProject(root, root, adapter).migrationsDir).toBe("db/sql");
});
