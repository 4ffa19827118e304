// The table of adapters. The `adapter` key, its JSON Schema and `init` all follow
// from it. Every command loads it, so an adapter imports nothing heavy up front.
import type { Adapter, Tool } from "./adapter.ts";
import { alembic } from "./alembic.ts";
import { d1 } from "./d1.ts";
import { django } from "./django.ts";
import { drizzle } from "./drizzle.ts";
import { knex } from "./knex.ts";
import { OTHER_TOOLS } from "./other-tools.ts";
import { prisma } from "./prisma.ts";
import { rails } from "./rails.ts";
import { rawSqlite } from "./raw-sqlite.ts";

/** `init` proposes the first that detects its tool. D1 runs the files that Prisma or Drizzle write, so it precedes them. */
export const ADAPTERS = { "raw-sqlite": rawSqlite, d1, prisma, drizzle, knex, django, alembic, rails } satisfies Record<
  string,
  Adapter
>;

export type AdapterName = keyof typeof ADAPTERS;
export const ADAPTER_NAMES = Object.keys(ADAPTERS) as AdapterName[];

export const KNOWN_TOOLS: Tool[] = [...Object.values(ADAPTERS), ...OTHER_TOOLS];
