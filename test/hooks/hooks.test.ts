// The hooks, given the events that the agents send. test/agents/integrated.test.ts has the agents themselves.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stepMessage } from "../../runtime/hooks/step-message.ts";
import { exec, makeRepository, statebox } from "../support/programs.ts";
import { lacks, scratch, writeFiles } from "../support/scratch.ts";
import { appAt, makeApp, sql } from "../support/statebox.ts";

function send(app, agent, hook_event_name, cwd, fields = {}, env = {}) {
  const stdin = JSON.stringify({ hook_event_name, cwd, ...fields });
  return exec([statebox, "hook", agent], { cwd, env: { ...app.env, ...env }, stdin });
}
const bash = (command) => ({ tool_name: "Bash", tool_input: { command } });

test("the agent hears once of each loss of its own, and of nothing else", async () => {
  const app = makeApp();
  const { project_path, db_path } = await app.sandbox("foo");
  const step = async (script = undefined) => {
    if (script) sql(db_path, script);
    const { code, stdout, stderr } = await send(app, "claude", "PostToolBatch", project_path, {
      tool_calls: [bash("x")],
    });
    expect(code, stderr).toBe(0);
    return stdout && JSON.parse(stdout).hookSpecificOutput.additionalContext;
  };
  sql(db_path, "DELETE FROM posts WHERE id = 3");
  await send(app, "claude", "UserPromptSubmit", project_path);
  expect(await step("ALTER TABLE posts RENAME TO articles; INSERT INTO users VALUES (3, 'Cy', NULL)")).toBe("");
  expect(await step("DELETE FROM users WHERE id = 3")).toMatch(/users loses 1 row.*statebox rewind foo 2\n/s);
  expect(await step()).toBe("");

  // The migration's own checkpoints lie within the step.
  writeFiles(project_path, { "migrations/002.sql": "ALTER TABLE users DROP COLUMN email;" });
  await app.json("migrate", "foo");
  expect(await step()).toMatch(/users\.email.*statebox rewind foo 3\n/s);
  await app.json("rewind", "foo", "2");
  await step();
  await app.json("rewind", "foo", "0");
  expect(await step()).toBe("");
  // The app deleted these, and the agent did not.
  sql(app.db, "DELETE FROM posts");
  await app.json("sync", "foo", "--refork");
  expect(await step()).toBe("");

  // A visitor is told of its own loss, and takes no notice away from the agent that works there.
  sql(db_path, "DELETE FROM users WHERE id = 1");
  await send(app, "claude", "CwdChanged", project_path, { session_id: "visitor" });
  const visit = await send(app, "claude", "PostToolBatch", app.root, {
    session_id: "visitor",
    tool_calls: [bash("y")],
  });
  expect(visit).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(await step()).toContain("users loses 1 row");
  rmSync(db_path);
  expect(await step()).toContain("the database is missing or damaged");
});

test("a step's message is its commands and files, on one line and without secrets", () => {
  const calls = [
    { tool_name: "Read", tool_input: { file_path: "/app/a" } },
    { tool_name: "Edit", tool_input: { file_path: "/app/src/b.ts" } },
    { tool_name: "apply_patch", tool_input: { command: "*** Begin Patch\n*** Add File: c.txt\n+c\n*** End Patch" } },
    bash("API_KEY='a b' PORT=1 curl https://ada:hunter2@example.com\n  ls"),
  ];
  expect(stepMessage(calls, "/app")).toMatch(
    /^Edit src\/b\.ts; apply_patch c\.txt; API_KEY=[^ab]+ PORT=1 curl https:\/\/ada:[^h]+@example\.com ls$/,
  );
});

test.each(["bash", "zsh"].filter((shell) => !lacks(Bun.which(shell), shell)))(
  "when statebox fails, no hook blocks the agent, and no command of %s gets the real database",
  async (shell) => {
    const app = makeApp();
    const create = () => send(app, "claude", "WorktreeCreate", app.root, { name: "foo" });
    const worktree = (await create()).stdout.trim();
    expect((await create()).stdout.trim()).toBe(worktree);
    const [{ db_path }, unseen] = [await app.json("show", "foo"), await app.sandbox("unseen")];
    const nested = makeRepository({ a: "" }, { folder: join(worktree, "nested") });
    writeFiles(app.root, { "statebox.yml": "version: [" });

    const CLAUDE_ENV_FILE = join(scratch(), "env.sh");
    await send(app, "claude", "SessionStart", app.root, {}, { CLAUDE_ENV_FILE });
    const run = (cwd, script) => exec([shell, "-c", script], { cwd, env: { ...app.env, DATABASE_URL: app.db } });
    const which = async (cwd) => (await run(cwd, `. ${CLAUDE_ENV_FILE} && echo "$DATABASE_URL"`)).stdout.trim();
    expect(await Promise.all([app.root, nested, unseen.project_path].map(which))).toEqual([app.db, db_path, ""]);
    // The shell has a cd of its own, and the session was started twice.
    const own = `cd() { builtin cd "$@" && echo mine; }; . ${CLAUDE_ENV_FILE}; . ${CLAUDE_ENV_FILE}`;
    const after = async (move) => (await run(app.root, `${own}; ${move} && echo "$DATABASE_URL"`)).stdout;
    expect(await after(`cd ${worktree}`)).toBe(`mine\n${db_path}\n`);
    expect(await after(`pushd ${worktree} > /dev/null`)).toBe(`${db_path}\n`);

    const forCodex = async (cwd) =>
      JSON.parse((await send(app, "codex", "PreToolUse", cwd, bash("echo $DATABASE_URL"))).stdout).hookSpecificOutput;
    expect((await run(worktree, (await forCodex(worktree)).updatedInput.command)).stdout.trim()).toBe(db_path);
    expect((await forCodex(unseen.project_path)).permissionDecision).toBe("deny");

    // Status 2 would block the step.
    const failed = await send(app, "codex", "PostToolUse", worktree, bash("x"));
    expect(failed).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("statebox.yml") });
    expect((await exec([statebox, "hook", "claude"], { stdin: "{" })).code).toBe(1);
    expect(await send(app, "codex", "PostToolUse", scratch(), bash("x"))).toEqual({ code: 0, stdout: "", stderr: "" });
  },
);

test("from the top of a monorepo a worktree is its one project's sandbox, and a plain worktree is never removed", async () => {
  const top = join(scratch(), "mono");
  mkdirSync(top);
  const files = { "api/package.json": "{}", "api/statebox.yml": "version: 1\ndatabase:\n  path: ./dev.db\n" };
  const app = appAt(join(makeRepository(files, { folder: top }), "api"));
  const worktree_path = (await send(app, "claude", "WorktreeCreate", top, { name: "foo" })).stdout.trim();
  expect((await send(app, "claude", "WorktreeRemove", top, { worktree_path })).code).toBe(0);
  expect(await app.json("show", "foo")).toMatchObject({ worktree_path, state: "discarded" });

  const plain = join(scratch(), "foo");
  app.git("worktree", "add", "-q", plain);
  expect((await send(app, "claude", "WorktreeRemove", app.root, { worktree_path: plain })).code).toBe(1);
  expect(existsSync(plain)).toBe(true);
});
