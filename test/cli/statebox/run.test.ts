import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildProgram } from "../../../runtime/cli/statebox/program.ts";
import { REMOTE_FLAGS } from "../../../runtime/cli/statebox/run.ts";
import { sql as inFork } from "../../support/runs.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { makeApp } from "../../support/statebox.ts";

test("every flag of agent run either works locally or makes the run remote", () => {
  const [run] = buildProgram(() => {}).commands.find((command) => command.name() === "agent").commands;
  const flags = run.options.map((option) => option.attributeName());
  const own = ["json", "name", "from", "snapshot", "continue", "attempts", "yes", "local", "permissions"];
  // `confine` is both --confine and --no-confine.
  const confining = ["confine", "confine", "allowRead", "allowWrite", "allowPrivate"];
  expect(flags.sort()).toEqual([...own, ...confining, ...REMOTE_FLAGS].sort());
});

test.each([["--confine"], ["--no-confine"], ["--allow-read=/usr"]])("%s is refused beside a host", async (flag) => {
  const app = makeApp();
  const { stdout } = await app.run("agent", "run", "--json", "--on", "somewhere", flag, "--", "true");
  expect([JSON.parse(stdout).error.code, await app.json("list")]).toEqual(["bad_usage", []]);
});

test("Ctrl-C during the setup stops before the command, and leaves no sandbox", async () => {
  const started = join(scratch(), "started");
  const app = makeApp({ config: `worktree:\n  setup: touch ${started}; exec sleep 100\n` });
  const child = app.start(["agent", "run", "--name", "foo", "--", "true"]);
  await eventually(() => existsSync(started));
  child.kill("SIGINT");
  expect([await child.exited, await child.stderr.text()]).toEqual([125, expect.stringContaining("Stopped by SIGINT")]);
  expect([await app.problems(), await app.json("list")]).toEqual([[], []]);
});

test("a rename changes no row in the last words of a run, as in those of finalize", async () => {
  const app = makeApp();
  const rename = inFork("ALTER TABLE users RENAME COLUMN email TO mail");
  const { stderr } = await app.run("agent", "run", "--name", "foo", "--", "sh", "-c", rename);
  const words = "Sandbox foo completed: 1 schema change\n";
  expect(stderr).toContain(words);
  expect((await app.run("finalize", "foo")).stdout).toContain(words);
});

test("a program that can't be started leaves no new sandbox, and its name stays free", async () => {
  const app = makeApp();
  const missing = ["--", "no-such-program"];
  const { code, stdout } = await app.run("agent", "run", "--json", "--name", "foo", ...missing);
  expect([code, JSON.parse(stdout).error?.code]).toEqual([125, "command_not_started"]);
  const attempts = await app.run("agent", "run", "--attempts", "2", ...missing);
  expect([attempts.code, attempts.stderr]).toEqual([125, expect.stringContaining("no such program")]);
  expect([await app.json("list"), await app.problems()]).toEqual([[], []]);

  await app.json("agent", "run", "--name", "foo", "--", "touch", "work");
  expect((await app.run("agent", "run", "--continue", "foo", ...missing)).code).toBe(125);
  expect((await app.json("diff", "foo")).files).toMatchObject([{ path: "work" }]);
});
