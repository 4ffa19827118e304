import { dirname } from "node:path";
import type { UrlFormat } from "../protocol/request.ts";

/** Each `url_format`, and how it spells a database's absolute path. */
const SPELLINGS: Record<UrlFormat, (path: string) => string> = {
  path: (path) => path,
  // Not percent-encoded: Prisma, like most drivers, only strips the prefix.
  "file-url": (path) => `file:${path}`,
  directory: dirname,
  // Three slashes and then the path's own, as SQLAlchemy and dj-database-url want it.
  "sqlite-url": (path) => `sqlite:///${path}`,
  // Rails parses a URL strictly, and decodes its path.
  "sqlite3-url": (path) => `sqlite3:${path.split("/").map(encodeURIComponent).join("/")}`,
};

export const URL_FORMATS = Object.keys(SPELLINGS) as readonly UrlFormat[];

/**
 * A database's location as the application expects it. `query` is kept as it is, with its question
 * mark.
 */
export function databaseLocation(path: string, format: UrlFormat, query = ""): string {
  return SPELLINGS[format](path) + query;
}
