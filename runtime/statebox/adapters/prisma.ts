import { dirname, join, relative, resolve } from "node:path";
import { namesIn } from "../../files/missing.ts";
import type { Adapter } from "./adapter.ts";
import { hasRowWhere, readHistory } from "./history.ts";
import { findLocation, literalPath, readScript, scriptNames } from "./javascript.ts";
import { firstFile, readText, valueOfKey } from "./tool-config.ts";

const HISTORY = "_prisma_migrations";
/** In the order in which Prisma looks for them. */
const CONFIG_FILES = scriptNames(
  "prisma7.config",
  ".config/prisma7",
  "prisma.config",
  ".config/prisma",
  ".config/prisma.config",
);

/** A schema is one file, or a folder of them. */
function schemaFiles(root: string, configured: string | undefined): { file: string; text: string }[] {
  const schema = configured ?? firstFile(root, ["prisma/schema.prisma", "schema.prisma"]) ?? "prisma/schema";
  const inFolder = namesIn(join(root, schema)).map((name) => join(schema, name));
  return [schema, ...inFolder]
    .filter((file) => file.endsWith(".prisma") && firstFile(root, [file]))
    .map((file) => ({ file, text: readScript(root, file) }));
}

/** The bodies of a schema's blocks of one kind. */
function blocks(text: string, kind: "datasource" | "generator"): string[] {
  return text.match(new RegExp(`^\\s*${kind}\\s+\\w+\\s*\\{[^}]*`, "gm")) ?? [];
}

export const prisma: Adapter = {
  title: "Prisma",
  command: "npx prisma migrate deploy",
  migrationsDir: "prisma/migrations",
  urlFormat: "file-url",
  bookkeepingTables: [HISTORY],

  detect(root) {
    const configFile = firstFile(root, CONFIG_FILES);
    const config = configFile ? readScript(root, configFile) : "";
    /** A path in a file starts from that file's folder. */
    const pathIn = (file = ".", expression?: string): string | undefined => {
      const path = literalPath(expression);
      return path && relative(root, resolve(root, dirname(file), path));
    };
    const inPackage = literalPath(
      /"prisma"\s*:\s*\{[^}]*?"schema"\s*:\s*("[^"]*")/.exec(readText(root, "package.json"))?.[1],
    );
    const schemas = schemaFiles(root, pathIn(configFile, valueOfKey(config, "schema")) ?? inPackage);
    if (configFile === undefined && schemas.length === 0) return undefined;

    const main = schemas.find(({ text }) => blocks(text, "datasource").length > 0);
    const [datasource = ""] = blocks(main?.text ?? "", "datasource");
    // Prisma 6 has the URL in the schema, and Prisma 7 in its configuration.
    const isInSchema = valueOfKey(datasource, "url") !== undefined && valueOfKey(config, "url") === undefined;
    const location = isInSchema
      ? findLocation(datasource, datasource, "url")
      : findLocation(config, valueOfKey(config, "datasource"), "url");
    const migrationsDir = pathIn(configFile, valueOfKey(valueOfKey(config, "migrations"), "path"));
    return {
      ...location,
      urlBase: dirname((isInSchema ? main?.file : configFile) ?? "."),
      migrationsDir: migrationsDir ?? (main && join(dirname(main.file), "migrations")),
      // The generated client is git-ignored, and the app can't start without it.
      include: schemas.flatMap(({ file, text }) =>
        blocks(text, "generator")
          .flatMap((block) => pathIn(file, valueOfKey(block, "output")) ?? [])
          .filter((path) => !path.split("/").includes("node_modules")),
      ),
    };
  },

  migrationName: (path) => /^([^/]+)\/migration\.sql$/.exec(path)?.[1],
  ignoresFiles: (command) => /\bprisma\s+db\s+push\b/.test(command) && !/\bmigrate\b/.test(command),
  modelFiles: () => ["**/*.prisma"],

  // Prisma adds the row before it runs a migration, and sets finished_at afterwards.
  applied: (db) => readHistory(db, HISTORY, "migration_name", "finished_at IS NOT NULL AND rolled_back_at IS NULL"),
  wasInterrupted: (db) => hasRowWhere(db, HISTORY, "finished_at", "finished_at IS NULL AND rolled_back_at IS NULL"),
};
