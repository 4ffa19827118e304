import type { Adapter } from "./adapter.ts";
import { hasRowWhere, readHistory } from "./history.ts";
import { findSettings, readFirst, readScript } from "./tool-config.ts";

const HISTORY = "_prisma_migrations";

export const prisma: Adapter = {
  title: "Prisma",
  command: "npx prisma migrate deploy",
  migrationsDir: "prisma/migrations",
  urlFormat: "file-url",
  bookkeepingTables: [HISTORY],

  detect(root) {
    const script = readScript(root, "prisma.config");
    const nested = readFirst(root, ["prisma/schema.prisma"]);
    const schema = nested ?? readFirst(root, ["schema.prisma"]);
    if (script === undefined && schema === undefined) return undefined;
    const text = (script ?? "") + (schema ?? "");
    // Prisma 6 has the URL in the schema and starts from its folder. Prisma 7 starts from the project's.
    const urlBase = nested !== undefined && /\burl\s*=/.test(text) ? "prisma" : undefined;
    return { ...findSettings(text, "migrations[\"']?\\s*[:=]\\s*\\{[^}]*?\\bpath"), urlBase };
  },

  migrationName: (path) => /^([^/]+)\/migration\.sql$/.exec(path)?.[1],

  // Prisma adds the row before it runs a migration, and sets finished_at afterwards.
  applied: (db) => readHistory(db, HISTORY, "migration_name", "finished_at IS NOT NULL AND rolled_back_at IS NULL"),
  wasInterrupted: (db) => hasRowWhere(db, HISTORY, "finished_at", "finished_at IS NULL AND rolled_back_at IS NULL"),
};
