import { dirname } from "node:path";
import type { UrlFormat } from "../protocol/request.ts";

/**
 * A database's location as the application expects it. `query` is kept as it is, with its question
 * mark.
 */
export function databaseLocation(path: string, format: UrlFormat, query = ""): string {
  // Not percent-encoded: Prisma, like most drivers, only strips the prefix.
  return (format === "file-url" ? `file:${path}` : format === "directory" ? dirname(path) : path) + query;
}
