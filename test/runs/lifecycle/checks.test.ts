import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CONFINED, canConfine } from "../../support/confined.ts";
import { makeRepository } from "../../support/programs.ts";
import { makeNotesDatabase, sandboxFolders, sql, warningCodes } from "../../support/runs.ts";
import { eventually, lacks, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer(CONFINED);
});
afterAll(() => server.stop());

const check = (name, script) => ({ name, command: ["sh", "-c", script] });
const notRun = (name) => ({ name, exit_code: null, passed: false, tail: "" });
const changedPaths = async (host, run) => (await host.client.diff(run.id)).files.map(({ path }) => path);
const HANGS = check("hangs", "touch by-check; trap 'exit 0' TERM; echo waiting; touch started; sleep 100 & wait");
const untilHanging = ({ workspace }) =>
  eventually(() => [...new Bun.Glob("runs/**/started").scanSync(workspace)].length > 0);

test("checks see the work and what setup installed, get no secret, and leave nothing in the result", async () => {
  const run = await server.run(`echo work > work.txt; echo "$KEY" > ~/left; ${sql("DELETE FROM notes WHERE id = 1")}`, {
    repository: await server.bundle(makeRepository()),
    database: { blob: await server.upload(makeNotesDatabase()) },
    setup: [["sh", "-c", "echo tool > ~/tool"]],
    env: { PLAIN: "plain" },
    secrets: { KEY: "a-secret-value" },
    setup_secrets: ["KEY"],
    outputs: ["*.txt"],
    checks: [
      check("reads", 'cat work.txt ~/tool ~/left; echo "$PLAIN [$KEY]"'),
      check(
        "writes",
        `set -e; echo x | tee work.txt new.txt; git add -A; git commit -qm x; ${sql("DROP TABLE notes")}`,
      ),
      check("fails", "seq 100000 >&2; exit 3"),
      { name: "absent", command: ["no-such-program"] },
      check("killed", "kill -9 $$"),
    ],
  });
  expect(run).toMatchObject({ state: "completed", exit_code: 0, error: null, warnings: [], stdout: { bytes: 0 } });
  expect(run.checks).toEqual([
    { name: "reads", exit_code: 0, passed: true, tail: "work\ntool\n***\nplain []\n" },
    { name: "writes", exit_code: 0, passed: true, tail: "x\n" },
    { name: "fails", exit_code: 3, passed: false, tail: expect.stringMatching(/^[\d\n]{16377}100000\n$/) },
    { ...notRun("absent"), tail: "no-such-program is not on PATH.\n" },
    { ...notRun("killed"), tail: "The check was ended by SIGKILL.\n" },
  ]);
  expect(await server.client.diff(run.id)).toMatchObject({
    files: [{ path: "work.txt" }],
    schema: [],
    tables: [{ name: "notes", deleted: 1 }],
  });
  expect(String(await server.artifact(run, "outputs/work.txt"))).toBe("work\n");
  const events = await Array.fromAsync(server.client.events(run.id));
  expect(events.filter(({ type }) => type === "check")).toMatchObject(run.checks);
  expect(sandboxFolders(server)).toEqual([]);
});

test("checks run after a failed command, and are listed as not passed after a failed setup", async () => {
  const checks = [check("ok", "true")];
  expect(await server.run("exit 4", { checks })).toMatchObject({
    state: "failed",
    exit_code: 4,
    checks: [{ passed: true }],
  });
  expect((await server.run("true", { checks, setup: [["false"]] })).checks).toEqual([notRun("ok")]);
});

test.skipIf(lacks(canConfine, "a kernel that can confine runs"))("a check is confined as the command is", async () => {
  const outside = join(scratch(), "written");
  const run = await server.run("true", { checks: [check("outside", `touch ${outside}`)] });
  expect([run.checks[0].exit_code, existsSync(outside)]).toEqual([1, false]);
});

test("during checks the diff is final, and a cancel stops them without changing the state", async () => {
  const started = await server.start("touch work", { checks: [HANGS, check("later", "true")] });
  await untilHanging(server);
  expect(await changedPaths(server, started)).toEqual(["work"]);
  const run = await server.client.cancelRun(started.id);
  expect(run).toMatchObject({
    state: "completed",
    checks: [{ ...notRun("hangs"), tail: "waiting\n" }, notRun("later")],
  });
  expect(run.warnings).toEqual([
    { code: "checks_unfinished", message: "These checks did not finish: hangs, later. The run was cancelled." },
  ]);
});

test("a crash during checks keeps the command's result, without the check's files", async () => {
  const first = await startServer();
  const { id } = await first.start("touch work", { checks: [check("first", "true"), HANGS] });
  await untilHanging(first);
  await first.stop("SIGKILL");
  await using second = await startServer({ WORKSPACE: first.workspace });
  const run = await second.client.getRun(id);
  expect(run).toMatchObject({ state: "completed", checks: [{ passed: true }, notRun("hangs")] });
  expect(run.finished_at).toBeString();
  expect([warningCodes(run), await changedPaths(second, run)]).toEqual([["checks_unfinished"], ["work"]]);
  expect(sandboxFolders(second)).toEqual([]);
});
