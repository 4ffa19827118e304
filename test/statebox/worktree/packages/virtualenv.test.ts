import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { sitePackages } from "../../../../runtime/statebox/worktree/packages/virtualenv.ts";
import { exec } from "../../../support/programs.ts";
import { lacks, writeFiles } from "../../../support/scratch.ts";
import { appAt, column, makeApp } from "../../../support/statebox.ts";

const SYSTEM_PYTHON = "/usr/bin/python3";
const hasVenv = existsSync(SYSTEM_PYTHON) && Bun.spawnSync([SYSTEM_PYTHON, "-c", "import ensurepip"]).success;
const uv = Bun.which("uv");
const WHERE = "import demo; print(demo.__file__)";

function pythonApp({ files = {}, config = "", name = "app" } = {}) {
  const ignore = "dev.db*\n.venv\n__pycache__\n";
  const tracked = { ".gitignore": ignore, "src/demo/__init__.py": "def main(): print(__file__)\n", ...files };
  return makeApp({ name, files: tracked, config: `worktree:\n  include: [.venv]\n${config}` });
}

async function sh({ root, env }, script) {
  const { code, stdout, stderr } = await exec(["sh", "-ec", script], { cwd: root, env });
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

async function inSandbox(app, script) {
  const { code, stdout, stderr } = await app.run("exec", "s", "--", "sh", "-ec", script);
  expect(code, stderr).toBe(0);
  return stdout.trim().split("\n");
}

const activated = ({ root, env }) =>
  appAt(root, { ...env, VIRTUAL_ENV: `${root}/.venv`, PATH: `${root}/.venv/bin:${env.PATH}` });

/** What pip leaves for a wheel with one module and one script. */
function install(root, name) {
  const [site] = sitePackages(join(root, ".venv"));
  writeFiles(site, {
    [`${name}.py`]: `NAME = "${name}"\n`,
    [`${name}-1.0.dist-info/RECORD`]: `${name}.py,,\n../../../bin/${name},,\n`,
    [`../../../bin/${name}`]: `#!${root}/.venv/bin/python\nimport sys; print(sys.prefix)\n`,
  });
  chmodSync(join(root, ".venv/bin", name), 0o755);
}

describe.skipIf(lacks(hasVenv, "Python's venv"))("an included virtual environment", () => {
  test("uses the sandbox's code and packages, also from an activated shell", async () => {
    const app = pythonApp({ files: { "flat/found.py": "", "old/linked.py": "" } });
    await sh(app, `${SYSTEM_PYTHON} -m venv .venv`);
    const [site] = sitePackages(join(app.root, ".venv"));
    writeFiles(site, {
      "__editable__.demo.pth": `${app.root}/src\n${app.root}-other/src\n`,
      "__editable__.found.pth": "import __editable___found_finder\n",
      "__editable___found_finder.py": `import sys; sys.path.append('${app.root}/flat')\n`,
      "linked.egg-link": `${app.root}/old\n.`,
      "easy-install.pth": `${app.root}/old\n`,
    });
    // Python never compares such bytecode with its source.
    await sh(app, `.venv/bin/python -m compileall -q --invalidation-mode unchecked-hash ${site}/__editable__*.py`);
    const { worktree_path: top } = await app.sandbox("s");
    const script = `python -c 'import demo, found, linked; [print(m.__file__) for m in (demo, found, linked)]'
      echo $VIRTUAL_ENV; (. .venv/bin/activate; echo $VIRTUAL_ENV); tail -n1 .venv/lib/*/*/*demo.pth
      head -n1 .venv/lib/*/*/linked.egg-link; pip uninstall -qy pip`;
    expect(await inSandbox(activated(app), script)).toEqual([
      ...[`${top}/src/demo/__init__.py`, `${top}/flat/found.py`, `${top}/old/linked.py`],
      ...[`${top}/.venv`, `${top}/.venv`, `${app.root}-other/src`, `${top}/old`],
    ]);
    expect([app.root, top].map((root) => existsSync(join(root, ".venv/bin/pip")))).toEqual([true, false]);
  });

  test("a promote has the merged code, and the packages of both sides", async () => {
    const app = pythonApp({
      files: { "requirements.txt": "", "migrate.sh": "true\n" },
      config: "migrations:\n  apply: sh migrate.sh\n",
    });
    await sh(app, `${SYSTEM_PYTHON} -m venv --without-pip .venv`);
    writeFiles(sitePackages(join(app.root, ".venv"))[0], { "demo.pth": `${app.root}/src\n` });
    const { worktree_path } = await app.sandbox("s", undefined, {
      "requirements.txt": "Ours>=1\n",
      "src/demo/table.py": 'NAME = "users"\n',
      "migrate.sh": `set -e; test "$(ours) $(theirs)" = "$PWD/.venv $PWD/.venv"; python migrate.py`,
      "migrate.py": `import os, sqlite3, ours, theirs, demo.table as t
sqlite3.connect(os.environ["DATABASE_URL"]).execute(f"CREATE TABLE {t.NAME}_{ours.NAME}_{theirs.NAME} (n)")`,
    });
    install(worktree_path, "ours");
    install(app.root, "theirs");
    const { code, stderr } = await activated(app).run("promote", "s", "--yes", "--allow-drift");
    expect(code, stderr).toBe(0);
    expect(stderr).toContain("The checkout's .venv lacks what s has: ours 1.0. Install");
    expect(column(app.db, "SELECT count(*) FROM users_ours_theirs")).toEqual([0]);
    expect(existsSync(join(app.root, ".venv/bin/ours"))).toBe(false);
  });

  test("one that is active and not included gets a warning", async () => {
    const app = makeApp({ files: { ".gitignore": "dev.db*\n.venv\n" } });
    await sh(app, `${SYSTEM_PYTHON} -m venv --without-pip .venv`);
    expect((await activated(app).run("create")).stderr).toContain("The active virtual environment, .venv, is not");
  });

  test.skipIf(lacks(uv, "uv"))(
    "uv's follows the sandbox when the repository moves to a path with a space",
    async () => {
      const pyproject = `[project]\nname = "demo"\nversion = "1"\nscripts = {demo = "demo:main"}
[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n`;
      const app = pythonApp({ files: { "pyproject.toml": pyproject } });
      await sh(app, `${uv} sync -q --offline --python ${SYSTEM_PYTHON}`);
      await app.sandbox("s");
      const moved = appAt(join(dirname(app.root), "my äpp"), app.env);
      renameSync(app.root, moved.root);
      const script = `.venv/bin/demo; . .venv/bin/activate; python -c '${WHERE}'; cat .venv/lib/*/*/demo-*/direct_url.json`;
      const [byScript, byImport, origin] = await inSandbox(moved, script);
      const top = (await moved.json("show", "s")).worktree_path;
      const source = `${top}/src/demo/__init__.py`;
      expect([byScript, byImport, JSON.parse(origin).url]).toEqual([source, source, `file://${encodeURI(top)}`]);
    },
  );
});
