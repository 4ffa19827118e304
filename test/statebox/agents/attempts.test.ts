// Several attempts at one task on this machine, and the comparison that ends them.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathWithAgents, signIn } from "../../support/local-agents.ts";
import { startModelApi, USAGE } from "../../support/model-api.ts";
import { sqlOn } from "../../support/runs.ts";
import { eventually, isLinux, lacks, scratch } from "../../support/scratch.ts";
import { column, makeApp, onTerminal, read, sql } from "../../support/statebox.ts";

const hasAgents = !lacks(isLinux && Bun.which("node"), "Node, on Linux");
if (hasAgents) pathWithAgents("");

test.skipIf(!hasAgents)(
  "compare tells apart an attempt that loses data, one that fails its check, and a good one",
  async () => {
    const migrate = `case $SANDBOX_ATTEMPT in
    1) echo 'ALTER TABLE users DROP COLUMN email; ALTER TABLE users ADD COLUMN contact TEXT;';;
    *) echo 'ALTER TABLE users RENAME COLUMN email TO contact;';;
  esac > migrations/002_contact.sql && statebox migrate`;
    const edit = 'if [ "$SANDBOX_ATTEMPT" = 2 ]; then echo contcat; else echo contact; fi > app.txt';
    await using api = startModelApi({ steps: [migrate, edit] });
    const app = signIn(makeApp({ config: "checks:\n  spelling: grep -x contact app.txt\n" }), api);
    const before = app.state();
    const task = ["--local", "--agent", "claude", "--prompt", "Call email contact"];
    const { attempts, sandboxes, differences } = await app.json(
      "agent",
      "run",
      "--attempts",
      "3",
      "--name",
      "x",
      ...task,
    );

    expect(
      sandboxes.map(({ id, checks, promotable, refusal }) => [id, checks[0].passed, promotable, refusal?.code]),
    ).toEqual([
      ["x-1", true, false, "data_loss"],
      ["x-2", false, false, "check_failed"],
      ["x-3", true, true, undefined],
    ]);
    for (const sandbox of sandboxes) {
      expect(sandbox).toMatchObject({ outcome: "completed", usage: { input_tokens: 3 * USAGE.input } });
      expect(Math.min(sandbox.usage.cost_usd, sandbox.duration_ms)).toBeGreaterThan(0);
    }
    expect(differences).toContainEqual(expect.objectContaining({ name: "app.txt", groups: [["x-1", "x-3"], ["x-2"]] }));
    const { stdout } = await app.run("compare", "x", "--no-rehearse");
    expect(stdout).toMatch(/\ntokens( +300 in, 30 out){3}\ncost( +\$0\.\d+){3}\n/);
    expect(new Set(attempts.map(({ sandbox }) => sandbox.env.PORT)).size).toBe(3);
    expect(app.state()).toEqual(before);
    await app.json("promote", "x-3", "--yes");
    expect(column(app.db, "SELECT contact FROM users")).toEqual(["ada@example.com", "bo@example.com"]);
  },
);

test("attempts run at once from one state, though the app writes, and one's failure stops no other", async () => {
  const meeting = scratch();
  const app = makeApp();
  const write = sqlOn(app.db, "PRAGMA busy_timeout = 30000; INSERT INTO posts (user_id) VALUES (1)");
  app.commit({ "setup.sh": `[ -n "$SANDBOX_ATTEMPT" ] || exit 0; ${write}; [ $SANDBOX_ATTEMPT != 4 ]` });
  await Bun.write(join(app.root, "statebox.yml"), `${read(app.root, "statebox.yml")}worktree:\n  setup: sh setup.sh\n`);
  const meet = `touch ${meeting}/$SANDBOX_ATTEMPT; until [ $(ls ${meeting} | wc -l) = 3 ]; do sleep 0.05; done`;
  const script = `${meet}; echo "said $SANDBOX_ATTEMPT"; echo $SANDBOX_ATTEMPT > app.txt; [ $SANDBOX_ATTEMPT != 2 ]`;
  const { attempts, sandboxes } = await app.json(
    "agent",
    "run",
    "--attempts",
    "4",
    "--name",
    "x",
    "--",
    "sh",
    "-c",
    script,
  );
  expect(attempts.map(({ sandbox, error }) => sandbox?.outcome ?? error.code)).toEqual([
    "completed",
    "failed",
    "completed",
    "setup_failed",
  ]);
  expect(sandboxes.map(({ id }) => id)).toEqual(["x-1", "x-2", "x-3"]);
  for (const { sandbox, attempt } of attempts.slice(0, 3)) {
    expect(column(sandbox.db_path, "SELECT count(*) FROM posts")).toEqual([3]);
    expect(read(sandbox.artifacts["turn-1.log"])).toBe(`said ${attempt}\n`);
  }

  expect(column(app.db, "SELECT count(*) FROM posts")).toEqual([7]);
  const clash = await app.run("agent", "run", "--attempts", "5", "--name", "x", "--", "true");
  expect([clash.code, (await app.json("list")).length]).toEqual([3, 3]);
});

test("on a terminal, attempts from a point get a line each, and Ctrl-C keeps all their work", async () => {
  const app = makeApp();
  const source = await app.sandbox("source", undefined, { "earlier.txt": "kept\n" });
  sql(source.db_path, "DELETE FROM posts WHERE id = 1");
  const pids = scratch();
  const script = `cp earlier.txt $SANDBOX_ATTEMPT.txt; echo $$ > ${pids}/$SANDBOX_ATTEMPT; echo waiting in $SANDBOX_ID; sleep 600`;
  const terminal = onTerminal(
    app,
    "agent",
    "run",
    "--attempts",
    "2",
    "--name",
    "y",
    "--from",
    "source:now",
    "--",
    "sh",
    "-c",
    script,
  );
  await eventually(() => [1, 2].every((n) => terminal.output().match(`y-${n}.*running.*waiting in y-${n}`)));
  await terminal.answer("waiting in y-2", "\x03");
  expect(await terminal.exited, terminal.output()).toBe(130);
  for (const attempt of [1, 2]) {
    const { files, tables } = await app.json("diff", `y-${attempt}`);
    expect([files.map(({ path }) => path), tables[0].deleted]).toEqual([[`${attempt}.txt`, "earlier.txt"], 1]);
    expect(await app.json("show", `y-${attempt}`)).toMatchObject({ outcome: "cancelled", running: false });
    expect(existsSync(`/proc/${read(pids, String(attempt)).trim()}/fd/0`)).toBe(false);
  }
});

test("--timeout ends a local command", async () => {
  const app = makeApp();
  const { code } = await app.run("agent", "run", "--local", "--name", "x", "--timeout", "0.2", "--", "sleep", "600");
  expect([code, (await app.json("show", "x")).outcome]).toEqual([124, "timed_out"]);
});
