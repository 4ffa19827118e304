// No command acts on a database or a sandbox other than the one that the user means.
import { expect, test } from "bun:test";
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, scratch, writeFiles } from "../../support/scratch.ts";
import { appAt, column, makeApp, onTerminal, sql } from "../../support/statebox.ts";

test("inside a sandbox, snapshot commands name the real file, and a restore needs --real", async () => {
  const app = makeApp();
  const { project_path, env } = await app.sandbox("foo");
  const byFolder = appAt(project_path, app.env);
  const byVariables = appAt(app.root, { ...app.env, ...env });
  expect((await byFolder.run("snapshot", "create", "--name", "early")).stderr).toContain(app.db);
  expect((await byVariables.run("snapshot", "list")).stderr).toContain(app.db);
  sql(app.db, "DELETE FROM posts");
  for (const inside of [byFolder, byVariables]) {
    const { code, stdout } = await inside.run("snapshot", "restore", "early", "--yes", "--json");
    expect([code, JSON.parse(stdout).error]).toMatchObject([
      3,
      { code: "inside_sandbox", message: expect.stringContaining(app.db) },
    ]);
  }
  expect(column(app.db, "SELECT count(*) FROM posts")).toEqual([0]);
  expect((await byFolder.run("snapshot", "restore", "early", "--yes", "--real")).stdout).toBe(
    `Restored snapshot early to ${app.db}. To go back: statebox snapshot restore before-restore --real\n`,
  );
  expect(column(app.db, "SELECT count(*) FROM posts")).toEqual([3]);
  expect((await byFolder.run("snapshot", "delete", "early")).stderr).toContain(app.db);

  const inAnotherProject = appAt(app.root, { ...app.env, SANDBOX_ID: "x", SANDBOX_DB_PATH: join(scratch(), "x.db") });
  expect(await inAnotherProject.run("snapshot", "restore", "before-restore", "--yes")).toMatchObject({
    code: 0,
    stderr: "",
  });
});

test("a restore over a damaged database says what to do, and that works", async () => {
  const app = makeApp();
  await app.json("snapshot", "create", "--name", "whole");
  writeFileSync(app.db, "not a database ".repeat(500));
  const { code, stderr } = await app.run("snapshot", "restore", "whole", "--yes");
  expect([code, stderr]).toEqual([1, expect.stringContaining("move the file aside")]);
  renameSync(app.db, `${app.db}.damaged`);
  await app.json("snapshot", "restore", "whole", "--yes");
  expect(column(app.db, "SELECT count(*) FROM posts")).toEqual([3]);
});

async function expectExecRefused(app) {
  const { code, stdout } = await app.run("exec", "--json", "foo", "--", "true");
  expect([code, JSON.parse(stdout).error?.code]).toEqual([125, "sandbox_being_removed"]);
}

/** A shell command that says when it has started, and then waits to be released. */
function pause() {
  const [started, released] = ["started", "released"].map((name) => join(scratch(), name));
  return {
    command: `touch ${started}; for i in $(seq 600); do [ -e ${released} ] && break; sleep 0.1; done`,
    started: () => eventually(() => existsSync(started)),
    release: () => writeFileSync(released, ""),
  };
}

test.each([["discard foo"], ["prune --older-than 0s --force"]])("an exec during %s is refused", async (line) => {
  const app = makeApp();
  const { worktree_path } = await app.sandbox("foo");
  const filter = pause();
  writeFiles(worktree_path, { ".gitattributes": "*.slow filter=slow\n", "a.slow": "x" });
  app.git("config", "filter.slow.clean", `${filter.command}; cat`);
  const removal = app.run(...line.split(" "));
  await filter.started();
  await expectExecRefused(app).finally(filter.release);
  expect([(await removal).code, await app.problems()]).toEqual([0, []]);
});

test("an exec is refused while a reset waits for its answer, and works once that is no", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  const session = onTerminal(app, "reset");
  await eventually(() => session.output().includes("for good?"));
  await expectExecRefused(app).finally(() => session.answer("for good?", "\r"));
  expect(await session.exited).toBe(3);
  expect((await app.run("exec", "foo", "--", "true")).code).toBe(0);
});

test("the id of a sandbox that is still being created does not lead to another that starts with it", async () => {
  const setup = pause();
  const app = makeApp({ config: `worktree:\n  setup: '[ $SANDBOX_ID != foo ] || { ${setup.command}; }'\n` });
  await app.sandbox("foo-2");
  const creating = app.sandbox("foo");
  await setup.started();
  const { stdout } = await app.run("exec", "--json", "foo", "--", "true").finally(setup.release);
  expect(JSON.parse(stdout)).toMatchObject({ error: { code: "sandbox_not_found" } });
  await creating;
});
