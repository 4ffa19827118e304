import { dirname, join, relative, resolve } from "node:path";
import type { Adapter, Tool } from "./adapter.ts";
import { judgeByAncestry } from "./alembic-revisions.ts";
import { readHistory } from "./history.ts";
import { FROM_ENVIRONMENT, findVirtualEnvironment, MODEL_FILES, pythonVariables, readPython } from "./python.ts";
import { commonFolder, firstFile, isFile, readText, stringsIn, valueOfKey } from "./tool-config.ts";

const HISTORY = "alembic_version";
const COMMAND = "alembic upgrade head";
/** Flask-Migrate keeps the file here, and has a command of its own. */
const FLASK_INI = "migrations/alembic.ini";

/** The keys of one section of an .ini or .toml file, with %(here)s filled in. */
function readSection(path: string, name: string): (key: string) => string | undefined {
  const sections = readText(path).split(/^(?=\[)/m);
  const section = sections.find((text) => text.startsWith(`[${name}]`)) ?? "";
  return (key) =>
    new RegExp(`^${RegExp.escape(key)}[ \\t]*[=:][ \\t]*(.*\\S)`, "im")
      .exec(section)?.[1]
      ?.replace(/^(["'])(.*?)\1.*/, "$2")
      .replaceAll("%(here)s", () => dirname(path));
}

/** The project's own copy of a program, if it has a virtual environment. */
function program(root: string, name: string): string {
  const environment = findVirtualEnvironment(root);
  if (environment === undefined) return name;
  const script = `${environment}/bin/${name}`;
  return isFile(join(root, script)) ? script : `${environment}/bin/python -m ${name}`;
}

function withHistoryIn(table: string): Tool {
  return {
    title: "Alembic",
    bookkeepingTables: [table],
    applied: (db) => readHistory(db, table, "version_num"),
    judge: judgeByAncestry,
  };
}

export const alembic: Adapter = {
  ...withHistoryIn(HISTORY),
  withHistoryIn,
  command: COMMAND,
  migrationsDir: "alembic/versions",
  urlFormat: "sqlite-url",
  ordersByDependency: true,

  detect(root) {
    const iniFile = firstFile(root, ["alembic.ini", FLASK_INI]);
    const ini = readSection(join(root, iniFile ?? "alembic.ini"), "alembic");
    const scripts =
      ini("script_location") ?? readSection(join(root, "pyproject.toml"), "tool.alembic")("script_location");
    if (iniFile === undefined && scripts === undefined) return undefined;
    // A colon separates a package from a folder in it.
    const inProject = (path: string): string => relative(root, resolve(root, path.replace(":", "/")));
    const folder = inProject(scripts ?? (iniFile === FLASK_INI ? "migrations" : "alembic"));
    const locations = ini("version_locations")
      ?.replaceAll(root, ".")
      .split(/[\s,;:]+/) ?? [join(folder, "versions")];

    const env = readPython(root, folder, "env.py");
    const variables = [...env.matchAll(new RegExp(FROM_ENVIRONMENT, "g"))].map(([, name = ""]) => name);
    const variable = variables.find((name) => /DATABASE|DB|SQL/.test(name));
    const url = [ini("sqlalchemy.url"), ...stringsIn(env)].find((text) =>
      /^sqlite[\w+]*:\/\/\/[^{]+$/.test(text ?? ""),
    );
    const file = url?.replace(/^[^:]+:\/\/\/|\?.*$/g, "");
    const [table] = stringsIn(valueOfKey(env, "version_table") ?? "");

    const isFlask = iniFile === FLASK_INI && /\bflask\b/.test(env);
    const configFlag = iniFile === FLASK_INI ? ` -c ${FLASK_INI}` : "";
    const apply = isFlask
      ? `${program(root, "flask")} db upgrade`
      : `${program(root, "alembic")}${configFlag} upgrade head`;
    return {
      variables: pythonVariables(root),
      variable,
      format: variable && /PATH|FILE/.test(variable) ? "path" : undefined,
      path: file && relative(root, resolve(root, file)),
      migrationsDir: commonFolder(locations.map(inProject)),
      apply: apply === COMMAND ? undefined : apply,
      bookkeepingTables: table ? [table] : [],
    };
  },

  migrationName: (path) => /^((?:.+\/)?(?!__init__\.|env\.py)[^/.][^/]*)\.py$/.exec(path)?.[1],
  modelFiles: () => MODEL_FILES,
};
