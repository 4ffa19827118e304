// What each adapter reads from its tool's configuration, in the shapes that real projects have.
import { describe, expect, test } from "bun:test";
import { ADAPTERS } from "../../../runtime/statebox/adapters/adapters.ts";
import { detectAdapter } from "../../../runtime/statebox/config/detect.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";

/** Also checks that the files read the same as Windows saves them. */
function detect(adapter, files) {
  const asOnWindows = Object.entries(files).map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
  const [root, windows] = [files, Object.fromEntries(asOnWindows)].map((set) => writeFiles(scratch(), set));
  expect(detectAdapter(root)).toBe(adapter);
  const settings = ADAPTERS[adapter].detect(root);
  expect(ADAPTERS[adapter].detect(windows)).toEqual(settings);
  return settings;
}

const DOTENV = 'config({ path: ".env.local" });';

test.each([
  ["drizzle", "drizzle.config.ts", `${DOTENV} // out: "old"\nexport default { layout: "x", out: "db/sql" };`],
  ["prisma", "prisma.config.ts", `${DOTENV} export default { migrations: { seed: "x", path: "db/sql" } };`],
  ["prisma", ".config/prisma.ts", 'export default { migrations: { path: path.join("..", "db", "sql") } };'],
  ["knex", "knexfile.js", 'export default { seeds: { directory: "s" }, migrations: { directory: "db/sql" } };'],
  ["knex", "knexfile.ts", "const migrations = { directory: 'db/sql' };"],
])("%s's migrations folder is read from its own key in %s", (adapter, file, text) => {
  expect(detect(adapter, { [file]: text }).migrationsDir).toBe("db/sql");
});

describe("JavaScript tools", () => {
  test.each([
    ["url: process.env.DB!", { variable: "DB", url: undefined }],
    ['url: env.DB\n ?? "file:local.db"', { variable: "DB", url: "file:local.db" }],
    [`url: \`file:\${process.env.DB}\``, { variable: "DB", format: "path" }],
    ["url: location", { variable: "FROM_CONSTANT" }],
    ['url: find("production")', { variable: undefined, url: undefined }],
    ['/* url: "old.db" */ url: "file:a.db"', { url: "file:a.db" }],
  ])("%j", (line, expected) => {
    const config = `const site = { url: "https://example.com" };\nconst location = process.env["FROM_CONSTANT"];
export default { dbCredentials: { ${line} } };`;
    expect(detect("drizzle", { "drizzle.config.ts": config })).toMatchObject(expected);
  });

  test("knex's development settings are the ones read", () => {
    const knexfile = `module.exports = { test: { connection: { filename: ":memory:" } },
      development: { connection: { filename: path.join(__dirname, "data", "a.db") }, migrations: { tableName: "log" } } };`;
    expect(detect("knex", { "knexfile.js": knexfile })).toMatchObject({
      url: "data/a.db",
      bookkeepingTables: ["log", "log_lock"],
    });
  });

  test("Prisma's schema may be a folder, and its URL starts from the file that holds it", () => {
    const schema = 'datasource db {\n url = env("DB")\n}\ngenerator client {\n output = "../../src/client"\n}\n';
    const files = { "package.json": '{"prisma": {"schema": "db/schema"}}', "db/schema/main.prisma": schema };
    expect(detect("prisma", files)).toMatchObject({
      variable: "DB",
      urlBase: "db/schema",
      migrationsDir: "db/schema/migrations",
      include: ["src/client"],
    });
  });
});

describe("Django", () => {
  const MANAGE = "import django\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.settings')\n";
  const BASE = "BASE_DIR = Path(__file__).resolve().parent.parent\n";
  const sqlite = (name) => `{\n  'ENGINE': 'django.db.backends.sqlite3',  # it's small\n  'NAME': ${name},\n }`;

  test.each([
    [BASE, sqlite("BASE_DIR / 'db.sqlite3'"), { path: "db.sqlite3", variable: null }],
    [
      "BASE_DIR = os.path.dirname(os.path.abspath(__file__))\n",
      sqlite("os.path.join(BASE_DIR, 'data', 'a.db')"),
      { path: "site/data/a.db", variable: null },
    ],
    [`${BASE}DATA_DIR = BASE_DIR / "var"\n`, sqlite('DATA_DIR / "a.db"'), { path: "var/a.db" }],
    [BASE, sqlite("os.getenv('DB_PATH', BASE_DIR / 'a.db')"), { path: "a.db", variable: "DB_PATH", format: "path" }],
    [BASE, 'env.db("DB_URL", default="sqlite:///a.db")', { url: "sqlite:///a.db", variable: "DB_URL" }],
    [BASE, `dj_database_url.config(default=f"sqlite:///{BASE_DIR / 'a.db'}")`, { path: "a.db", format: "sqlite-url" }],
    [BASE, 'dj_database_url.config(default=f"sqlite:///{BASE_DIR}/a.db")', { path: "a.db" }],
  ])("%j with %j", (constants, entry, expected) => {
    const settings = `"""DATABASES = {}"""\n${constants}DATABASES = {\n 'default': ${entry}\n}\n`;
    expect(detect("django", { "manage.py": MANAGE, "site/settings.py": settings })).toMatchObject(expected);
  });

  test("split settings in src, with a second database and a virtual environment", () => {
    const databases = `DATABASES = {"default": ${sqlite("BASE_DIR / 'a.db'")}, "log": ${sqlite("BASE_DIR / 'b.db'")},
      "hosted": {"ENGINE": "django.db.backends.postgresql", "NAME": "shop"}}`;
    const migrate = "venv/bin/python src/manage.py migrate --noinput";
    const files = {
      "src/manage.py": MANAGE,
      "src/site/settings/base.py": "BASE_DIR = Path(__file__).resolve().parents[2]\n",
      "src/site/settings/local.py": databases,
      "venv/pyvenv.cfg": "",
    };
    const settings = detect("django", files);
    expect(settings).toMatchObject({
      path: "src/a.db",
      apply: `${migrate} && ${migrate} --database log`,
      include: ["src/site/settings/local.py"],
    });
    expect(settings.databases).toEqual({ log: { path: "src/b.db", variables: [], format: "path" } });
  });
});

describe("Alembic", () => {
  test("its folders, variable and table", () => {
    const files = {
      "alembic.ini": `[alembic]\nscript_location = %(here)s/db\n# version_locations = old
version_locations = %(here)s/db/steps/a %(here)s/db/steps/b\nsqlalchemy.url = sqlite:///./data/a.db\n`,
      "db/env.py": 'level = os.getenv("LOG")\nurl = os.environ["DB_URL"]\ncontext.configure(version_table="steps")\n',
    };
    expect(detect("alembic", files)).toMatchObject({
      migrationsDir: "db/steps",
      path: "data/a.db",
      variable: "DB_URL",
      bookkeepingTables: ["steps"],
    });
  });

  test("Flask-Migrate, whose manage.py is not Django's", () => {
    const files = {
      "manage.py": "from app import cli",
      "migrations/alembic.ini": "[alembic]\n",
      "migrations/env.py": "from flask import current_app",
    };
    expect(detect("alembic", files)).toMatchObject({ migrationsDir: "migrations/versions", apply: "flask db upgrade" });
  });
});

describe("Rails", () => {
  const railsWith = (yml) =>
    detect("rails", { "bin/rails": "", "config/application.rb": "", "config/database.yml": yml });

  test.each([
    ["database: storage/a.db", { path: "storage/a.db", variable: null }],
    ["database: storage/<%= Rails.env %>.db", { path: "storage/development.db", variable: null }],
    ['database: <%= Rails.root.join("db", "a.db") %>', { path: "db/a.db", variable: null }],
    ['database: <%= ENV.fetch("DB") { "db/a.db" } %>', { path: "db/a.db", variable: "DB", format: "path" }],
    ['database: <%= ENV["DATA"] %>/a.db', { path: undefined, variable: null }],
    ['database: <%= ENV.fetch("DATA", "storage") %>/a.db', { path: "storage/a.db", variable: null }],
    [`url: "<%= ENV['URL'] || 'sqlite3:db/a.db' %>"`, { path: "db/a.db", variable: "URL", format: "sqlite3-url" }],
    ["database: [", { path: undefined }],
  ])("%s", (line, expected) => {
    expect(railsWith(`development:\n  adapter: sqlite3\n  ${line}\n`)).toMatchObject(expected);
  });

  test("primary is the main database, and replicas and other servers are left out", () => {
    const { path, databases } = railsWith(`development:
  cache: {adapter: sqlite3, database: storage/cache.db}
  primary: {adapter: sqlite3, database: storage/a.db}
  mirror: {adapter: sqlite3, database: storage/a.db, replica: true}
  hosted: {adapter: postgresql, database: shop}\n`);
    expect([path, Object.keys(databases)]).toEqual(["storage/a.db", ["cache"]]);
  });
});

test("D1 comes before Drizzle, and each binding with a folder of its own is migrated", () => {
  const binding = (name, more) => `[[d1_databases]]\nbinding = "${name}"\ndatabase_id = "${name}"\n${more}\n`;
  const toml =
    binding("A", 'migrations_dir = "sql/a"') + binding("B", 'migrations_dir = "./sql/b/"') + binding("C", "");
  const settings = detect("d1", { "wrangler.toml": toml, "drizzle.config.ts": "", ".dev.vars": "" });
  expect(settings).toMatchObject({ migrationsDir: "sql", include: [".dev.vars"] });
  expect(settings.apply.match(/apply \w --local/g)).toEqual(["apply A --local", "apply B --local"]);
  expect(Object.keys(settings.databases)).toEqual(["B", "C"]);
});

test.each([
  [{}, "goose -dir sql/schema up"],
  [{ "go.mod": "module a\n\ntool github.com/pressly/goose/v3/cmd/goose\n" }, "go tool goose -dir sql/schema up"],
])("goose is known by its marker, with %j", (files, command) => {
  const { apply } = detect("raw-sqlite", { ...files, "sql/schema/1_a.sql": "-- +goose Up\nSELECT 1;\n" });
  expect(apply).toBe(`GOOSE_DRIVER=sqlite3 GOOSE_DBSTRING="$SANDBOX_DB_PATH" ${command}`);
});
