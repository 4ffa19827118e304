// What `tasuku-runtime run` does with the folders that it is given.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, exec, git, makeRepository, tasukuRuntime } from "../../support/programs.ts";
import { makeNotesDatabase, sql, sqlOn } from "../../support/runs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const run = (flags, script) =>
  exec([tasukuRuntime, "run", "--url", server.url, ...flags, "--", "sh", "-c", script], {
    env: cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token }),
  });

test("an earlier run's artifacts leave --out, and nothing of the user's does", async () => {
  const out = writeFiles(scratch(), { "outputs/mine": "mine" });
  const flags = ["--repo", makeRepository(), "--db", makeNotesDatabase(), "--out", out];
  const names = ["changes.bundle", "sandbox.db", "outputs/a", "outputs/edited", "outputs/mine"];
  const present = () => names.filter((name) => existsSync(join(out, name)));
  await run([...flags, "--output", "*"], `touch a edited; ${sql("DELETE FROM notes")}`);
  expect(present()).toEqual(names);
  writeFileSync(join(out, "outputs/edited"), "by hand");

  const second = await run(flags, "true");
  expect([second.code, present()]).toEqual([0, ["outputs/edited", "outputs/mine"]]);
  expect(second.stderr).toContain("outputs/edited is from an earlier run");
  expect(readFileSync(join(out, "files.diff"), "utf8")).toBe("");
});

test("a new sandbox.db does not meet the log of an old one", async () => {
  const out = writeFiles(scratch(), { "sandbox.db-wal": "of another database" });
  await run(["--db", makeNotesDatabase(), "--out", out], sql("DELETE FROM notes"));
  expect(["sandbox.db", "sandbox.db-wal"].map((name) => existsSync(join(out, name)))).toEqual([true, false]);
});

test("--extra-db sends another database, whose result is saved beside the main one's", async () => {
  const out = writeFiles(scratch(), { "sandbox.Queue_1.db-wal": "of another database" });
  const queue = makeNotesDatabase(join(scratch(), "a,b.db"));
  const flags = ["--db", makeNotesDatabase(), "--db-file", "app.db", "--variable", "WHERE=${DB_PATH}", "--out", out];
  const extra = `Queue_1=${queue},env=FOLDER,format=directory,file=jobs.db`;
  const script = `basename "$WHERE"; ${sqlOn("$FOLDER/jobs.db", "DELETE FROM notes")}`;
  const result = await run([...flags, "--extra-db", extra], script);
  expect(result).toMatchObject({ code: 0, stdout: "app.db\n", stderr: expect.stringContaining("Rows of Queue_1") });
  expect(readdirSync(out).filter((name) => name.startsWith("sandbox"))).toEqual(["sandbox.Queue_1.db"]);
});

test("what would lose the result or an original is refused before anything runs", async () => {
  const [out, source, clone] = [writeFiles(scratch(), { file: "" }), makeRepository(), scratch()];
  git(source, "commit", "--quiet", "--allow-empty", "--message=Second");
  git(clone, "clone", "--quiet", "--depth=1", `file://${source}`, ".");
  for (const [flags, message] of [
    [["--out", join(out, "file", "below")], "can't be written to"],
    [["--out", out, "--db", makeNotesDatabase(join(out, "sandbox.db"))], "would be replaced"],
    [["--out", out, "--extra-db", `q=${makeNotesDatabase(join(out, "sandbox.q.db"))}`], "would be replaced"],
    [["--extra-db", `q=${out}/file`, "--extra-db", `q=${out}/file`], "given twice"],
    [["--extra-db", `main=${out}/file`], "is reserved"],
    [["--extra-db", "queue.db"], "takes NAME=FILE"],
    [["--repo", clone], "git fetch --unshallow"],
  ]) {
    const refused = await run([...flags, "--id", "refused"], "true");
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect((await server.call("/v1/runs/refused")).status).toBe(404);
});

test("--help into a closed pipe is silent", async () => {
  expect((await exec(["sh", "-c", '"$0" run --help | true', tasukuRuntime])).stderr).toBe("");
});

test.each(["--repo", "--db", "--db-path", "--repo-token-env"])(
  "an empty %s, as from an unset variable, is refused and not ignored",
  async (flag) => {
    const refused = await run([flag, ""], "true");
    expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(`${flag} is empty`) });
  },
);
