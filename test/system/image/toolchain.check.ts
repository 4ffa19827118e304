// What the profile holds works in a confined run, and what it lacks is absent.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { profileContents } from "../../../deploy/image/profiles.ts";
import { VERSION } from "../../../runtime/protocol/version.ts";
import { image, outcome, startService, succeeded } from "./container.ts";
import { buildsAddon, PROGRAMS, programsOf } from "./programs.ts";

const contents = profileContents(image.profile, image.withClaudeCode);
let server;
beforeAll(async () => {
  server = await startService();
});
afterAll(() => server?.remove());

test.each(contents.holds)("holds %s", async (command) => {
  // A login shell, as the agents start it.
  expect(outcome(await server.run({ command: ["bash", "-lc", command] }))).toEqual(succeeded);
});

test.each(contents.lacks)("lacks %s", async (program) => {
  expect((await server.run({ command: [program] })).error?.code).toBe("command_not_found");
  expect(await server.exec(`find /usr /opt /home -path '*/bin/${program}' ! -type d`)).toBe("");
});

test.each(["tasuku-runtime", "statebox"])("holds %s of this checkout", async (program) => {
  const run = await server.run(`${program} --version; ${program} --help`);
  expect(outcome(run)).toEqual(succeeded);
  expect(run.stdout.tail).toContain(VERSION);
  expect(run.stdout.tail).toContain(`Usage: ${program} `);
});

test("Bun is there once, under the program too, and Codex's voice chat is not", async () => {
  const copies = await server.exec("find /usr -type f -size $(stat -Lc %s /usr/local/bin/bun)c -printf '%i\\n'");
  expect(new Set(copies.split("\n")).size).toBe(1);
  const names = await server.exec(
    "for pid in $(pgrep -f '[/]main.js'); do stat -Lc %i /usr/local/libexec/$(cat /proc/$pid/comm); done",
  );
  expect(new Set(names.split("\n"))).toEqual(new Set(copies.split("\n")));
  expect(await server.exec("find /usr/local -name '*voice-host*'")).toBe("");
  // What an agent looks for when it ends its own servers.
  expect(await server.exec("pgrep -af 'b[u]n|n[o]de' || true")).toBe("");
});

test("what Bun starts stays itself: both commands, and a program that it compiled", async () => {
  const script = "statebox --help && tasuku-runtime --help && bun build --compile a.ts && ./a";
  const run = await server.run(`echo 'console.log("compiled", 6 * 7)' > a.ts
    echo '{"scripts": {"all": "${script}"}}' > package.json; bun run all; rm a`);
  expect(outcome(run)).toEqual(succeeded);
  expect(run.stdout.tail).toMatch(/Usage: tasuku-runtime .*compiled 42\n$/s);
});

test("statebox branches and promotes in a run, and its folder configures nothing", async () => {
  const run =
    await server.run(`git init -q -b main app; cd app; git config user.name a; git config user.email a@example.com
    echo 'process.exit(9)' > exit.js; echo 'preload = ["./exit.js"]' > bunfig.toml; echo LEAKED=1 > .env
    sqlite3 app.db 'CREATE TABLE t (n); INSERT INTO t VALUES (41)'; echo '*.db' > .gitignore
    echo 'exit 9' > exit.sh; statebox init --non-interactive --adapter raw-sqlite --db-path app.db >&2; git add .; git commit -qm first
    BASH_ENV=$PWD/exit.sh BUN_BE_BUN=1 statebox --version
    statebox create --name a >&2
    statebox sql a --write 'UPDATE t SET n = 42' >&2
    statebox promote a --data --yes >&2; sqlite3 app.db 'SELECT n FROM t'; cd ..; rm -rf app`);
  expect(outcome(run)).toEqual(succeeded);
  expect(run.stdout.tail).toEndWith(`${VERSION}\n42\n`);
});

test("a command that statebox confines gets statebox, and not the Bun under it", async () => {
  const output =
    await server.exec(`export HOME=$(mktemp -d); git init -q ~/app; cd ~/app; sqlite3 app.db 'CREATE TABLE t (n)'
    statebox init --non-interactive --adapter raw-sqlite --db-path app.db >&2
    git add .; git -c user.name=a -c user.email=a@example.com commit -qm first; statebox create --name a >&2
    statebox exec --confine a -- sh -c 'statebox --version'`);
  expect(output).toEndWith(VERSION);
});

test("a run's git leaves LFS pointers alone until it is told to use git-lfs", async () => {
  expect(await server.run("git config --get-regexp filter.lfs")).toMatchObject({ exit_code: 1, stdout: { tail: "" } });
});

test("Codex's own ripgrep is Debian's", async () => {
  expect((await server.run("$(find /usr/local -path '*/codex-path/rg') --version")).stdout.tail).toStartWith("ripgrep");
});

test("node is Node, not Bun under its name", async () => {
  const run = await server.run(`node -p '[process.versions.bun, process.release.lts !== undefined].join()'`);
  expect(run.stdout.tail).toBe(",true\n");
});

test.each(programsOf(contents))("%s does its job", async (tool) => {
  const run = await server.run(PROGRAMS[tool]);
  expect(outcome(run)).toEqual(succeeded);
  expect(run.stdout.tail.trim()).toBe("42");
});

if (programsOf(contents).includes("node-gyp")) {
  test.each(["pnpm install --offline", "yarn --offline", "bun install"])("%s builds an addon too", async (command) => {
    const run = await server.run(buildsAddon(command));
    expect(outcome(run)).toEqual(succeeded);
    expect(run.stdout.tail).toBe("42\n");
  });
}

if (contents.holds.some((command) => command.includes("matplotlib"))) {
  test("matplotlib's PNG comes back as an artifact", async () => {
    const plot = "import matplotlib.pyplot as p; p.figure(figsize=(3, 2), dpi=100); p.plot([1, 3]); p.savefig('a.png')";
    const run = await server.run({ command: ["python", "-c", plot], outputs: ["*.png"] });
    expect(outcome(run)).toEqual(succeeded);
    const png = Buffer.from(await (await server.client.artifact(run.id, "outputs/a.png")).arrayBuffer());
    expect([png.toString("latin1", 1, 4), png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual(["PNG", 300, 200]);
  });
}
