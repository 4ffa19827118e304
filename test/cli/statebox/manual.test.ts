// The manual and the help say what the command does.
import { expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildProgram } from "../../../runtime/cli/statebox/program.ts";
import { cleanEnv, exec, makeRepository, statebox } from "../../support/programs.ts";
import { lacks, projectRoot, scratch } from "../../support/scratch.ts";
import { appAt, column, columnsOf, makeApp, read } from "../../support/statebox.ts";

const withStatebox = (env) => ({ ...env, PATH: `${dirname(statebox)}:${env.PATH}` });
const leaves = (command, path = []) =>
  command.commands.length > 0
    ? command.commands.flatMap((inner) => leaves(inner, [...path, inner.name()]))
    : [{ path, command }];

test.each([".", "examples"])(
  "getting started runs as typed, with the example app at %s of a repository",
  async (folder) => {
    const top = join(scratch(), "clone");
    const root = join(top, folder);
    cpSync(join(projectRoot, "examples"), root, { recursive: true });
    makeRepository({}, { folder: top });
    const blocks = [...read(projectRoot, "docs/getting-started.md").matchAll(/```sh\n(.*?)```/gs)].map(
      ([, block]) => block,
    );
    const app = appAt(root, withStatebox(cleanEnv()));
    for (const block of blocks) {
      const result = await exec(["sh", "-ec", block], { cwd: root, env: app.env });
      expect(result.code, block + result.stderr).toBe(0);
      if (block.includes("promote sb-"))
        expect(column(app.db, "SELECT priority FROM tasks WHERE due IS NULL")).toEqual([0, 0, 0, 0, 1]);
    }
    expect(columnsOf(app.db, "tasks")).toEqual(["id", "project_id", "title", "done", "due"]);
    expect(column(app.db, "SELECT id FROM tasks WHERE done")).toEqual([1]);
    expect((await app.json("list")).map(({ state }) => state)).toEqual(["discarded", "discarded"]);
  },
);

test("command-line.md lists every command with exactly its flags", () => {
  const [commands, remote] = read(projectRoot, "docs/command-line.md").split(/## Remote flags|## Exit status/);
  const table = commands.replace(
    "[remote flags]",
    remote
      .match(/^\| `--[^|]*/gm)
      .join("")
      .replaceAll("|", ""),
  );
  const short = (name) => name.trim().replace(/^(sandbox|agent) /, "");
  const documented = [...table.matchAll(/^\| `([a-z]+(?: [a-z]+)?)[^|]*\|([^|]*)\|/gm)].map(([, name, flags]) => [
    short(name),
    flags.match(/--[a-z-]+/g)?.sort() ?? [],
  ]);
  const actual = leaves(buildProgram(() => {})).map(({ path, command }) => [
    short(path.join(" ")),
    command.options
      .map(({ long }) => long)
      .filter((flag) => flag !== "--json")
      .sort(),
  ]);
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(actual));
});

test("the help is as it was", async () => {
  const { stdout } = await exec([statebox, "--help"]);
  const pages = leaves(buildProgram(() => {})).map(({ command }) =>
    command.configureHelp({ helpWidth: 80 }).helpInformation(),
  );
  expect([stdout, ...pages].join("\n")).toMatchSnapshot();
});

test("the help starts with the five main commands, and has every command in a group", async () => {
  const { stdout } = await exec([statebox, "--help"]);
  const listed = stdout.slice(stdout.indexOf("Start here:"), stdout.indexOf("Examples:")).match(/(?<=^ {2})[a-z]+/gm);
  expect(listed.slice(0, 5)).toEqual(["init", "agent", "diff", "promote", "discard"]);
  const { commands } = buildProgram(() => {});
  expect(listed.sort()).toEqual(commands.map((command) => command.name()).sort());
  expect(commands.filter((command) => !command.helpGroup()).map((command) => command.name())).toEqual([]);
});

test("bad usage exits 2, with one JSON value if that was asked for", async () => {
  const { code, stdout } = await exec([statebox, "diff", "--json", "--sampels", "1"]);
  expect([code, JSON.parse(stdout).error.message]).toEqual([2, expect.stringContaining("--samples")]);
  const outside = await exec([statebox, "list"], { cwd: makeRepository() });
  expect(outside).toMatchObject({ code: 2, stderr: expect.stringContaining("statebox init") });
});

test.skipIf(lacks(Bun.which("bash"), "bash"))("bash completes commands, flags and ids", async () => {
  const app = makeApp();
  await app.sandbox("foo");
  const script = `eval "$(statebox completion bash)"
try() { COMP_WORDS=(statebox "$@"); COMP_CWORD=$#; _statebox; echo "\${COMPREPLY[*]}"; }
try snapshot re; try promote --allow-dr; try sandbox diff ""`;
  expect((await exec(["bash", "-c", script], { cwd: app.root, env: withStatebox(app.env) })).stdout).toBe(
    "restore\n--allow-drift\nfoo\n",
  );
});
