// Drizzle has two ways to migrate. `drizzle-kit migrate` runs files and records them.
// `drizzle-kit push` compares the app's schema with the database, and records nothing.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Adapter } from "./adapter.ts";
import { readHistory } from "./history.ts";
import { findSettings, readScript } from "./tool-config.ts";

const isPush = (command: string): boolean => /\bdrizzle-kit\s+push\b/.test(command);

export const drizzle: Adapter = {
  title: "Drizzle",
  command: "npx drizzle-kit push",
  migrationsDir: "drizzle",
  urlFormat: "file-url",
  bookkeepingTables: ["__drizzle_migrations"],

  detect(root) {
    const script = readScript(root, "drizzle.config");
    if (script === undefined) return undefined;
    const settings = findSettings(script, "out");
    const hasJournal = existsSync(resolve(root, settings.migrationsDir ?? "drizzle", "meta", "_journal.json"));
    return { ...settings, apply: hasJournal ? "npx drizzle-kit migrate" : undefined };
  },

  // NAME.sql before Drizzle 1.0, and NAME/migration.sql since.
  migrationName: (path) => /^([^/]+)(?:\/migration)?\.sql$/.exec(path)?.[1],
  applied: (db) => readHistory(db, "__drizzle_migrations", "hash"),
  ignoresFiles: (command) => isPush(command) && !/\bmigrate\b/.test(command),

  async findUnfinished(run) {
    if (!isPush(run.command)) return [];
    const { findUnpushed } = await import("./drizzle-push.ts");
    return findUnpushed(run);
  },
};
