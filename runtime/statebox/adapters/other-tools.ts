// Migration tools that have no adapter. A project runs one through `migrations.apply`, and statebox
// still knows its tables. Names that an app might use for its own data are left out, such as
// `migrations` (TypeORM, Laravel) and `schema_version`: those go in `migrations.bookkeeping_tables`.
import type { Tool } from "./adapter.ts";
import { hasColumn, hasRowWhere, readHistory } from "./history.ts";

/** A tool whose first table has a row for each migration, which `column` names. */
function tool(title: string, bookkeepingTables: [string, ...string[]], column?: string, where?: string): Tool {
  if (column === undefined) return { title, bookkeepingTables };
  return { title, bookkeepingTables, applied: (db) => readHistory(db, bookkeepingTables[0], column, where) };
}

/** Old versions of goose record a rollback as a further row, so only each version's last row counts. */
const GOOSE_APPLIED =
  "is_applied AND version_id > 0 AND id IN (SELECT max(id) FROM goose_db_version GROUP BY version_id)";

export const OTHER_TOOLS: Tool[] = [
  // Rails and these two use the name schema_migrations. Only golang-migrate's has the column `dirty`.
  {
    title: "golang-migrate",
    bookkeepingTables: ["schema_migrations"],
    applied: (db) => readHistory(db, "schema_migrations", "version", "NOT dirty"),
    keepsOnlyLatest: true,
    wasInterrupted: (db) => hasRowWhere(db, "schema_migrations", "dirty", "dirty"),
  },
  {
    title: "dbmate",
    bookkeepingTables: ["schema_migrations"],
    applied: (db) =>
      hasColumn(db, "schema_migrations", "dirty") ? undefined : readHistory(db, "schema_migrations", "version"),
  },
  tool("goose", ["goose_db_version"], "version_id", GOOSE_APPLIED),
  tool("sql-migrate", ["gorp_migrations"], "id"),
  tool("Diesel", ["__diesel_schema_migrations"], "version"),
  tool("sqlx", ["_sqlx_migrations"], "version", "success"),
  tool("Flyway", ["flyway_schema_history"], "script", "success"),
  tool("Sequelize", ["SequelizeMeta", "SequelizeData"], "name"),
  tool("Kysely", ["kysely_migration", "kysely_migration_lock"], "name"),
  tool("MikroORM", ["mikro_orm_migrations"], "name"),
  tool("Atlas", ["atlas_schema_revisions"], "version", "applied >= total"),
  tool("refinery", ["refinery_schema_history"], "version"),
  tool("SeaORM", ["seaql_migrations"]),
  tool("yoyo", ["_yoyo_migration", "_yoyo_log", "_yoyo_version", "yoyo_lock"], "migration_id"),
  tool("Phinx", ["phinxlog"], "version"),
  tool("Doctrine", ["doctrine_migration_versions"]),
  tool("Liquibase", ["DATABASECHANGELOG", "DATABASECHANGELOGLOCK"]),
  tool("Entity Framework", ["__EFMigrationsHistory", "__EFMigrationsLock"]),
  tool("AdonisJS", ["adonis_schema", "adonis_schema_versions"]),
  tool("TypeORM", ["typeorm_metadata"]),
];
