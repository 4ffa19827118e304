// The tables that migration tools keep for themselves. Their rows are not the app's data, so deleting them is no loss.
// The names are here, and not only in statebox's adapters, because the server judges a diff too.
import { fold } from "./sql.ts";

/** Every name in the `bookkeepingTables` of a known tool. A test checks that the lists agree. */
export const TOOL_TABLES = `
  d1_migrations _cf_METADATA _cf_KV _prisma_migrations __drizzle_migrations knex_migrations knex_migrations_lock
  django_migrations alembic_version schema_migrations ar_internal_metadata goose_db_version gorp_migrations
  __diesel_schema_migrations _sqlx_migrations flyway_schema_history SequelizeMeta SequelizeData kysely_migration
  kysely_migration_lock mikro_orm_migrations atlas_schema_revisions refinery_schema_history seaql_migrations
  _yoyo_migration _yoyo_log _yoyo_version yoyo_lock phinxlog doctrine_migration_versions DATABASECHANGELOG
  DATABASECHANGELOGLOCK __EFMigrationsHistory __EFMigrationsLock adonis_schema adonis_schema_versions typeorm_metadata
`
  .trim()
  .split(/\s+/);

/** Tells the tables of every known tool, and the `configured` ones, from the app's own data. */
export function bookkeepingTest(configured: string[] = []): (table: string) => boolean {
  const names = new Set([...TOOL_TABLES, ...configured].map(fold));
  return (table) => names.has(fold(table));
}
