// Rails gets no variable unless database.yml reads one. DATABASE_URL would apply to the test
// environment too, and the tests would empty the sandbox's database. The relative paths in
// database.yml lead to the forks by themselves.
import { join } from "node:path";
import type { Adapter, FurtherDatabase } from "./adapter.ts";
import { columnNames, readHistory } from "./history.ts";
import { commonFolder, existing, isFile, readText, stringsIn } from "./tool-config.ts";

const DATABASE_YML = "config/database.yml";
/** db/migrate/1_a.rb, a further database's db/queue_migrate/1_a.rb, or an engine's copy, 1_a.engine.rb. */
const MIGRATION = /^(?:.*migrat.*\/)?\d+_\w+(\.\w+)?\.rb$/;
const USUALLY_IGNORED = [
  "config/master.key",
  "config/credentials/development.key",
  "config/credentials/test.key",
  "config/application.yml",
  DATABASE_YML,
  ".bundle",
  "vendor/bundle",
  "app/assets/builds/*",
];

interface Entry {
  adapter?: unknown;
  database?: unknown;
  url?: unknown;
  replica?: unknown;
  migrations_paths?: string | string[];
}

interface Found extends Omit<FurtherDatabase, "path"> {
  name: string;
  path: string | undefined;
  migrationFolders: string[];
}

/** Stands for a variable and its fallback in a value. It is plain text to YAML, whether or not the value is quoted. */
const VARIABLE_MARK = /ENV=(\w+)=(.*?)=END/;

/** Replaces each ERB tag by the variable that it reads and the text that it falls back on. */
function withoutErb(text: string, environment: string): string {
  const known = text
    .replace(/(<%=\s*Rails\.root\s*%>|#\{Rails\.root\})\//g, "")
    .replace(/<%=\s*Rails\.env\s*%>|#\{Rails\.env\}/g, environment);
  return known.replace(/<%(=?)([\s\S]*?)%>/g, (_, prints: string, code: string) => {
    if (!prints) return "";
    const [reading = "", variable] = /ENV(?:\.fetch)?\s*[[(]\s*["'](\w+)["']/.exec(code) ?? [];
    const fallback = stringsIn(code.replace(reading, "")).join("/");
    return variable ? `ENV=${variable}=${fallback}=END` : fallback;
  });
}

/** The SQLite databases of one environment, the primary one first. */
function databasesOf(root: string, environment: string): Found[] {
  const text = withoutErb(readText(root, DATABASE_YML), environment);
  let section: Entry | Record<string, Entry>;
  try {
    section = (Bun.YAML.parse(text) as Record<string, Entry>)[environment] ?? {};
  } catch {
    // Only Ruby can make sense of this file, so the user names the database.
    return [];
  }
  const isSingle = "adapter" in section || "database" in section || "url" in section;
  const entries: [string, Entry | null][] = isSingle ? [["primary", section]] : Object.entries(section);
  return entries
    .flatMap(([name, entry]) => (entry && !entry.replica ? describe(name, entry) : []))
    .sort((left, right) => Number(right.name === "primary") - Number(left.name === "primary"));
}

function describe(name: string, { adapter, database, url, migrations_paths = "db/migrate" }: Entry): Found[] {
  if (!/sqlite|litedb/.test(`${adapter} ${url}`)) return [];
  const value = String(url ?? database ?? "");
  const [mark, variable, fallback] = VARIABLE_MARK.exec(value) ?? [];
  const path = value.replace(VARIABLE_MARK, "$2").replace(/^sqlite3:(\/\/)?|\?.*$/g, "");
  const isKnown = fallback !== "" && path !== "" && path !== ":memory:";
  const found: Found = {
    name,
    path: isKnown ? path : undefined,
    // A variable that gives only a part of the path can't be set to the whole of it.
    variables: variable && mark === value ? [variable] : [],
    format: url === undefined ? "path" : "sqlite3-url",
    migrationFolders: [migrations_paths].flat(),
  };
  return [found];
}

export const rails: Adapter = {
  title: "Rails",
  command: "bin/rails db:migrate",
  migrationsDir: "db",
  urlFormat: "sqlite3-url",
  variables: [],
  bookkeepingTables: ["schema_migrations", "ar_internal_metadata"],
  sharesFolder: true,

  detect(root) {
    if (!isFile(join(root, "bin/rails")) || !isFile(join(root, "config/application.rb"))) return undefined;
    const all = databasesOf(root, "development");
    const [main, ...others] = all;
    const further = others.flatMap(({ name, path, variables, format }) =>
      path === undefined || path === main?.path ? [] : [[name, { path, variables, format }]],
    );
    const [variable = null] = main?.variables ?? [];
    return {
      path: main?.path,
      variable,
      format: variable ? main?.format : undefined,
      migrationsDir: commonFolder(["db", ...all.flatMap(({ migrationFolders }) => migrationFolders)]),
      databases: Object.fromEntries(further),
      // Spring would keep the app loaded, and connected to the rehearsal's copy, for the real run.
      variables: isFile(join(root, "bin/spring")) ? { DISABLE_SPRING: "1" } : undefined,
      include: USUALLY_IGNORED.filter((path) => existing(root, [path.replace("/*", "")]).length > 0),
    };
  },

  migrationName: (path) => (MIGRATION.test(path) ? path : undefined),
  // Rails writes these from the database after each migration. An edit by hand changes no database.
  modelFiles: () => ["db/*schema.rb", "db/*structure.sql"],
  // Parallel tests add a number to the name.
  throwawayDatabases: (root) => databasesOf(root, "test").flatMap(({ path }) => (path ? `${join(path)}*` : [])),

  applied(db) {
    // dbmate and golang-migrate have a schema_migrations too.
    const isRails = columnNames(db, "ar_internal_metadata").length > 0;
    return isRails ? readHistory(db, "schema_migrations", "version") : undefined;
  },
};
