// Drizzle has two ways to migrate. `drizzle-kit migrate` runs files and records them.
// `drizzle-kit push` compares the app's schema with the database, and records nothing.
import { join, resolve } from "node:path";
import { namesIn } from "../../files/missing.ts";
import type { Adapter } from "./adapter.ts";
import { readHistory } from "./history.ts";
import { findLocation, literalPath, readScript, scriptNames } from "./javascript.ts";
import { firstFile, isFile, stringsIn, valueOfKey } from "./tool-config.ts";

const isPush = (command: string): boolean => /\bdrizzle-kit\s+push\b/.test(command);

function readConfig(root: string): string | undefined {
  const file = firstFile(root, scriptNames("drizzle.config"));
  return file && readScript(root, file);
}

/** Before 1.0, `generate` keeps a journal. Since then it writes a folder for each migration. */
function hasGeneratedFiles(folder: string): boolean {
  const files = ["meta/_journal.json", ...namesIn(folder).map((name) => `${name}/migration.sql`)];
  return files.some((file) => isFile(join(folder, file)));
}

export const drizzle: Adapter = {
  title: "Drizzle",
  command: "npx drizzle-kit push",
  migrationsDir: "drizzle",
  urlFormat: "file-url",
  bookkeepingTables: ["__drizzle_migrations"],

  detect(root) {
    const script = readConfig(root);
    if (script === undefined) return undefined;
    const migrationsDir = literalPath(valueOfKey(script, "out"));
    const table = literalPath(valueOfKey(valueOfKey(script, "migrations"), "table"));
    return {
      ...findLocation(script, valueOfKey(script, "dbCredentials"), "url"),
      migrationsDir,
      apply: hasGeneratedFiles(resolve(root, migrationsDir ?? "drizzle")) ? "npx drizzle-kit migrate" : undefined,
      bookkeepingTables: table ? [table] : [],
    };
  },

  // NAME.sql before Drizzle 1.0, and NAME/migration.sql since.
  migrationName: (path) => /^([^/]+)(?:\/migration)?\.sql$/.exec(path)?.[1],
  applied: (db) => readHistory(db, "__drizzle_migrations", "hash"),
  ignoresFiles: (command) => isPush(command) && !/\bmigrate\b/.test(command),

  modelFiles(root) {
    // `migrations: { schema }` is another setting of the same name.
    const script = readConfig(root)?.replace(/\bmigrations\s*:\s*\{[^}]*\}/, "");
    // Each may be a file, a folder or a pattern.
    return stringsIn(valueOfKey(script, "schema") ?? "").flatMap((path) => [join(path), join(path, "**")]);
  },

  async findUnfinished(run) {
    if (!isPush(run.command)) return [];
    const { findUnpushed } = await import("./drizzle-push.ts");
    return findUnpushed(run);
  },
};
