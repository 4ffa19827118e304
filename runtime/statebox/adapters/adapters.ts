import type { UrlFormat } from "../../protocol/request.ts";

export const ADAPTER_NAMES = ["raw-sqlite", "prisma", "drizzle", "knex"] as const;
export type AdapterName = (typeof ADAPTER_NAMES)[number];

export interface Adapter {
  /** Null where statebox runs the SQL files itself. */
  command: string | null;
  migrationsDir: string;
  urlFormat: UrlFormat;
}

export const ADAPTERS: Record<AdapterName, Adapter> = {
  "raw-sqlite": { command: null, migrationsDir: "migrations", urlFormat: "path" },
  prisma: { command: "npx prisma migrate deploy", migrationsDir: "prisma/migrations", urlFormat: "file-url" },
  drizzle: { command: "npx drizzle-kit push", migrationsDir: "drizzle", urlFormat: "file-url" },
  knex: { command: "npx knex migrate:latest", migrationsDir: "migrations", urlFormat: "path" },
};

/** A table in which a migration tool notes what it has run. It is the tool's, and no part of the app's data. */
export function isBookkeeping(table: string): boolean {
  return /^(_prisma_migrations|__drizzle_migrations|knex_migrations(_lock)?)$/i.test(table);
}
