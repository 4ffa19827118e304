// workspace-v1.tar.gz is what a killed server of the first release left, and workspace-v1.json is what it had answered.
// Never make them again: a later format gets an example of its own beside them.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, exec, tasukuRuntime } from "../../support/programs.ts";
import { artifactNames, filesHolding, warningCodes } from "../../support/runs.ts";
import { scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import stored from "./workspace-v1.json";

async function unpack() {
  const WORKSPACE = scratch("ws");
  expect((await exec(["tar", "-xzf", join(import.meta.dir, "workspace-v1.tar.gz"), "-C", WORKSPACE])).code).toBe(0);
  return { WORKSPACE, TOKEN: "the-token-of-the-stored-example", RETENTION_MINUTES: "5256000", ISOLATION: "off" };
}

function raiseVersion(workspace, pattern) {
  const paths = [...new Bun.Glob(pattern).scanSync({ cwd: workspace, absolute: true })];
  for (const path of paths)
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), version: 2 }));
}

test("a version 1 workspace opens whole", async () => {
  await using server = await startServer(await unpack());
  const { request, run, diff, events } = stored;
  expect(await server.client.getRun(run.id)).toMatchObject(run);
  expect(await server.client.diff(run.id)).toMatchObject(diff);
  expect(await Array.fromAsync(server.client.events(run.id))).toMatchObject([...events, { type: "end", run }]);
  expect(String(await server.output(run, "stderr"))).toBe("warned\n");
  for (const { name, sha256 } of run.artifacts)
    expect(Bun.SHA256.hash(await server.artifact(run, name), "hex")).toBe(sha256);
  expect(await server.start(request)).toMatchObject(run);

  const cut = await server.client.getRun("cut-off");
  expect(cut).toMatchObject({ error: { code: "interrupted" }, summary: { files: { added: 1 }, rows: { deleted: 2 } } });
  expect([warningCodes(cut), artifactNames(cut).includes("sandbox.db")]).toEqual([["secret_in_artifacts"], true]);
  expect(await filesHolding(server.workspace, "an-invented-secret")).toEqual([]);

  const again = await server.run("cat README.md", { repository: request.repository, database: request.database });
  expect(again).toMatchObject({ state: "completed", base_commit: run.base_commit, stdout: { tail: "hello\n" } });
});

test("artifacts that a version 1 record lists as withheld are still refused, and are named in the run", async () => {
  const settings = await unpack();
  for (const path of new Bun.Glob("runs/*/run.json").scanSync({ cwd: settings.WORKSPACE, absolute: true })) {
    const record = JSON.parse(readFileSync(path, "utf8"));
    if (record.run.id === stored.run.id) writeFileSync(path, JSON.stringify({ ...record, withheld: ["outputs/key"] }));
  }
  await using server = await startServer(settings);
  expect((await server.client.getRun(stored.run.id)).withheld_artifacts).toEqual(["outputs/key"]);
  expect((await server.call(`/v1/runs/${stored.run.id}/artifacts/outputs/key`)).status).toBe(403);
});

test("today's JSON artifacts have every field of version 1, with the same type", async () => {
  await using server = await startServer(await unpack());
  const { repository, database } = stored.request;
  const script = `bun -e 'new (require("bun:sqlite").Database)(process.env.SANDBOX_DB_PATH).run("DELETE FROM notes WHERE id = 1")'`;
  const today = await server.run(`echo more >> README.md; ${script}`, { repository, database });
  const shape = async (run, name) =>
    JSON.parse(String(await server.artifact(run, name)), (key, value) =>
      key === "version" || (typeof value === "object" && key !== "env") ? value : typeof value,
    );
  for (const name of ["summary.json", "db.diff.json", "metadata.json"]) {
    expect(await shape(today, name)).toMatchObject(await shape(stored.run, name));
  }
});

test.each(["workspace.json", "runs/*/run.json"])(
  "a newer %s stops the server before it touches a run",
  async (pattern) => {
    const settings = await unpack();
    raiseVersion(settings.WORKSPACE, pattern);
    const variables = Object.entries({ ...settings, PORT: "0" }).map(([name, value]) => [
      `TASUKU_RUNTIME_${name}`,
      value,
    ]);
    const { code, stderr } = await exec([tasukuRuntime, "serve"], { env: cleanEnv(Object.fromEntries(variables)) });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/format version 2.*reads up to 1.*Upgrade/s)]);
    expect([...new Bun.Glob("runs/*/work/worktree/leaked").scanSync(settings.WORKSPACE)]).toHaveLength(1);
  },
);

test("a newer stored diff is refused, and the run's artifacts can still be had", async () => {
  const settings = await unpack();
  raiseVersion(settings.WORKSPACE, "runs/*/diff.json");
  await using server = await startServer(settings);
  const refusal = await server.client.diff("finished").catch((error) => error);
  expect([refusal.status, refusal.message]).toEqual([409, expect.stringMatching(/format version 2.*Upgrade/)]);
  expect(String(await server.artifact(stored.run, "files.diff"))).toContain("+more");
});

test("run --out refuses a folder that a newer release has saved to", async () => {
  const out = scratch();
  writeFileSync(join(out, ".tasuku-artifacts.json"), '{"version": 2}');
  const { code, stderr } = await exec([tasukuRuntime, "run", "--out", out, "--", "true"]);
  expect([code, stderr]).toEqual([125, expect.stringContaining("format version 2")]);
});
