// Runs a recipe of docs/frameworks.md as it is written, on a small app with the real tool.
import { expect } from "bun:test";
import { chmodSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { cleanEnv, exec, makeRepository, statebox } from "../../../support/programs.ts";
import { lacks, scratch, writeFiles } from "../../../support/scratch.ts";
import { appAt, column, columnsOf, read, sql } from "../../../support/statebox.ts";
import { page } from "../../../system/manual/support.ts";

/** Debian's programs come first: another python3 on PATH would lack Debian's packages. */
export const DEBIAN_PATH = `/usr/bin:${cleanEnv().PATH}`;

export function lacksProgram(argv, what) {
  const program = Bun.which(argv[0], { PATH: DEBIAN_PATH });
  return lacks(program && Bun.spawnSync([program, ...argv.slice(1)]).success, what);
}

/**
 * A committed app whose database `start` has made, with Ada among its users. Its folder's name has a
 * space in it. `modules` is a folder of installed packages: links to them spare each sandbox a copy.
 */
export async function startApp({ files, ignored = {}, env = cleanEnv(), modules, start, database }) {
  const root = join(scratch("recipe"), "my app");
  writeFiles(root, files);
  for (const name of Object.keys(files)) if (name.startsWith("bin/")) chmodSync(join(root, name), 0o755);
  makeRepository({}, { folder: root });
  writeFiles(root, ignored);
  if (modules) {
    mkdirSync(join(root, "node_modules"));
    for (const name of readdirSync(modules)) symlinkSync(join(modules, name), join(root, "node_modules", name));
  }
  const app = appAt(root, { ...env, PATH: `${dirname(statebox)}:${env.PATH}` });
  const shell = async (line) => {
    const { code, stdout, stderr } = await exec(["sh", "-ec", line], { cwd: root, env: app.env });
    expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
    return stdout + stderr;
  };
  await shell(start);
  app.git("add", "--all");
  app.git("commit", "--quiet", "--allow-empty", "--message=Migrate");
  const db = join(root, database);
  sql(db, "INSERT INTO users (id, name) VALUES (1, 'Ada')");
  return { ...app, db, shell, config: () => Bun.YAML.parse(read(root, "statebox.yml")) };
}

/**
 * `edits` are written in the sandbox where the recipe has a comment. `before` holds checks to make
 * before a statebox command, by its name. Ends with the column promoted.
 */
export async function followRecipe(app, title, { edits = {}, before = {} } = {}) {
  const [, recipe] = new RegExp(`^## ${title}\n+\`\`\`sh\n(.*?)\n\`\`\``, "ms").exec(page("docs/frameworks.md"));
  for (const line of recipe.split("\n")) {
    if (line.startsWith("#")) {
      writeFiles((await app.json("show", "age")).project_path, edits);
      continue;
    }
    const command = line.split(" ")[1];
    await before[command]?.();
    expect(columnsOf(app.db, "users"), line).not.toContain("age");
    const output = await app.shell(line);
    expect(output, line).not.toMatch(/warning/i);
    if (command === "init")
      app.commit({ "statebox.yml": read(app.root, "statebox.yml"), ".gitignore": read(app.root, ".gitignore") });
    if (command === "diff") expect(output).toMatch(/\bage\b.*\b(integer|int)\b/i);
  }
  expect(column(app.db, "SELECT name FROM users WHERE age IS NULL")).toEqual(["Ada"]);
  expect(app.git("status", "--short")).toBe("");
}

/** `history` is a query of the tool's own table, which must forget the migration too. */
export async function undoRecipe(app, history, remaining) {
  expect(column(app.db, history)).not.toEqual(remaining);
  await app.shell("statebox undo age --yes");
  expect(columnsOf(app.db, "users")).not.toContain("age");
  expect(column(app.db, "SELECT name FROM users")).toEqual(["Ada"]);
  expect(column(app.db, history)).toEqual(remaining);
}
