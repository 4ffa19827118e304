// The files that `init` writes.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { stringify } from "yaml";
import { withSidecars } from "../../database/sidecars.ts";
import { writeFileAtomic } from "../../files/atomic-write.ts";
import { ADAPTER_NAMES } from "../adapters/adapters.ts";
import {
  CONFIG_FILE,
  CONFIG_VERSION,
  type Config,
  type DatabaseConfig,
  DEFAULT_SAMPLES,
  URL_FORMATS,
} from "./config.ts";

export type Answers = Pick<Config, "adapter" | "database" | "databases" | "variables" | "worktree"> & {
  migrations: Pick<Config["migrations"], "dir" | "apply" | "bookkeepingTables">;
};

const scalar = (value: unknown): string =>
  stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0, blockQuote: false }).trim();

/** A key with a line for each entry, or nothing if there are none. */
function section(key: string, entries: [string, unknown][]): string {
  const lines = entries.map(([name, value]) => `  ${scalar(name)}: ${scalar(value)}\n`);
  return lines.length === 0 ? "" : `${key}:\n${lines.join("")}`;
}

function databaseKeys({ path, variables, format }: DatabaseConfig): object {
  return variables.length === 0 ? { path } : { path, sandbox_path_env: variables, url_format: format };
}

export function writeConfig(root: string, answers: Answers): void {
  const { adapter, database, migrations, worktree } = answers;
  const databases = section(
    "databases",
    Object.entries(answers.databases).map(([name, keys]) => [name, databaseKeys(keys)]),
  );
  const variables = section("variables", Object.entries(answers.variables));
  const { bookkeepingTables } = migrations;
  const tables = bookkeepingTables.length === 0 ? "" : `  bookkeeping_tables: ${scalar(bookkeepingTables)}\n`;
  const text = `version: ${CONFIG_VERSION}
adapter: ${adapter} # one of ${ADAPTER_NAMES.join(", ")}
database:
  path: ${scalar(database.path)}
  sandbox_path_env: ${scalar(database.variables.length === 1 ? database.variables[0] : database.variables)} # the variable that the app reads, or a list of them
  url_format: ${database.format} # one of ${URL_FORMATS.join(", ")}
${databases}${variables}migrations:
  dir: ${scalar(migrations.dir)}
  apply: ${scalar(migrations.apply)} # a shell command; null means the adapter's
${tables}worktree:
  include: ${scalar(worktree.include)} # ignored files that a sandbox needs
  setup: ${scalar(worktree.setup)} # a shell command, run once in each new sandbox
diff:
  samples: ${DEFAULT_SAMPLES} # 0 keeps row values out of diffs and artifacts
`;
  writeFileAtomic(join(root, CONFIG_FILE), text);
}

/** Appends the lines that are missing, in the file's own line ending. Returns them. */
export function ignoreOwnFiles(root: string, databases: string[]): string[] {
  const path = join(root, ".gitignore");
  const present = existsSync(path) ? readFileSync(path, "utf8") : "";
  const listed = present.split("\n").map((line) => line.trim().replace(/^\/|\/$/g, ""));
  const files = databases
    .map((database) => relative(root, database).replace(/[[\]*?\\]/g, "\\$&"))
    .flatMap((inside) => (inside.startsWith("../") ? [] : withSidecars(`/${inside}`)));
  const missing = [".statebox/", ...files].filter((line) => !listed.includes(line.replace(/^\/|\/$/g, "")));
  const lines = [...(present === "" || present.endsWith("\n") ? [] : [""]), ...missing, ""];
  if (missing.length > 0) appendFileSync(path, lines.join(present.includes("\r\n") ? "\r\n" : "\n"));
  return missing;
}
