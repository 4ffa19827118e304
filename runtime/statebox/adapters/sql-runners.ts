// goose and dbmate run plain SQL files, and keep a table of what they ran. They need no adapter of
// their own: `init` recognises them by the markers in those files, and writes their command.

import { join } from "node:path";
import { namesIn } from "../../files/missing.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { ToolSettings } from "./adapter.ts";
import { readText } from "./tool-config.ts";

/** Where `init` looks for SQL files, with or without these tools. */
export const USUAL_MIGRATION_FOLDERS = [
  "migrations",
  "db/migrations",
  "database/migrations",
  "sql/migrations",
  "src/migrations",
  "sql/schema",
  "internal/db/migrations",
  "internal/database/migrations",
];

function goose(root: string, folder: string): string {
  const isGoTool = /^(tool)?\s+github\.com\/pressly\/goose\/v3\/cmd\/goose\s*$/m.test(readText(root, "go.mod"));
  // As arguments, these would clash with the same variables in a .env, which goose loads.
  const target = 'GOOSE_DRIVER=sqlite3 GOOSE_DBSTRING="$SANDBOX_DB_PATH"';
  return `${target} ${isGoTool ? "go tool goose" : "goose"} -dir ${shellQuote(folder)} up`;
}

function dbmate(root: string, folder: string): string {
  const program = /"dbmate"\s*:\s*"[\^~]?\d/.test(readText(root, "package.json")) ? "npx dbmate" : "dbmate";
  return `${program} --url "sqlite:$SANDBOX_DB_PATH" --migrations-dir ${shellQuote(folder)} --no-dump-schema migrate`;
}

export function detectSqlRunner(root: string): ToolSettings | undefined {
  for (const migrationsDir of USUAL_MIGRATION_FOLDERS) {
    const first = namesIn(join(root, migrationsDir)).find((name) => name.endsWith(".sql"));
    const text = first ? readText(root, migrationsDir, first) : "";
    if (/^--\s*\+goose\s+up\b/im.test(text)) return { migrationsDir, apply: goose(root, migrationsDir) };
    if (/^--\s*migrate:up\b/m.test(text)) return { migrationsDir, apply: dbmate(root, migrationsDir) };
  }
  return undefined;
}
