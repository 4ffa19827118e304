// Cloudflare D1, as `wrangler dev` runs it on this machine. The hosted database is never touched.
import { basename, dirname, join } from "node:path";
import { namesIn } from "../../files/missing.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { Adapter, FurtherDatabase } from "./adapter.ts";
import { readHistory } from "./history.ts";
import { commonFolder, firstFile, readText } from "./tool-config.ts";

const HISTORY = "d1_migrations";
const NAMESPACE = "miniflare-D1DatabaseObject";
/** NAME.sql, Drizzle's NAME/migration.sql, or a numbered file in the folder of one of several databases. */
const MIGRATION = /^([^/]+|.+\/migration|.+\/\d[^/]*)\.sql$/;

interface Binding {
  binding: string;
  database_id?: string;
  preview_database_id?: string;
  migrations_dir?: string;
  migrations_table?: string;
}

/** With CI set, wrangler does not ask for a confirmation on each run. */
const commandFor = (binding: string): string => `CI=1 npx wrangler d1 migrations apply ${shellQuote(binding)} --local`;

function readBindings(root: string): Binding[] {
  const file = firstFile(root, ["wrangler.json", "wrangler.jsonc", "wrangler.toml"]);
  if (file === undefined) return [];
  try {
    const config = (file.endsWith(".toml") ? Bun.TOML : Bun.JSONC).parse(readText(root, file));
    const { d1_databases = [] } = config as { d1_databases?: Binding[] };
    return d1_databases.filter(({ binding }) => typeof binding === "string");
  } catch {
    // Wrangler can't read it either, and says what is wrong with it.
    return [];
  }
}

/** Each database is a Durable Object, and its file is named after the id that workerd derives from its name. */
function localFile({ binding, database_id, preview_database_id }: Binding): string {
  const key = Bun.CryptoHasher.hash("sha256", NAMESPACE);
  const sign = (data: string | Buffer): Buffer =>
    new Bun.CryptoHasher("sha256", key).update(data).digest().subarray(0, 16);
  const first = sign(String(preview_database_id ?? database_id ?? binding));
  return `.wrangler/state/v3/d1/${NAMESPACE}/${Buffer.concat([first, sign(first)]).toString("hex")}.sqlite`;
}

/** workerd refuses a database that is a symbolic link, but follows a link to its folder. */
export const isOpenedByWorkerd = (database: string): boolean => basename(dirname(database)) === NAMESPACE;

const folderOf = ({ migrations_dir = "migrations" }: Binding): string => join(migrations_dir, ".");

export const d1: Adapter = {
  title: "D1",
  command: commandFor("DB"),
  migrationsDir: "migrations",
  urlFormat: "path",
  variables: [],
  bookkeepingTables: [HISTORY, "_cf_METADATA", "_cf_KV"],

  detect(root) {
    const bindings = readBindings(root);
    const [main, ...others] = bindings;
    if (main === undefined) return undefined;
    // A further binding that names no folder of its own would be given the first one's migrations.
    const migrated = [main, ...others.filter(({ migrations_dir }) => migrations_dir !== undefined)];
    const apply = migrated.map(({ binding }) => commandFor(binding)).join(" && ");
    const shared = commonFolder(migrated.map(folderOf));
    const further = others
      .filter((other) => localFile(other) !== localFile(main))
      .map((other): [string, FurtherDatabase] => [
        other.binding,
        { path: localFile(other), variables: [], format: "path" },
      ]);
    return {
      path: localFile(main),
      variable: null,
      format: "path",
      migrationsDir: shared === "." ? folderOf(main) : shared,
      apply: apply === d1.command ? undefined : apply,
      databases: Object.fromEntries(further),
      bookkeepingTables: bindings.flatMap(({ migrations_table }) => migrations_table ?? []),
      include: namesIn(root).filter((name) => /^\.dev\.vars(?!\.example)/.test(name)),
    };
  },

  migrationName: (path) => (MIGRATION.test(path) ? path : undefined),
  // workerd keeps a database of its own beside the app's.
  throwawayDatabases: () => ["**/metadata.sqlite"],
  applied: (db) => readHistory(db, HISTORY, "name"),
};
