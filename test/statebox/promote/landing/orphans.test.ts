// What a killed promote leaves running, and other gits at work in the checkout.
import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { eventually, scratch, writeFiles } from "../../../support/scratch.ts";
import { ADD_AGE, column, columnsOf, makeApp, onTerminal, read, sql } from "../../../support/statebox.ts";

test("a locked index is a refusal, not half a promote or undo", async () => {
  const app = makeApp();
  await app.sandbox("foo", ADD_AGE);
  for (const command of ["promote", "undo"]) {
    writeFiles(app.root, { ".git/index.lock": "" });
    expect(await app.refused("checkout_busy", command, "foo", "--yes")).toContain("index.lock");
    rmSync(join(app.root, ".git/index.lock"));
    await app.json(command, "foo", "--yes");
  }
});

test("undo waits for the git of a killed promote, and reverts what that lands", async () => {
  const app = makeApp({ files: { ".gitattributes": "app.txt filter=slow\n" } });
  await app.sandbox("foo", undefined, { "app.txt": "two\n" });
  const [reached, go] = ["reached", "go"].map((name) => join(scratch(), name));
  const wait = `touch ${reached}; until test -e ${go} || ! test -e ${reached}; do sleep 0.05; done`;
  app.git("config", "filter.slow.smudge", `if test -d .git; then ${wait}; fi; cat`);
  const promote = app.start(["promote", "foo", "--yes"]);
  await eventually(() => existsSync(reached));
  promote.kill("SIGKILL");
  const undo = onTerminal(app, "undo", "foo", "--yes");
  await undo.answer("Waiting for git").finally(() => Bun.write(go, ""));
  expect(await undo.exited, undo.output()).toBe(0);
  expect([read(app.root, "app.txt"), app.git("rev-list", "--merges", "--count", "HEAD")]).toEqual(["one\n", "1"]);
});

test("a migration command whose process could not be journalled never runs", async () => {
  const script = `new (require("bun:sqlite").Database)(process.env.SANDBOX_DB_PATH).run("${ADD_AGE}")`;
  const app = makeApp({ files: { "migrate.ts": script }, config: "migrations:\n  apply: bun migrate.ts\n" });
  await app.sandbox("foo", ADD_AGE);
  const ledger = join(app.root, ".statebox/ledger.db");
  sql(
    ledger,
    "CREATE TRIGGER stop AFTER UPDATE ON promotions WHEN NEW.command_pid BEGIN SELECT RAISE(ABORT, 'stop'); END",
  );
  expect((await app.run("promote", "foo", "--yes")).code).toBe(1);
  sql(ledger, "DROP TRIGGER stop");
  await app.json("promote", "foo", "--dry-run");
  expect(columnsOf(app.db, "users")).not.toContain("age");
  await app.json("promote", "foo", "--yes");
  expect(columnsOf(app.db, "users")).toContain("age");
});

test.each([
  ["promote", "NEW.step = 'record'", ["id", "name", "email", "age"]],
  ["undo", "NEW.undo_step = 'revert'", ["id", "name", "email"]],
])(
  "%s, stopped after its transaction, finishes though the table was written to since",
  async (command, when, columns) => {
    const app = makeApp();
    await app.sandbox("foo", ADD_AGE);
    if (command === "undo") await app.json("promote", "foo", "--yes");
    const ledger = join(app.root, ".statebox/ledger.db");
    sql(ledger, `CREATE TRIGGER stop AFTER UPDATE ON promotions WHEN ${when} BEGIN SELECT RAISE(ABORT, 'stop'); END`);
    expect((await app.run(command, "foo", "--yes")).code).toBe(1);
    sql(ledger, "DROP TRIGGER stop");
    sql(app.db, "INSERT INTO users (name) VALUES ('Cy')");
    await app.json(command, "foo", "--yes");
    expect([columnsOf(app.db, "users"), column(app.db, "SELECT name FROM users")]).toEqual([
      columns,
      ["Ada", "Bo", "Cy"],
    ]);
  },
);

test("undo is refused, before it restores, if the branch moved while it asked", async () => {
  const app = makeApp();
  await app.sandbox("foo", ADD_AGE);
  await app.json("promote", "foo", "--yes");
  const undo = onTerminal(app, "undo", "foo");
  await undo.answer("Undo foo");
  app.commit({ "later.txt": "later\n" });
  const before = app.state();
  await undo.answer("Undo foo", "y");
  expect([await undo.exited, app.state()]).toEqual([3, before]);
});
