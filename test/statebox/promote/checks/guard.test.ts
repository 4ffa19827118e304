import { Database } from "bun:sqlite";
import { afterEach, describe, expect, test } from "bun:test";
import { chmodSync, chownSync, copyFileSync, existsSync, linkSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { lackingForBroker } from "../../../../runtime/process/confinement/kernel-probe.ts";
import { runGuarded } from "../../../../runtime/statebox/promote/checks/guard.ts";
import { runShell } from "../../../../runtime/statebox/sandboxes/shell.ts";
import { cleanEnv } from "../../../support/programs.ts";
import { eventually, isLinux, isRoot, lacks, scratch, writeFiles } from "../../../support/scratch.ts";
import { column, listing, makeApp, onTerminal, read, sql } from "../../../support/statebox.ts";

const cannotGuard = lacks(isLinux && lackingForBroker().length === 0, "seccomp user notification");
const ROWS = "CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2);";
const SQL_TOOL = `import { Database } from "bun:sqlite";
const db = new Database(process.argv[2]);
console.log(db.query(process.argv[3]).values()?.join());
db.close();`;

/** A real database in a folder of its own, a copy, and `run` for a command that is meant for the copy. */
function setUp(mode = "delete") {
  const folder = writeFiles(scratch("guard"), { "sql.ts": SQL_TOOL, other: "other" });
  const [data, copy] = [join(folder, "data"), join(folder, "copy.db")];
  const real = join(data, "réal one.db");
  mkdirSync(data);
  sql(real, `PRAGMA journal_mode = ${mode}; ${ROWS}`);
  sql(copy, ROWS);
  const said = [];
  const reporter = { note: (text) => said.push(text), warn: ({ message }) => said.push(message) };
  const project = {
    database: real,
    reporter,
    signal: new AbortController().signal,
    config: { database: { variables: ["DATABASE_URL"] }, databases: {} },
  };
  const options = { cwd: folder, env: cleanEnv({ REAL: real, SANDBOX_DB_PATH: copy }), onTerminal: false };
  const run = (command, more = {}) => runGuarded(project, command, { ...options, ...more });
  return { folder, data, real, copy, said, project, run, unguarded: (command) => runShell(project, command, options) };
}

const failure = (promise) =>
  promise.then(
    (outcome) => Promise.reject(new Error(`No error: ${JSON.stringify(outcome)}`)),
    (error) => error,
  );

describe.skipIf(cannotGuard)("the kernel's guard", () => {
  test.each([
    ['bun sql.ts "$REAL" "DELETE FROM t"', "delete"],
    ['bun sql.ts "$REAL" "DELETE FROM t"', "wal"],
    ['bun sql.ts "$SANDBOX_DB_PATH" "DELETE FROM t"; bun sql.ts "$REAL" "DELETE FROM t"', "wal"],
    [': > "$REAL"', "delete"],
    ['echo x >> "$REAL"', "delete"],
    ['cp other "$REAL"', "delete"],
    ['mv other "$REAL"', "delete"],
    ['rm "$REAL"', "delete"],
    ["rm -r data/*", "delete"],
    ['mv "$REAL" away', "delete"],
    ["mv data/ away", "delete"],
    ['ln -sf ../other "$REAL"', "delete"],
    ['ln "$REAL" hard && echo x > hard', "delete"],
    ['ln -s "$REAL" soft && echo x > soft', "delete"],
    ['ln -s data way && cd way && echo x > ../way/./"réal one.db"', "delete"],
    ['exec 7< "$REAL"; echo x > /dev/fd/7', "delete"],
    ['ln -s "$REAL-journal" dangling && echo x > dangling', "delete"],
    ['echo x > "$REAL-wal"', "wal"],
    ['echo x 1<> "$REAL-shm"', "wal"],
    [`bun -e 'require("fs").truncateSync(process.env.REAL)'`, "delete"],
    [`bun -e 'fs.writeSync(fs.openSync(process.env.REAL, "r+"), "x")'`, "delete"],
  ])("denies %s (%s), even if the command then exits 0", async (command, mode) => {
    const control = setUp(mode);
    const untouched = listing(control.data);
    await control.unguarded(command);
    expect(listing(control.data)).not.toEqual(untouched);

    const { data, real, run } = setUp(mode);
    const before = listing(data);
    const error = await failure(run(`${command}; true`));
    expect(error).toMatchObject({ code: "real_database_reached", kind: "refused" });
    expect(error.message).toContain(real);
    expect(error.message).toContain("(DATABASE_URL) is probably wrong");
    expect(listing(data)).toEqual(before);
  });

  test.each(["delete", "wal"])(
    "lets a command read the real database (%s), and leaves nothing beside it",
    async (mode) => {
      const { data, run, said } = setUp(mode);
      const before = listing(data);
      const outcome = await run(
        'bun sql.ts "$SANDBOX_DB_PATH" "DELETE FROM t" >/dev/null; bun sql.ts "$REAL" "SELECT id FROM t"',
      );
      expect({ outcome, said, files: listing(data) }).toEqual({
        outcome: { code: 0, output: "1,2" },
        said: [],
        files: before,
      });
    },
  );

  test("warns of a command that opens the real database and never touches the copy", async () => {
    const { run, said, real } = setUp();
    expect((await run('bun sql.ts "$REAL" "SELECT 1 FROM t"')).code).toBe(0);
    expect(said).toEqual([
      expect.stringContaining(`opened the real database ${real}, and changed nothing in the copy`),
    ]);
  });

  test("leaves all other files free, beside the database and above it", async () => {
    const { run, data, real, folder } = setUp();
    linkSync(real, join(folder, "hard"));
    const command = `echo 1 > data/a && mv data/a "$REAL.bak" && mkdir data/d && echo 2 > data/d/b && rm -r data/d hard &&
      cp "$REAL" new && : > new && ln -s "$REAL" soft && rm soft && ! rmdir data 2>/dev/null`;
    expect(await run(command)).toEqual({ code: 0, output: "" });
    expect(readdirSync(data).sort()).toEqual(["réal one.db", "réal one.db.bak"]);
  });

  test("the app goes on writing, and its open log is safe", async () => {
    const { run, real, folder } = setUp("wal");
    using app = new Database(real);
    app.run("INSERT INTO t VALUES (3)");
    const running = failure(
      run(
        'touch ready; until [ -e go ]; do sleep 0.02; done; bun sql.ts "$REAL" "DELETE FROM t"; rm "$REAL-wal" "$REAL-shm"',
      ),
    );
    await eventually(() => existsSync(join(folder, "ready")));
    app.run("INSERT INTO t VALUES (4)");
    writeFiles(folder, { go: "" });
    expect((await running).code).toBe("real_database_reached");
    app.run("INSERT INTO t VALUES (5)");
    expect(column(real, "SELECT id FROM t")).toEqual([1, 2, 3, 4, 5]);
  });

  test("guards each of several databases, one that is a link and one that does not exist yet", async () => {
    const { run, real, folder } = setUp();
    const [link, missing] = [join(folder, "link.db"), join(folder, "later.db")];
    symlinkSync(real, link);
    const databases = [link, missing];
    expect((await failure(run(["rm", link], { databases }))).message).toContain(`delete the real database ${link}`);
    expect((await failure(run('rm "$REAL"', { databases }))).message).toContain(real);
    expect((await failure(run("bun sql.ts later.db VACUUM", { databases }))).message).toContain(missing);
    expect([link, missing].map(existsSync)).toEqual([true, false]);
  });

  test("a command keeps its pid, status and signals", async () => {
    const { run } = setUp();
    let pid = 0;
    expect(await run("echo $$; exit 7", { onStart: (own) => (pid = own) })).toEqual({ code: 7, output: String(pid) });
    expect((await run(["sleep", "60"], { onStart: (own) => process.kill(own, "SIGINT") })).code).toBe(130);
    expect((await failure(run(["no-such-program"]))).code).toBe("command_not_started");
  });

  test("an abort ends it", async () => {
    const { run, project } = setUp();
    const controller = new AbortController();
    project.signal = controller.signal;
    expect((await run("sleep 60; sleep 60", { onStart: () => controller.abort() })).code).toBe(143);
  });

  test("a signal to statebox reaches the rehearsed command", async () => {
    const marks = scratch();
    const apply = `trap "touch ${marks}/ended; exit 1" TERM; touch ${marks}/began; for i in $(seq 600); do sleep 0.05; done`;
    const app = makeApp({ config: `migrations:\n  apply: '${apply}'\n` });
    await app.sandbox("foo", undefined, { "new.txt": "" });
    const promote = app.start(["promote", "foo", "--dry-run"]);
    await eventually(() => existsSync(join(marks, "began")));
    promote.kill("SIGTERM");
    await promote.exited;
    expect(readdirSync(marks).sort()).toEqual(["began", "ended"]);
  });

  test("what a command leaves running does not hold it up, still works, and is still guarded", async () => {
    const { run, real, folder } = setUp();
    await run('(until [ -e go ]; do sleep 0.02; done; rm "$REAL"; echo $? > status; mv status done) &');
    writeFiles(folder, { go: "" });
    await eventually(() => existsSync(join(folder, "done")));
    expect([read(folder, "done"), existsSync(real)]).toEqual(["1\n", true]);
  });

  describe.skipIf(lacks(isRoot, "root"))("as another user", () => {
    const NOBODY = 65534;
    const SCRIPT = `import { runGuarded } from ${JSON.stringify(join(import.meta.dir, "../../../../runtime/statebox/promote/checks/guard.ts"))};
      const { REAL, COMMAND } = process.env;
      const project = { database: REAL, signal: new AbortController().signal, reporter: { note: console.log }, config: { database: { variables: [] }, databases: {} } };
      const options = { cwd: process.cwd(), env: process.env, onTerminal: false };
      console.log(await runGuarded(project, COMMAND, options).then(({ output }) => output, ({ code }) => code));`;
    function runAsNobody({ folder, data, real, copy }, command) {
      writeFiles(folder, { "run.ts": SCRIPT });
      for (const path of [folder, data, real, copy]) chownSync(path, NOBODY, NOBODY);
      const env = { PATH: process.env.PATH, HOME: folder, REAL: real, SANDBOX_DB_PATH: copy, COMMAND: command };
      const { stdout, stderr } = Bun.spawnSync([process.execPath, "run.ts"], {
        cwd: folder,
        env,
        uid: NOBODY,
        gid: NOBODY,
      });
      return `${stdout}${stderr}`.trim();
    }

    test("it holds too", () => {
      const setup = setUp();
      expect(runAsNobody(setup, 'echo 1 > data/new && rm "$REAL"')).toBe("real_database_reached");
      expect(readdirSync(setup.data).sort()).toEqual(["new", "réal one.db"]);
    });

    test("a command that needs a set-id program, as sudo and snap are, runs again under the lock", () => {
      const setup = setUp();
      const program = join(setup.folder, "id");
      copyFileSync("/usr/bin/id", program);
      chownSync(program, NOBODY - 1, NOBODY - 1);
      chmodSync(program, 0o4755);
      const output = runAsNobody(setup, `[ "$(./id -u)" = ${NOBODY - 1} ] && echo worked`);
      expect(output).toMatch(/^The app can't write to .* where id can't work\.\nworked$/);
    });
  });

  test("a rehearsed command can ask its question on the terminal", async () => {
    const app = makeApp({
      config: `migrations:\n  apply: 'test -t 0 && printf "Sure%s " "?" && read a </dev/tty && test "$a" = y'\n`,
    });
    await app.sandbox("foo", undefined, { "new.txt": "" });
    const session = onTerminal(app, "promote", "foo", "--dry-run");
    await session.answer("Sure?", "y\r");
    expect(await session.exited, session.output()).toBe(0);
  });
});

describe("the write lock", () => {
  afterEach(() => delete process.env.STATEBOX_GUARD);

  test.each(["delete", "wal"])(
    "keeps a writer out (%s), whatever this process opens and closes, and says so",
    async (mode) => {
      process.env.STATEBOX_GUARD = "lock";
      const { run, real, said, unguarded } = setUp(mode);
      const command = 'bun sql.ts "$REAL" "DELETE FROM t"; true';
      const error = await failure(run(command, { onStart: () => [read(real), column(real, "SELECT 1 FROM t")] }));
      expect(error).toMatchObject({ code: "real_database_reached", message: expect.stringContaining(real) });
      expect(said).toEqual([expect.stringContaining(`The app can't write to ${real}`)]);
      expect(await run('bun sql.ts "$REAL" "SELECT id FROM t"')).toEqual({ code: 0, output: "1,2" });
      await unguarded(command);
      expect(column(real, "SELECT id FROM t")).toEqual([]);
    },
  );

  test("can't keep the file from being removed, and never passes that over", async () => {
    process.env.STATEBOX_GUARD = "lock";
    expect(await failure(setUp().run('rm "$REAL"'))).toMatchObject({ code: "real_database_reached", kind: "failed" });
  });

  test("is what guards a command that works through a container", async () => {
    const { run, said } = setUp();
    await run("echo docker compose run migrate");
    expect(said).toEqual([expect.stringContaining("does not reach into docker")]);
  });
});

test.each(["migrations:\n  apply", "worktree:\n  setup"])(
  "a dry run is refused if %j goes to the real database",
  async (key) => {
    const app = makeApp({ files: { "sql.ts": SQL_TOOL } });
    await app.sandbox("foo", undefined, { "new.txt": "" });
    writeFiles(app.root, {
      "statebox.yml": `${read(app.root, "statebox.yml")}${key}: bun sql.ts ${app.db} "DELETE FROM posts"\n`,
    });
    expect(await app.refused("real_database_reached", "promote", "foo", "--dry-run")).toContain(app.db);
  },
);
