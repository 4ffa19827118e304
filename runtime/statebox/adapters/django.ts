// Django keeps migrations in each app's own folder, so `migrations.dir` is the whole project.
import { basename, dirname, join } from "node:path";
import { namesIn } from "../../files/missing.ts";
import { shellQuote } from "../../protocol/wording.ts";
import type { Adapter, MigrationOnDisk } from "./adapter.ts";
import { readDjangoSettings } from "./django-settings.ts";
import { readHistory } from "./history.ts";
import { findVirtualEnvironment, MODEL_FILES, pythonVariables, readPython } from "./python.ts";
import { isFile, readText } from "./tool-config.ts";

const HISTORY = "django_migrations";
const COMMAND = "python3 manage.py migrate --noinput";
/** Django passes over modules whose names start with _ or ~. */
const MIGRATION = /^((?:.+\/)?migrations\/[^/_~.][^/.]*)\.py$/;

/** Flask projects have a manage.py too. */
function isDjangoFolder(folder: string): boolean {
  if (!isFile(join(folder, "manage.py"))) return false;
  const hasMigrations = (app: string): boolean => isFile(join(folder, app, "migrations", "0001_initial.py"));
  return /django/i.test(readText(folder, "manage.py")) || namesIn(folder).some(hasMigrations);
}

/** What Django calls the app whose migration this is. Undefined if the file lies in no app. */
function appLabel({ file }: MigrationOnDisk): string | undefined {
  if (basename(dirname(file)) !== "migrations") return undefined;
  const app = dirname(dirname(file));
  return /^\s+label\s*=\s*["'](\w+)/m.exec(readPython(app, "apps.py"))?.[1] ?? basename(app);
}

export const django: Adapter = {
  title: "Django",
  command: COMMAND,
  migrationsDir: ".",
  urlFormat: "sqlite-url",
  bookkeepingTables: [HISTORY],
  sharesFolder: true,
  ordersByDependency: true,

  detect(root) {
    const folder = [".", "src", "app", "backend"].find((name) => isDjangoFolder(join(root, name)));
    if (folder === undefined) return undefined;
    const { main, further, localFiles } = readDjangoSettings(root, folder);
    const environment = findVirtualEnvironment(root);
    const python = environment ? `${environment}/bin/python` : "python3";
    const migrate = `${python} ${join(folder, "manage.py")} migrate --noinput`;
    // One command migrates one database.
    const others = Object.keys(further).map((alias) => `${migrate} --database ${shellQuote(alias)}`);
    const apply = [migrate, ...others].join(" && ");
    return {
      ...main,
      migrationsDir: ".",
      apply: apply === COMMAND ? undefined : apply,
      databases: further,
      variables: pythonVariables(root),
      include: localFiles,
    };
  },

  migrationName: (path) => MIGRATION.exec(path)?.[1],
  modelFiles: () => MODEL_FILES,

  // Many apps have a 0001_initial, so a record is matched by its app as well as by its name.
  applied(db, known) {
    const [apps, names] = [readHistory(db, HISTORY, "app"), readHistory(db, HISTORY, "name")];
    const byName = Map.groupBy(known, ({ file }) => basename(file, ".py"));
    return names?.map((name, index) => {
      const app = apps?.[index];
      const migration = byName.get(name)?.find((candidate) => (appLabel(candidate) ?? app) === app);
      return migration?.pathInFolder ?? `${app}.${name}`;
    });
  },
};
