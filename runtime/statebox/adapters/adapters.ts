// The table of adapters. The `adapter` key, its JSON Schema, `init` and the list of bookkeeping
// tables all follow from it. Every command loads it, so an adapter imports nothing heavy up front.
import { fold } from "../../database/sql.ts";
import type { Adapter, Tool } from "./adapter.ts";
import { drizzle } from "./drizzle.ts";
import { knex } from "./knex.ts";
import { OTHER_TOOLS } from "./other-tools.ts";
import { prisma } from "./prisma.ts";
import { rawSqlite } from "./raw-sqlite.ts";

/** `init` proposes the first that detects its tool. */
export const ADAPTERS = { "raw-sqlite": rawSqlite, prisma, drizzle, knex } satisfies Record<string, Adapter>;

export type AdapterName = keyof typeof ADAPTERS;
export const ADAPTER_NAMES = Object.keys(ADAPTERS) as AdapterName[];

export const KNOWN_TOOLS: Tool[] = [...Object.values(ADAPTERS), ...OTHER_TOOLS];

/** Tells the tables of every known tool, and the `configured` ones, from the app's own data. */
export function bookkeepingTest(configured: string[]): (table: string) => boolean {
  const tables = [...KNOWN_TOOLS.flatMap((tool) => tool.bookkeepingTables), ...configured];
  const names = new Set(tables.map(fold));
  return (table) => names.has(fold(table));
}
