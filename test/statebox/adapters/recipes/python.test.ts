import { expect, test } from "bun:test";
import { cleanEnv } from "../../../support/programs.ts";
import { column } from "../../../support/statebox.ts";
import { DEBIAN_PATH, followRecipe, lacksProgram, startApp, undoRecipe } from "./support.ts";

const env = () => cleanEnv({ PATH: DEBIAN_PATH });

test.skipIf(lacksProgram(["python3", "-c", "import django, venv"], "Django"))("Django", async () => {
  const models = (extra = "") => `from django.db import models
class User(models.Model):
    name = models.TextField()
    ${extra}
    class Meta:
        db_table = "users"
`;
  const app = await startApp({
    files: {
      ".gitignore": "__pycache__/\n.venv/\ndb.sqlite3\nlocal_settings.py\n",
      "manage.py": `import os, sys
from django.core.management import execute_from_command_line
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mysite.settings")
execute_from_command_line(sys.argv)
`,
      "mysite/settings.py": `from pathlib import Path
from .local_settings import SECRET_KEY
BASE_DIR = Path(__file__).resolve().parent.parent
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.sessions", "people"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "db.sqlite3"}}
`,
      "people/__init__.py": "",
      "people/migrations/__init__.py": "",
      "people/models.py": models(),
    },
    ignored: { "mysite/local_settings.py": 'SECRET_KEY = "invented"\n' },
    env: env(),
    start: `python3 -m venv --system-site-packages --without-pip .venv
      python3 manage.py makemigrations; python3 manage.py migrate`,
    database: "db.sqlite3",
  });
  await followRecipe(app, "Django", {
    edits: { "people/models.py": models("age = models.IntegerField(null=True)") },
    before: {
      exec: async () =>
        expect(await app.shell("statebox diff age")).toContain("people/models.py changed, but there is no"),
    },
  });
  expect(app.config()).toMatchObject({
    adapter: "django",
    database: { path: "./db.sqlite3", sandbox_path_env: [] },
    migrations: { apply: ".venv/bin/python manage.py migrate --noinput" },
  });

  // Django exits 0 without a look at an app that is not installed. Other apps have had a 0001_initial.
  const initial = "from django.db import migrations\nclass Migration(migrations.Migration):\n    pass\n";
  await app.sandbox("shop", undefined, { "shop/migrations/0001_initial.py": initial });
  const refused = await app.run("promote", "shop", "--yes");
  expect(refused).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("did not run shop/migrations/0001_initial.py"),
  });
  await undoRecipe(app, "SELECT name FROM django_migrations WHERE app = 'people'", ["0001_initial"]);
});

test.skipIf(lacksProgram(["alembic", "--version"], "Alembic"))("Alembic", async () => {
  const models = (extra = "") => `import sqlalchemy as sa
metadata = sa.MetaData()
sa.Table("users", metadata, sa.Column("id", sa.Integer, primary_key=True), sa.Column("name", sa.Text), ${extra})
`;
  const app = await startApp({
    // No __pycache__ here: init must keep compiled files out of the promote by itself.
    files: { ".gitignore": "app.db\n", "models.py": models() },
    env: env(),
    start: `export PYTHONDONTWRITEBYTECODE=1; alembic init alembic
      sed -i 's|^sqlalchemy.url.*|sqlalchemy.url = sqlite:///%(here)s/app.db|; s|^prepend_sys_path.*|prepend_sys_path = .|' alembic.ini
      sed -i 's|^target_metadata = None|from models import metadata as target_metadata|' alembic/env.py
      alembic revision --autogenerate --rev-id first -m start; alembic upgrade head`,
    database: "app.db",
  });
  await followRecipe(app, "Alembic", { edits: { "models.py": models('sa.Column("age", sa.Integer)') } });
  expect(app.config()).toMatchObject({ adapter: "alembic", migrations: { dir: "alembic/versions", apply: null } });
  expect(app.git("ls-files", "*.pyc")).toBe("");
  expect(column(app.db, "SELECT count(*) FROM alembic_version")).toEqual([1]);
  await undoRecipe(app, "SELECT version_num FROM alembic_version", ["first"]);
});
