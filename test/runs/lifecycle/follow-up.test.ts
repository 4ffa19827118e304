// `from` on one server. What every provider does with it is in the conformance suite.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { continuation } from "../../../runtime/protocol/client.ts";
import { startGitHost } from "../../support/git-host.ts";
import { cleanEnv, exec, git, makeRepository, tasukuRuntime } from "../../support/programs.ts";
import { makeNotesDatabase, sql } from "../../support/runs.ts";
import { eventually, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer({ MAX_FILE_BYTES: 100_000 });
});
afterAll(() => server.stop());

const changed = async (run) => (await server.client.diff(run.id)).files.map(({ path }) => path);
const refusal = (request) => server.start("true", request).catch((error) => error);

test("keeps the first base and branch, with no token, though the branch has moved and the host is gone", async () => {
  const folder = makeRepository();
  makeNotesDatabase(join(folder, "notes.db"));
  git(folder, "add", ".");
  git(folder, "commit", "-qm", "Add the database");
  const host = startGitHost(folder, { tokens: ["an-invented-token"] });
  const inputs = { repository: { url: host.url, token: "an-invented-token" }, database: { path: "notes.db" } };
  const first = await server.run(
    `git rm -q README.md; git commit -qm Own; touch a; ${sql("DELETE FROM notes WHERE id = 1")}`,
    inputs,
  );
  git(writeFiles(folder, { later: "" }), "add", ".");
  git(folder, "commit", "-qm", "Later");

  const { from, artifacts } = continuation(first);
  for (const { name, sha256 } of artifacts)
    await server.client.putBlob(sha256, new Blob([await server.artifact(first, name)]));
  const script = `git branch --show-current; git log --format=%s -2; ls; touch b; ${sql("DELETE FROM notes")}`;
  const uploaded = await server.run(script, { ...inputs, from: { ...from, base: undefined } });
  git(folder, "branch", "-m", "renamed");
  const repository = { ...inputs.repository, ref: "main" };
  expect(await server.run("cat a", { ...inputs, repository, from })).toMatchObject({ state: "completed" });
  host[Symbol.dispose]();
  const named = await server.run(script, { from: { run: first.id } });
  for (const run of [uploaded, named]) {
    expect(run).toMatchObject({ error: null, base_commit: first.base_commit, summary: { rows: { deleted: 2 } } });
    expect(run.stdout.tail).toBe(`main\nWork of sandbox ${first.id}\nOwn\na\nnotes.db\n`);
    expect(run.summary.files).toMatchObject({ added: 2, deleted: 1 });
  }
});

test("goes on from a run that began in an empty folder, or that changed nothing", async () => {
  const idle = await server.run("true");
  const first = await server.run("mkdir sub; echo a > sub/a", { from: { run: idle.id } });
  const second = await server.run("cat a; echo b > b", { from: { run: first.id }, working_directory: "sub" });
  expect([second.stdout.tail, second.base_commit, await changed(second)]).toEqual(["a\n", null, ["sub/a", "sub/b"]]);
});

test("refuses a run that is unfinished, withheld or cut, and inputs that are not the first run's", async () => {
  const repository = await server.bundle(makeRepository());
  const sleeping = await server.start("sleep 100");
  const runs = [
    [sleeping, /not finished/],
    [
      await server.run("echo $KEY > a", { repository, secrets: { KEY: "an-invented-key" } }),
      /changes.bundle held a secret/,
    ],
    [await server.run("head -c 200000 /dev/zero > big", { repository }), /not whole.*big/],
    [await server.run("true", { repository: { ...repository, ref: "absent" } }), /no result/],
  ];
  for (const [{ id }, reason] of runs) {
    const message = expect.stringMatching(reason);
    expect(await refusal({ from: { run: id } })).toMatchObject({ status: 422, code: "run_not_continuable", message });
  }
  await server.client.cancelRun(sleeping.id);

  const good = await server.run("touch a", { repository });
  const blob = await server.upload(makeNotesDatabase());
  const agent = { name: "claude", prompt: "Go on", resume: true };
  for (const [request, path] of [
    [{ from: {} }, "/from"],
    [{ from: { run: good.id, changes: blob } }, "/from/changes"],
    [{ from: { run: good.id }, repository: { bundle: blob } }, "/repository/bundle"],
    [{ from: { run: good.id }, database: { blob } }, "/database"],
    [{ from: { database: blob } }, "/from/database"],
    [{ from: { databases: { queue: blob } } }, "/from/databases/queue"],
    [{ from: { session: blob } }, "/from/session"],
    [{ from: { changes: "0".repeat(64) } }, "/from/changes"],
    [{ from: { run: good.id }, command: undefined, agent }, "/from/run"],
    [{ command: undefined, agent }, "/agent/resume"],
  ]) {
    expect(await refusal(request)).toMatchObject({ status: 422, errors: [{ path }] });
  }

  const { changes } = continuation(good).from;
  await server.client.putBlob(changes, new Blob([await server.artifact(good, "changes.bundle")]));
  const other = await server.bundle(makeRepository({ other: "" }));
  for (const request of [
    { from: { changes: blob }, repository },
    { from: { changes }, repository: other },
    { from: { changes } },
  ]) {
    expect((await server.run("true", request)).error.code).toBe("invalid_changes");
  }
});

test("retention keeps a run's first inputs as long as the run, also after a restart", async () => {
  const settings = { WORKSPACE: scratch("ws") };
  const own = await startServer(settings);
  const inputs = {
    repository: await own.bundle(makeRepository()),
    database: { blob: await own.upload(makeNotesDatabase()) },
  };
  const first = await own.run("touch a", inputs);
  const unused = await own.upload(import.meta.path);
  await own.stop();
  const stored = (kind) => readdirSync(join(settings.WORKSPACE, kind));
  // The run ends in the future, so only it is within the short retention time.
  const record = Bun.file(join(settings.WORKSPACE, "runs", stored("runs")[0], "run.json"));
  await record.write((await record.text()).replace(first.finished_at, "2999-01-01T00:00:00.000Z"));
  await using later = await startServer({ ...settings, RETENTION_MINUTES: 0.005 });
  await eventually(() => !stored("blobs").includes(unused), "the unused blob to expire");
  expect([stored("blobs").length, stored("mirrors").length]).toEqual([2, 1]);
  const next = await later.start("cat a", { from: { run: first.id } });
  await later.client.deleteRun(first.id);
  expect((await Array.fromAsync(later.client.events(next.id))).at(-1).run.state).toBe("completed");
  await eventually(() => stored("blobs").length + stored("mirrors").length === 0, "everything to expire");
});

test("tasuku-runtime run goes on from a run's id or from its saved artifacts", async () => {
  const out = scratch();
  const run = (flags, script) =>
    exec([tasukuRuntime, "run", "--url", server.url, "--json", "--out", out, ...flags, "--", "sh", "-c", script], {
      env: cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token }),
    });
  const inputs = ["--repo", makeRepository(), "--db", makeNotesDatabase()];
  await run([...inputs, "--id", "by-flag"], `touch a; ${sql("DELETE FROM notes")}`);
  await run(["--from-run", "by-flag"], "touch b");
  const { summary } = JSON.parse((await run([...inputs, "--from", out], "touch c")).stdout);
  expect(summary).toMatchObject({ files: { added: 3 }, rows: { deleted: 2 } });

  appendFileSync(join(out, "sandbox.db"), "edited");
  expect((await run([...inputs, "--from", out], "true")).stderr).toContain("was changed after its run saved it");
  expect(await run([...inputs, "--from", scratch()], "true")).toMatchObject({ code: 2 });
});
