// Sparse checkouts, partial clones and git-crypt, each through create, diff, promote, undo and a remote run.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { copyFileSync, existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { exec, git } from "../support/programs.ts";
import { sql as remoteSql } from "../support/runs.ts";
import { lacks, scratch, writeFiles } from "../support/scratch.ts";
import { startServer } from "../support/server.ts";
import { ADD_AGE, appAt, columnsOf, makeApp, read } from "../support/statebox.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

function remotely(app, script) {
  app.env.TASUKU_RUNTIME_TOKEN = server.token;
  return app.run("agent", "run", "--name", "far", "--url", server.url, "--", "sh", "-c", script);
}
const changedFiles = async (app, id) =>
  (await app.json("diff", id)).files.map(({ status, path }) => `${status} ${path}`);
const hasAge = (app) => columnsOf(app.db, "users").includes("age");

/** A clone of a project whose history has files that its last commit lacks. */
function cloned(flags, narrow) {
  const origin = makeApp({ files: { "web/page.txt": "page\n", "far/away.txt": "old\n", "far/kept.txt": "kept\n" } });
  origin.commit({ "far/away.txt": "new\n" });
  origin.git("config", "uploadpack.allowFilter", "true");
  const root = join(scratch("clone"), "app");
  git(origin.root, "clone", "--quiet", ...flags, `file://${origin.root}`, root);
  for (const name of ["statebox.yml", "dev.db"]) copyFileSync(join(origin.root, name), join(root, name));
  narrow?.(root);
  return { app: appAt(root), origin };
}

const cone =
  (...flags) =>
  (root) =>
    git(root, "sparse-checkout", "set", ...flags, "web");
function byHand(root) {
  writeFiles(root, { ".git/info/sparse-checkout": "/*\n!/far/\n!/migrations/\n" });
  git(root, "config", "core.sparseCheckout", "true");
  git(root, "read-tree", "-mu", "HEAD");
}

describe.each([
  ["a sparse checkout with a sparse index", [], cone("--sparse-index")],
  ["a sparse checkout by patterns in the shared configuration", [], byHand],
  ["a sparse clone without blobs", ["--filter=blob:none", "--sparse"], cone()],
  ["a clone without trees", ["--filter=tree:0"], undefined],
])("%s", (_, flags, narrow) => {
  test("runs a migration and merges a file wherever they are, and undoes both", async () => {
    const { app } = cloned(flags, narrow);
    const status = app.git("status", "--short");
    const { project_path } = await app.json("sandbox", "create", "--name", "s");
    expect(await changedFiles(app, "s")).toEqual([]);
    writeFiles(project_path, { "migrations/002_age.sql": ADD_AGE, "far/away.txt": "edited\n" });
    await app.json("migrate", "s");
    expect(await changedFiles(app, "s")).toEqual(["modified far/away.txt", "added migrations/002_age.sql"]);

    await app.json("promote", "s", "--yes");
    expect([hasAge(app), app.git("show", "HEAD:far/away.txt"), app.git("show", "HEAD:far/kept.txt")]).toEqual([
      true,
      "edited",
      "kept",
    ]);
    expect([existsSync(join(app.root, "far")), app.git("status", "--short")]).toEqual([!narrow, status]);
    await app.json("undo", "s", "--yes");
    expect([hasAge(app), app.git("diff", "origin/main", "HEAD"), app.git("status", "--short")]).toEqual([
      false,
      "",
      status,
    ]);
  });

  test("sends its whole history on a remote run", async () => {
    const { app } = cloned(flags, narrow);
    const migrate = `echo '${ADD_AGE}' > migrations/002_age.sql; ${remoteSql(ADD_AGE)}`;
    const result = await remotely(app, `git show HEAD~:far/away.txt; echo more >> far/away.txt; ${migrate}`);
    expect([result.code, result.stdout], result.stderr).toEqual([0, "old\n"]);
    expect(await changedFiles(app, "far")).toEqual(["modified far/away.txt", "added migrations/002_age.sql"]);
    await app.json("promote", "far", "--yes");
    expect([hasAge(app), app.git("show", "HEAD:far/away.txt")]).toEqual([true, "new\nmore"]);
  });
});

test("a sandbox that was made sparse shows no file as deleted, and its migration still runs", async () => {
  const { app } = cloned([]);
  const { project_path } = await app.sandbox("s", ADD_AGE);
  await app.json("finalize", "s");
  cone("--sparse-index")(project_path);
  writeFiles(project_path, { "web/page.txt": "edited\n" });
  expect(await changedFiles(app, "s")).toEqual(["added migrations/002_s.sql", "modified web/page.txt"]);
  await app.json("promote", "s", "--yes");
  expect([hasAge(app), read(app.root, "far/kept.txt")]).toEqual([true, "kept\n"]);
});

test("a partial clone that can't reach its remote says so, and leaves no sandbox", async () => {
  const sparse = cloned(["--filter=blob:none", "--sparse"]);
  const whole = cloned(["--filter=blob:none"]);
  for (const { origin } of [sparse, whole]) renameSync(origin.root, `${origin.root}-gone`);
  for (const result of [await sparse.app.run("sandbox", "create"), await remotely(whole.app, "true")]) {
    expect([result.code > 0, result.stderr]).toEqual([true, expect.stringContaining("This is a partial clone")]);
  }
  expect([await sparse.app.json("list"), await whole.app.json("list")]).toEqual([[], []]);

  await whole.app.sandbox("s", ADD_AGE);
  await whole.app.json("promote", "s", "--yes");
  expect(hasAge(whole.app)).toBe(true);
});

describe.skipIf(lacks(Bun.which("git-crypt"), "git-crypt"))("git-crypt", () => {
  async function crypt(app, cwd, ...args) {
    const result = await exec(["git-crypt", ...args], { cwd, env: app.env });
    expect(result.code, result.stderr).toBe(0);
  }
  async function encrypted() {
    const app = makeApp();
    await crypt(app, app.root, "init");
    await crypt(app, app.root, "init", "--key-name", "ops");
    const attributes = "*.secret filter=git-crypt diff=git-crypt\n*.ops filter=git-crypt-ops\n";
    app.commit({ ".gitattributes": attributes, "a.secret": "PLAIN a\n", "b.ops": "PLAIN b\n" });
    return app;
  }
  /** What the commits of every branch hold, as it is stored. */
  function committed(app) {
    const ids = app.git("rev-list", "--all", "--objects", "--no-object-names");
    return Bun.spawnSync(["git", "cat-file", "--batch"], {
      cwd: app.root,
      stdin: Buffer.from(`${ids}\n`),
    }).stdout.toString();
  }

  test("a sandbox reads and edits the plaintext, and only ciphertext is committed", async () => {
    const app = await encrypted();
    const { project_path } = await app.sandbox("s", ADD_AGE, {
      "a.secret": "PLAIN edited\n",
      "new.ops": "PLAIN new\n",
    });
    expect(read(project_path, "b.ops")).toBe("PLAIN b\n");
    expect(await changedFiles(app, "s")).toEqual(["modified a.secret", "added migrations/002_s.sql", "added new.ops"]);
    app.commit({ "b.ops": "PLAIN later\n" });
    await app.json("sync", "s");
    await app.json("promote", "s", "--yes");
    expect([hasAge(app), read(app.root, "a.secret"), read(app.root, "new.ops")]).toEqual([
      true,
      "PLAIN edited\n",
      "PLAIN new\n",
    ]);
    await app.json("undo", "s", "--yes");
    expect([hasAge(app), read(app.root, "a.secret")]).toEqual([false, "PLAIN a\n"]);
    expect(committed(app)).not.toContain("PLAIN");
  });

  test("once the repository is locked, plaintext is refused, and other work lands", async () => {
    const app = await encrypted();
    await app.sandbox("before", undefined, { "a.secret": "PLAIN edited\n" });
    await crypt(app, app.root, "lock", "--all");
    await app.sandbox("after", undefined, { "new.secret": "PLAIN new\n" });
    for (const args of [
      ["finalize", "before"],
      ["sync", "before"],
      ["promote", "after", "--yes"],
    ]) {
      expect(await app.refused("unencrypted_file", ...args)).toMatch(/(a|new)\.secret/);
    }
    await app.sandbox("other", ADD_AGE);
    await app.json("promote", "other", "--yes");
    expect(committed(app)).not.toContain("PLAIN");
  });

  test("a commit with plaintext is not promoted, even if a later one encrypts it, until the hint is followed", async () => {
    const app = await encrypted();
    const { project_path } = await app.sandbox("s", undefined, { "c.key": "PLAIN c\n" });
    git(project_path, "add", "c.key");
    git(project_path, "commit", "--quiet", "--message=Too early");
    writeFiles(project_path, {
      ".gitattributes": `${read(app.root, ".gitattributes")}*.key filter=git-crypt\n`,
      "c.key": "PLAIN c2\n",
    });
    const said = await app.refused("unencrypted_file", "promote", "s", "--yes");
    git(project_path, "reset", /git reset (\w+)/.exec(said)[1]);
    await app.json("promote", "s", "--yes");
    expect([read(app.root, "c.key"), committed(app).includes("PLAIN")]).toEqual(["PLAIN c2\n", false]);
  });

  test.each([
    ["edits one blindly", "echo PLAIN more >> a.secret", undefined],
    ["adds one", "echo PLAIN new > new.secret; echo PLAIN over > a.secret", "PLAIN new\n"],
  ])("a remote run that %s gets no key, and no plaintext of it is committed here", async (_, change, added) => {
    const app = await encrypted();
    const result = await remotely(
      app,
      `grep -c PLAIN b.ops; ${change}; echo two > app.txt; git add -A; git commit -qm Far`,
    );
    expect([result.code, result.stdout], result.stderr).toEqual([0, "0\n"]);
    expect(result.stderr).toContain("the run can't read 2 files: a.secret, b.ops.");
    expect(result.stderr).toContain("which was left out: a.secret.");
    expect(await changedFiles(app, "far")).toEqual(["modified app.txt", ...(added ? ["added new.secret"] : [])]);
    await app.json("promote", "far", "--yes");
    expect([read(app.root, "a.secret"), read(app.root, "app.txt")]).toEqual(["PLAIN a\n", "two\n"]);
    if (added) {
      expect(result.stderr).toContain("The host's commits hold the plaintext");
      expect(read(app.root, "new.secret")).toBe(added);
    }
    expect(committed(app)).not.toContain("PLAIN");
  });
});
