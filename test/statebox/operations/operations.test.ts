import { expect, test } from "bun:test";
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { takeLock } from "../../../runtime/files/lock.ts";
import { fieldErrors } from "../../../runtime/protocol/validate.ts";
import { eventually, isLinux, lacks, projectRoot, scratch } from "../../support/scratch.ts";
import { ADD_AGE, makeApp, read, sql } from "../../support/statebox.ts";

const FOLDER = join(projectRoot, "runtime/statebox/operations");
// Importing a helper process would run it.
const files = readdirSync(FOLDER).filter((name) => !name.endsWith("-process.ts"));
const modules = await Promise.all(files.map((name) => import(join(FOLDER, name))));
const operations = Object.fromEntries(
  modules
    .flatMap(Object.entries)
    .filter(([, value]) => value.input && value.output)
    .map(([name, value]) => [name.replace(/Operation$/, ""), value]),
);

function contextIn({ root }, signal = new AbortController().signal) {
  const notes = [];
  const reporter = {
    interactive: false,
    note: (message) => notes.push(message),
    warn: ({ message }) => notes.push(message),
    progress: () => ({ update() {}, finish() {} }),
    async confirm() {},
  };
  return { cwd: root, signal, reporter, notes };
}

const failure = (promise) =>
  promise.then(
    () => "no failure",
    ({ code }) => code,
  );

test("each command's --json is exactly what its operation's schema describes", async () => {
  const app = makeApp({ config: "checks: {ok: exit 0}\n" });
  // What the command line uses for its text alone.
  const without =
    (...fields) =>
    (output) =>
      Type.Omit(output, fields);
  // These need a server. test/statebox/remote checks the first, and the second has the output of `localAttempts`.
  const checked = new Set(["runRemote", "remoteAttempts"]);
  expect(operations.remoteAttempts.output).toBe(operations.localAttempts.output);
  const expectFit = (name, schema, value) => {
    expect(fieldErrors(schema, value), name).toEqual([]);
    expect(Value.Clean(schema, structuredClone(value)), name).toEqual(value);
    checked.add(name);
    return value;
  };
  const check = async (name, line, printed = (output) => output) =>
    expectFit(name, printed(operations[name].output), await app.json(...line.split(" ")));
  // For those whose output no command prints as it is.
  const call = async (name, input) => {
    const context = contextIn(app);
    const value = await operations[name].run(input, { ...context, reporterFor: () => context.reporter });
    expectFit(name, operations[name].output, value);
  };
  await check("init", "init", without("configured_db_path", "db_exists", "migrations_dir"));
  await check("doctor", "doctor");
  await check("create", "create --name plain");
  const { db_path } = await app.sandbox("foo", ADD_AGE);
  sql(db_path, "INSERT INTO posts (title) VALUES ('by hand')");
  await check("run", "agent run --name ran -- true", without("summary"));
  await check("exec", "exec foo -- true");
  await check("sql", "sql foo SELECT(1),2.0,x'00'");
  await check("env", "env foo");
  await check("migrate", "migrate foo");
  await check("checkpoint", "checkpoint foo --name good", (output) => output.properties.checkpoint);
  await check("log", "log foo", (output) => Type.Array(output.properties.steps.items.properties.checkpoint));
  await check("rewind", "rewind foo good");
  await check("export", `export foo:good ${join(scratch(), "good.db")}`);
  await check("diff", "diff foo", (output) => output.properties.diff);
  await check("rows", "diff foo --rows posts");
  await check("integrate", "integrate claude --remove");
  await call("project", {});
  await call("stamp", { id: "foo" });
  await call("step", { id: "foo", message: "A step" });
  await call("storeEnv", { id: "foo" });
  await call("localAttempts", { name: "try", attempts: 1, work: { command: ["true"] } });
  await check("check", "check foo");
  await check("lastChecks", "check foo --last");
  await check("compare", "compare foo plain");
  await check("quickCompare", "compare foo plain --no-rehearse");
  await check("finalize", "finalize foo", without("summary"));
  await check("promote", "promote foo --yes --data");
  await check("sync", "sync plain --refork");
  await check("undo", "undo foo --yes");
  await check("list", "list");
  await check("show", "show foo");
  await check("snapshotCreate", "snapshot create --name seeded");
  await check("snapshotList", "snapshot list");
  await check("snapshotRestore", "snapshot restore seeded --yes");
  await check("snapshotDelete", "snapshot delete seeded");
  app.git("update-ref", "-d", "refs/heads/statebox/ran");
  expect((await check("status", "status", without("configured_db_path"))).problems).toHaveLength(1);
  await check("warm", "warm");
  await check("discard", "discard foo");
  await check("prune", "prune --older-than 0s");
  await check("reset", "reset --all --yes");
  expect([...checked].sort()).toEqual(Object.keys(operations).sort());
});

test("input that does not fit is refused, with the field's name", async () => {
  const context = contextIn(makeApp());
  const error = await operations.discard.run({ id: "foo", purge: "yes", keep: true }, context).catch((e) => e);
  expect([error.code, error.errors.map(({ path }) => path).sort()]).toEqual(["bad_usage", ["/keep", "/purge"]]);
});

test.skipIf(lacks(isLinux, "Linux, to list open files"))(
  "several operations run at once in one process, and leave nothing open or installed",
  async () => {
    const apps = [makeApp(), makeApp()];
    const ofProcess = () => [process.cwd(), process.listenerCount("SIGINT"), process.listenerCount("SIGTERM")];
    const before = ofProcess();
    const work = async (app, name) => {
      const command = ["sh", "-c", `echo ${name} > ${name}.txt`];
      await operations.run.run({ name, command }, contextIn(app));
      const { diff } = await operations.diff.run({ id: name }, contextIn(app));
      await operations.discard.run({ id: name }, contextIn(app));
      expect(await failure(operations.show.run({ id: "none" }, contextIn(app)))).toBe("sandbox_not_found");
      return diff.files.map(({ path }) => path);
    };
    const results = await Promise.all([work(apps[0], "a"), work(apps[0], "b"), work(apps[1], "a")]);
    expect([results, ofProcess()]).toEqual([[["a.txt"], ["b.txt"], ["a.txt"]], before]);
    const links = readdirSync("/proc/self/fd").map((name) => `/proc/self/fd/${name}`);
    const open = links.filter(existsSync).map((link) => readlinkSync(link));
    expect(open.filter((path) => apps.some(({ root }) => path.startsWith(root)))).toEqual([]);
  },
);

test("an abort ends the wait for a lock", async () => {
  const app = makeApp();
  const controller = new AbortController();
  const context = contextIn(app, controller.signal);
  const waiting = { signal: new AbortController().signal, onWait() {} };
  using _ = await takeLock(join(app.root, ".statebox/locks/baselines"), "this test", waiting);
  const result = failure(operations.snapshotCreate.run({}, context));
  await eventually(() => context.notes.length > 0);
  controller.abort();
  expect(await result).toBe("interrupted");
});

test("an abort ends a setup command, with what it started, and leaves no sandbox", async () => {
  const pidFile = join(scratch(), "pid");
  const app = makeApp({ config: `worktree:\n  setup: sleep 100 & echo $! > ${pidFile}; wait\n` });
  const controller = new AbortController();
  const result = failure(operations.create.run({ name: "foo" }, contextIn(app, controller.signal)));
  await eventually(() => existsSync(pidFile) && read(pidFile));
  controller.abort();
  expect(await result).toBe("interrupted");
  const stateOfSleep = () => Bun.spawnSync(["ps", "-o", "stat=", "-p", read(pidFile).trim()]).stdout.toString();
  await eventually(() => /^\s*(Z|$)/.test(stateOfSleep()));
  expect([await app.problems(), app.git("branch", "--list", "statebox/*")]).toEqual([[], ""]);
});

test("an abort ends a run's command, and its work is still saved", async () => {
  const app = makeApp();
  const started = join(scratch(), "started");
  const controller = new AbortController();
  const command = ["sh", "-c", `echo x > work.txt; touch ${started}; sleep 100`];
  const result = operations.run.run({ name: "foo", command }, contextIn(app, controller.signal));
  await eventually(() => existsSync(started));
  controller.abort();
  expect(await result).toMatchObject({ state: "failed", exit_code: 143, running: false });
  expect(app.git("show", "statebox/foo:work.txt")).toBe("x");
});
