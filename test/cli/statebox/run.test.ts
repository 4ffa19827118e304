import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { buildProgram } from "../../../runtime/cli/statebox/program.ts";
import { REMOTE_FLAGS } from "../../../runtime/cli/statebox/run.ts";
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
