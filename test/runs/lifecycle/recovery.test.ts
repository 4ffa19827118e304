import { expect, test } from "bun:test";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../../support/programs.ts";
import {
  artifactNames,
  filesHolding,
  isAlive,
  makeNotesDatabase,
  pidsIn,
  printed,
  sandboxFolders,
  sql,
  warningCodes,
} from "../../support/runs.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

const TOKEN = "the-same-token-after-a-restart";

async function killedDuring(script, more = {}) {
  const WORKSPACE = scratch("ws");
  await using server = await startServer({ WORKSPACE, TOKEN });
  const sandbox = {
    repository: await server.bundle(makeRepository()),
    database: { blob: await server.upload(makeNotesDatabase()) },
  };
  const finished = await server.run("echo done > done.txt", { ...sandbox, id: "finished" });
  const run = await server.start(`${script}; sleep 600 & echo pid $!; wait`, { ...sandbox, ...more, id: "cut" });
  const [pid] = pidsIn(await printed(server, run, "pid"));
  await server.stop("SIGKILL");
  await eventually(() => !isAlive(pid), "the run's processes to end with the server");
  return { WORKSPACE, finished, run, sandbox };
}

test("after kill -9, finished runs are whole, and a cut-off run is interrupted and keeps its work", async () => {
  const { WORKSPACE, finished, run, sandbox } = await killedDuring(
    `echo kept > kept.txt; ${sql("DELETE FROM notes WHERE id = 1")}`,
  );
  for (const folder of readdirSync(join(WORKSPACE, "runs"))) {
    if (readdirSync(join(WORKSPACE, "runs", folder)).includes("work"))
      appendFileSync(join(WORKSPACE, "runs", folder, "events.jsonl"), '{"type":"out');
  }
  await using server = await startServer({ WORKSPACE, TOKEN });
  expect(await server.client.getRun("finished")).toEqual(finished);
  expect(String(await server.artifact(finished, "files.diff"))).toContain("+done");
  expect(await server.start("echo done > done.txt", { ...sandbox, id: "finished" })).toEqual(finished);

  const cut = await server.client.getRun(run.id);
  expect(cut).toMatchObject({
    state: "failed",
    error: { code: "interrupted" },
    summary: { files: { added: 1 }, rows: { deleted: 1 } },
  });
  const events = await Array.fromAsync(server.client.events(run.id));
  expect(events.map(({ text }) => text ?? "").join("")).toBe(cut.stdout.tail);
  expect([events.at(-1).run, pidsIn(cut.stdout.tail).length]).toEqual([cut, 1]);
  expect([(await server.client.health()).runs.active, sandboxFolders(server)]).toEqual([0, []]);
});

test("a cut-off run's artifacts are still checked for secrets, which were never stored", async () => {
  const secrets = { KEY: "sk-lost-with-the-server" };
  const { WORKSPACE, run } = await killedDuring(`echo "$KEY" > leak.txt; ${sql("DELETE FROM notes")}`, { secrets });
  expect((await filesHolding(WORKSPACE, secrets.KEY)).map((path) => path.split("/").at(-1))).toEqual(["leak.txt"]);
  await using server = await startServer({ WORKSPACE, TOKEN });
  const cut = await server.client.getRun(run.id);
  expect(warningCodes(cut)).toEqual(["secret_in_artifacts"]);
  expect(artifactNames(cut)).toEqual(["db.diff.json", "metadata.json", "sandbox.db", "schema.diff", "summary.json"]);
  expect(await filesHolding(WORKSPACE, secrets.KEY)).toEqual([]);
});

test("under another token they can't be checked, so they stay on the server", async () => {
  const { WORKSPACE, run } = await killedDuring("echo unchecked-work > kept.txt", {
    secrets: { KEY: "sk-some-secret" },
  });
  await using server = await startServer({ WORKSPACE });
  const cut = await server.client.getRun(run.id);
  expect([cut.error.code, warningCodes(cut), cut.artifacts]).toEqual(["interrupted", ["secrets_unchecked"], []]);
  expect(await filesHolding(WORKSPACE, "unchecked-work\n")).toEqual([
    expect.stringContaining("/unchecked/worktree/kept.txt"),
  ]);
});
