import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { makeRepository } from "../../support/programs.ts";
import { artifactNames, filesHolding, makeNotesDatabase, printed, sql, warningCodes } from "../../support/runs.ts";
import { isLinux, lacks, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { sql as runSql } from "../../support/statebox.ts";

const KEY = 'sk-"very"<secret>-0123456789abcdef';
const PLAIN = "sk-plain-0123456789-fedcba9876543210";
const secrets = { KEY };

let server;
let sandbox;
beforeAll(async () => {
  server = await startServer({ PASS_ENV: "SHARED" }, { env: { SHARED: "yes", PRIVATE: "no" } });
  sandbox = {
    repository: await server.bundle(makeRepository()),
    database: { blob: await server.upload(makeNotesDatabase()) },
  };
});
afterAll(() => server.stop());

test("the environment is clean: nothing of the server's but PATH, locale and the operator's list", async () => {
  const run = await server.run({ id: "clean", command: ["env"], env: { MINE: "a b" } });
  const env = Object.fromEntries(
    run.stdout.tail
      .trim()
      .split("\n")
      .map((line) => line.split(/=(.*)/, 2)),
  );
  expect(env).toMatchObject({
    SANDBOX_ID: "clean",
    MINE: "a b",
    SHARED: "yes",
    LANG: "C.UTF-8",
    PORT: expect.stringMatching(/^\d+$/),
  });
  expect([env.HOME, env.TMPDIR].every((path) => path.startsWith(server.workspace))).toBe(true);
  expect(Object.keys(env).filter((name) => /TASUKU|PRIVATE|GIT_CONFIG/.test(name))).toEqual([]);
  expect(run.stdout.tail).not.toContain(server.token);
});

test.skipIf(lacks(isLinux && Bun.which("zsh"), "zsh on Linux"))("zsh's temporary files are the run's own", async () => {
  const run = await server.run({ command: ["zsh", "-c", "echo =(true)"] });
  expect(run.stdout.tail).toStartWith(server.workspace);
});

test("setup gets only the secrets that are named for it", async () => {
  const show = ["sh", "-c", 'echo "${ONE:+one} ${TWO:+two}"'];
  const run = await server.run({
    setup: [show],
    command: show,
    secrets: { ONE: "first-1", TWO: "second-2" },
    setup_secrets: ["ONE"],
  });
  expect(run.stdout.tail).toBe("one \none two\n");
});

test("a secret is masked in output, also across writes, and offsets count masked bytes", async () => {
  const script = `printf 'a%s' "$KEY" | head -c 9; sleep 0.2; printf '%s' "$KEY" | tail -c +9; echo; echo "$KEY" >&2; printf sk-`;
  const run = await server.run(script, { secrets });
  expect([run.stdout, run.stderr.tail]).toEqual([{ bytes: 8, truncated: false, tail: "a***\nsk-" }, "***\n"]);
  const events = (await Array.fromAsync(server.client.events(run.id))).filter(({ stream }) => stream === "stdout");
  expect(events.map(({ text }) => text).join("")).toBe("a***\nsk-");
});

test("a secret is not in the run, the metadata, the log or the workspace, wherever the request put it", async () => {
  const env = { COPY: `x${KEY}`, API_TOKEN: "by-name-only", DB: "postgres://me:url-password@db.example.com/x" };
  const run = await server.run({ command: [KEY], secrets, env });
  expect(run.error.message).toContain("***");
  const metadata = JSON.parse(await server.artifact(run, "metadata.json"));
  expect(metadata).toMatchObject({
    command: ["***"],
    env: { KEY: "***", COPY: "x***", API_TOKEN: "***", DB: "postgres://me:***@db.example.com/x" },
  });
  for (const text of ["0123456789abcdef", "by-name-only", "url-password"]) {
    expect([await filesHolding(server.workspace, text), server.log().includes(text)]).toEqual([[], false]);
  }
});

const FILES = ["changes.bundle", "files.diff", "report.html"];
test.each([
  ["a text file", 'echo "$KEY" > leak.txt', FILES],
  ["a binary file", `printf '\\0%s' "$KEY" > leak.bin`, FILES],
  ["a file's name", 'touch "$KEY"', FILES],
  [
    "a commit that was undone",
    'echo "$KEY" > leak; git add leak; git commit -qm a; git rm -q leak; git commit -qm b',
    ["changes.bundle"],
  ],
  ["a commit message", 'git commit -q --allow-empty -m "$KEY"', ["changes.bundle"]],
  ["an output", 'echo "$KEY" > leak.out; echo "*.out" > .gitignore', ["outputs/leak.out"]],
  ["a row", sql("INSERT INTO notes VALUES (3, ?)", "$KEY"), ["db.diff.json", "report.html", "sandbox.db"]],
  [
    "a blob",
    sql("INSERT INTO notes VALUES (3, CAST(? AS BLOB))", "$KEY"),
    ["db.diff.json", "report.html", "sandbox.db"],
  ],
])("a secret in %s withholds just the artifacts that hold it", async (_, script, withheld) => {
  const started = await server.start(`${script}; echo ready; sleep 600`, {
    ...sandbox,
    secrets,
    outputs: ["*.out", "README.md"],
  });
  await printed(server, started, "ready");
  const live = await server.client.diff(started.id);
  const run = await server.client.cancelRun(started.id);
  expect(run.warnings).toContainEqual({
    code: "secret_in_artifacts",
    message: `Withheld, because they hold a secret: ${withheld.join(", ")}.`,
  });
  expect(artifactNames(run)).toEqual(expect.arrayContaining(["metadata.json", "outputs/README.md", "summary.json"]));
  expect(run.withheld_artifacts).toEqual(withheld);
  for (const name of withheld) expect((await server.call(`/v1/runs/${run.id}/artifacts/${name}`)).status).toBe(403);
  const shown = JSON.stringify([live, await server.client.diff(run.id), run]);
  for (const part of ["<secret>", Buffer.from("<secret>").toString("hex")]) expect(shown).not.toContain(part);
  expect(await filesHolding(server.workspace, "<secret>")).toEqual([]);
});

test("a secret is masked in losses and renames, and where an update's context would show a part of it", async () => {
  const padding = "word ".repeat(300);
  const start = `CREATE TABLE "t ${PLAIN}" (x); CREATE TABLE a (id INTEGER PRIMARY KEY, name, "${PLAIN}");
    CREATE TABLE b (id INTEGER PRIMARY KEY, name, body);
    INSERT INTO "t ${PLAIN}" VALUES ('gone'); INSERT INTO a VALUES (1, 'x', 'y'), (2, 'z', 'w');
    INSERT INTO b VALUES (1, '${PLAIN}', '${padding}${PLAIN} and these few words: old')`;
  const path = join(scratch(), "start.db");
  runSql(path, start);
  const database = { blob: await server.upload(path) };
  const change = async (statements) => {
    const run = await server.run(sql(statements), { database, secrets: { PLAIN } });
    const diff = await server.client.diff(run.id);
    expect(JSON.stringify(diff)).not.toContain(PLAIN.slice(-8));
    return { diff, withheld: run.withheld_artifacts };
  };
  const named = await change(`DROP TABLE [t ${PLAIN}]; ALTER TABLE a RENAME [${PLAIN}] TO other`);
  expect(named.diff).toMatchObject({ losses: [{ table: "t ***", count: 1 }], renames: [{ from: "***", to: "other" }] });
  expect(named.withheld).toEqual(expect.arrayContaining(["db.diff.json", "report.html"]));
  const beside = await change("UPDATE b SET body = body || char(33)");
  expect(beside.diff.row_context[0].samples).toEqual([{ unchanged: { name: "***" }, excerpts: {} }]);
  expect(beside.withheld).toEqual(["report.html", "sandbox.db"]);
});

test("a secret that lies across two pages of the database is found", async () => {
  const long = Array.from({ length: 2000 }, (_, index) => index).join("-");
  const run = await server.run(sql("INSERT INTO notes VALUES (3, ?)", "$KEY"), {
    ...sandbox,
    secrets: { KEY: long },
    samples: 0,
  });
  expect([warningCodes(run), artifactNames(run).includes("sandbox.db")]).toEqual([["secret_in_artifacts"], false]);
});

test("a run that keeps its secret to itself loses no artifact", async () => {
  const run = await server.run(`echo 1 > a.txt; ${sql("DELETE FROM notes")}`, { ...sandbox, secrets });
  expect([run.warnings, artifactNames(run).length]).toEqual([[], 8]);
});
