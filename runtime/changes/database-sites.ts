import { MAIN_DATABASE } from "../protocol/databases.ts";

export interface DatabaseSite {
  baseline: string;
  fork: string;
  /** A folder on the way to the fork is gone or is a link, so the fork must not be opened. */
  isOutOfReach?: boolean | undefined;
}

export interface SiteDatabases {
  database?: DatabaseSite | undefined;
  /** The databases besides the main one, by name. */
  databases?: Record<string, DatabaseSite> | undefined;
}

/** Every database by name, the main one first. */
export function databaseSites({ database, databases = {} }: SiteDatabases): Map<string, DatabaseSite> {
  return new Map([...(database ? [[MAIN_DATABASE, database] as const] : []), ...Object.entries(databases)]);
}

/** The reverse of `databaseSites`. */
export function siteDatabases(sites: Map<string, DatabaseSite>): SiteDatabases {
  const others = [...sites].filter(([name]) => name !== MAIN_DATABASE);
  return { database: sites.get(MAIN_DATABASE), databases: Object.fromEntries(others) };
}
