import { Database } from "bun:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git, makeRepository } from "../../support/programs.ts";
import { artifactNames, makeNotesDatabase, printed, sandboxFolders, sql, warningCodes } from "../../support/runs.ts";
import { isLinux, lacks, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
let origin;
let repository;
let blob;
beforeAll(async () => {
  server = await startServer({ MAX_FILE_BYTES: "1MiB", MAX_OUTPUTS_FILES: 3 });
  const lines = Array.from({ length: 20 }, (_, index) => `line ${index}\n`).join("");
  origin = makeRepository({
    "a.txt": "1\n",
    "gone.txt": "x\n",
    "old name.txt": lines,
    "dir/in.txt": "in\n",
    ".gitignore": "*.log\n",
  });
  repository = await server.bundle(origin);
  blob = await server.upload(makeNotesDatabase());
});
afterAll(() => server.stop());

async function saved(run, name) {
  const path = join(scratch(), name);
  writeFileSync(path, await server.artifact(run, name));
  return path;
}

/** Brings the run home both ways, checks that they agree, and returns the clone. */
async function appliedBothWays(run) {
  const clone = join(scratch(), "clone");
  git(origin, "clone", "--quiet", origin, clone);
  git(clone, "apply", "--index", "--whitespace=nowarn", await saved(run, "files.diff"));
  git(clone, "fetch", "--quiet", await saved(run, "changes.bundle"));
  expect(git(clone, "rev-parse", "FETCH_HEAD")).toBe(run.head_commit);
  expect(git(clone, "merge-base", "HEAD", "FETCH_HEAD")).toBe(run.base_commit);
  expect(git(clone, "write-tree")).toBe(git(clone, "rev-parse", "FETCH_HEAD^{tree}"));
  return clone;
}

const filesOf = async (run) => (await server.client.diff(run.id)).files.map(({ status, path }) => `${status} ${path}`);

describe("files", () => {
  test("committed and loose work is all there, live and then frozen", async () => {
    const started = await server.start(
      `echo 2 >> a.txt; git commit -qam first; rm gone.txt; mv 'old name.txt' 'né w.txt'; head -c 100 /dev/urandom | cat /dev/null - > new.bin
       printf '\\0' >> new.bin; ln -s /etc/passwd link; chmod +x dir/in.txt; echo x > skipped.log; echo y > forced.log; git add -f forced.log
       echo ready; sleep 600`,
      { repository },
    );
    await printed(server, started, "ready");
    const live = await server.client.diff(started.id);
    expect(live).toMatchObject({ state: "running", live: true });
    expect(live.files).toEqual([
      { path: "a.txt", status: "modified", additions: 1, deletions: 0 },
      { path: "dir/in.txt", status: "modified", additions: 0, deletions: 0 },
      { path: "forced.log", status: "added", additions: 1, deletions: 0 },
      { path: "gone.txt", status: "deleted", additions: 0, deletions: 1 },
      { path: "link", status: "added", additions: 1, deletions: 0 },
      { path: "new.bin", status: "added", additions: 0, deletions: 0, binary: true },
      { path: "né w.txt", status: "renamed", additions: 0, deletions: 0, old_path: "old name.txt" },
    ]);
    const run = await server.client.cancelRun(started.id);
    expect(await server.client.diff(run.id)).toEqual({ ...live, state: "cancelled", live: false });
    expect(git(await appliedBothWays(run), "log", "--format=%s", "HEAD..FETCH_HEAD")).toBe(
      `Work of sandbox ${run.id}\nfirst`,
    );
    for (const { name, bytes, sha256 } of run.artifacts) {
      const content = await server.artifact(run, name);
      expect([content.length, Bun.SHA256.hash(content, "hex")]).toEqual([bytes, sha256]);
    }
    expect(JSON.parse(await server.artifact(run, "summary.json"))).toEqual(run.summary);
  });

  test("a run that changes nothing has empty diffs, and no bundle or database", async () => {
    const run = await server.run(sql("UPDATE notes SET body = body"), { repository, database: { blob } });
    expect(artifactNames(run)).toEqual([
      "db.diff.json",
      "files.diff",
      "metadata.json",
      "report.html",
      "schema.diff",
      "summary.json",
    ]);
    expect(run).toMatchObject({ state: "completed", head_commit: run.base_commit, warnings: [] });
    expect(JSON.parse(await server.artifact(run, "db.diff.json"))).toEqual({
      version: 1,
      tables: [],
      renames: [],
      losses: [],
    });
  });

  test("without a repository the folder is empty, and what is put there is the diff", async () => {
    const run = await server.run("ls -A; echo hi > new.txt");
    expect(run).toMatchObject({ base_commit: null, stdout: { bytes: 0 }, warnings: [] });
    const clone = join(scratch(), "clone");
    git("/", "clone", "--quiet", await saved(run, "changes.bundle"), clone);
    expect(readFileSync(join(clone, "new.txt"), "utf8")).toBe("hi\n");
  });

  test.each([
    ["rewrites the base commit", "echo 2 > a.txt; git commit -qa --amend -m other", ["modified a.txt"], []],
    ["deletes its .git", "rm -rf .git; echo 2 > a.txt", ["modified a.txt"], ["commits_unreadable"]],
    [
      "breaks its git configuration",
      "echo '[' > .git/config; echo 2 > a.txt",
      ["modified a.txt"],
      ["commits_unreadable"],
    ],
    [
      "hides an edit from its own git",
      "git update-index --assume-unchanged a.txt; echo 2 > a.txt",
      ["modified a.txt"],
      [],
    ],
    [
      "stops tracking a file",
      "git rm -q --cached a.txt; echo a.txt >> .gitignore",
      ["modified .gitignore", "deleted a.txt"],
      [],
    ],
    [
      "makes a repository inside",
      "git init -q sub; echo 1 > sub/kept.txt; echo 2 > sub/x.log; echo '*.log' > sub/.gitignore",
      ["added sub/.gitignore", "added sub/kept.txt"],
      [],
    ],
    [
      "swaps a file and a folder",
      "rm -r a.txt dir; mkdir a.txt; echo n > a.txt/n; ln -s /etc dir",
      ["deleted a.txt", "added a.txt/n", "added dir", "deleted dir/in.txt"],
      [],
    ],
    ["puts a FIFO in a file's place", "rm a.txt; mkfifo a.txt", ["deleted a.txt"], ["special_file"]],
    [
      "leaves what it can't read",
      "mkdir shut; echo 1 > shut/f; chmod 0 shut/f shut; chmod 500 .",
      ["added shut/f"],
      [],
    ],
    [
      "leaves a file over the limit",
      "head -c 2000000 /dev/zero > big; echo 2 > a.txt",
      ["modified a.txt"],
      ["file_too_large"],
    ],
  ])("a run that %s keeps its work", async (_, script, files, warnings) => {
    const run = await server.run(script, { repository });
    expect([run.state, await filesOf(run), warningCodes(run)]).toEqual(["completed", files, warnings]);
    await appliedBothWays(run);
    expect(sandboxFolders(server)).toEqual([]);
  });

  test.skipIf(lacks(isLinux, "Linux"))("a file name may hold any byte", async () => {
    const run = await server.run(
      `echo 1 > "$(printf 'bad\\377name')"; echo 2 > "$(printf 'two\\nlines')"; echo 3 > ':(glob)*'`,
      { repository },
    );
    expect(await filesOf(run)).toEqual(["added :(glob)*", "added bad\uFFFDname", "added two\nlines"]);
    await appliedBothWays(run);
  });
});

describe("the database", () => {
  const edit = sql(
    "PRAGMA journal_mode = WAL; UPDATE notes SET body = 'uno' WHERE id = 1; CREATE INDEX by_body ON notes (body)",
  );

  test("its changes are in the diff and in sandbox.db, and the next run starts from the baseline", async () => {
    const run = await server.run(edit, { database: { blob } });
    const { schema, tables } = await server.client.diff(run.id);
    expect(schema).toEqual([
      {
        type: "index",
        name: "by_body",
        change: "created",
        before: null,
        after: "CREATE INDEX by_body ON notes (body)",
      },
    ]);
    const samples = [{ op: "update", key: { id: 1 }, before: { body: "one" }, after: { body: "uno" } }];
    expect(tables).toEqual([
      { name: "notes", rows_before: 2, rows_after: 2, inserted: 0, updated: 1, deleted: 0, samples },
    ]);
    expect(String(await server.artifact(run, "schema.diff"))).toContain("\n+CREATE INDEX by_body");
    using kept = new Database(await saved(run, "sandbox.db"));
    expect(kept.query("SELECT body FROM notes ORDER BY id").values()).toEqual([["uno"], ["two"]]);
    expect(JSON.parse(await server.artifact(run, "metadata.json"))).toMatchObject({
      state: "completed",
      baseline_sha256: blob,
    });

    const again = await server.run(edit, { database: { blob }, samples: 0 });
    expect((await server.client.diff(again.id)).tables).toEqual([{ ...tables[0], samples: [] }]);
  });

  test.each([
    [{}, '[ "$DATABASE_URL" = "$SANDBOX_DB_PATH" ]'],
    [{ env: "DB", format: "file-url" }, '[ "$DB" = "file:$SANDBOX_DB_PATH" ]'],
    [{ format: "directory" }, '[ "$DATABASE_URL" = "$(dirname "$SANDBOX_DB_PATH")" ]'],
  ])("%j sets the variable, over the request's own", async (more, script) => {
    expect(
      (await server.run(script, { database: { blob, ...more }, env: { DATABASE_URL: "/the/real.db" } })).exit_code,
    ).toBe(0);
  });

  test("one inside the repository shows as rows, and never as a changed file", async () => {
    const tracked = await server.bundle(makeRepository({ "data/dev.db": readFileSync(makeNotesDatabase()) }));
    const script = `[ data/dev.db -ef "$DATABASE_URL" ] && ${edit} && git add -A && git commit -qm all`;
    const run = await server.run(script, { repository: tracked, database: { path: "./data/dev.db" } });
    expect(run).toMatchObject({ state: "completed", summary: { files: { changed: 0 }, rows: { updated: 1 } } });
    expect(artifactNames(run)).toContain("sandbox.db");
  });

  test.each([
    ["deleted", 'rm "$DATABASE_URL"', "database_missing", false],
    ["replaced by a link", 'ln -sf /etc/passwd "$DATABASE_URL"', "database_not_a_file", false],
    ["given a FIFO for a WAL", 'mkfifo "$DATABASE_URL-wal"', "database_not_a_file", false],
    ["overwritten", 'yes | head -c 9000 > "$DATABASE_URL"', "not_a_database", true],
  ])("one that was %s is a warning, and the files are kept", async (_, script, code, isKept) => {
    const run = await server.run(`${script}; echo 2 > a.txt`, { repository, database: { blob } });
    expect([run.state, warningCodes(run), await filesOf(run)]).toEqual(["completed", [code], ["modified a.txt"]]);
    expect(artifactNames(run).includes("sandbox.db")).toBe(isKept);
  });

  test("/healthz answers while a database is being compared", async () => {
    const rows =
      "WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 500000) INSERT INTO notes SELECT i, i FROM n";
    const database = { blob: await server.upload(makeNotesDatabase(undefined, rows)) };
    const run = await server.start(`${sql("UPDATE notes SET body = body || 'x'")}; echo ready; sleep 600`, {
      database,
    });
    await printed(server, run, "ready");
    let diff;
    let answers = 0;
    const comparing = server.client.diff(run.id).then((value) => (diff = value));
    for (; !diff; answers++) await server.client.health();
    // On the event loop, the comparison would let through only the request that got in ahead of it.
    expect(answers).toBeGreaterThan(10);
    expect((await comparing).tables[0].updated).toBe(500_000);
    await server.client.deleteRun(run.id);
  });
});

describe("outputs", () => {
  const kept = (run) => artifactNames(run).filter((name) => name.startsWith("outputs/"));

  test("matching files are kept, ignored or not, under names that need escaping", async () => {
    const script = "mkdir -p out/deep; echo 1 > 'out/deep/a b#%é?.png'; echo 2 > run.log; echo 3 > out/other.txt";
    const run = await server.run(script, { repository, outputs: ["out/**/*.png", "./*.log", "*.pdf"] });
    expect([kept(run), warningCodes(run)]).toEqual([
      ["outputs/out/deep/a b#%é?.png", "outputs/run.log"],
      ["output_not_found"],
    ]);
    expect(String(await server.artifact(run, kept(run)[0]))).toBe("1\n");
  });

  test("links and FIFOs are not followed, and the limit is named", async () => {
    const script = "ln -s /etc/passwd a.out; mkfifo b.out; ln -s /etc linked; touch c.out d.out e.out f.out";
    const run = await server.run(script, { outputs: ["*.out", "linked/passwd"] });
    expect(kept(run)).toEqual(["outputs/c.out", "outputs/d.out", "outputs/e.out"]);
    expect(warningCodes(run)).toEqual([
      "output_not_a_file",
      "output_not_a_file",
      "output_too_large",
      "output_not_a_file",
    ]);
  });
});
