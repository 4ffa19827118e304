import { afterAll, beforeAll, expect, test } from "bun:test";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { decodeRunRequest } from "../../../runtime/protocol/request-rules.ts";
import { cleanEnv, exec, git, makeRepository, tasukuRuntime } from "../../support/programs.ts";
import { scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
let blob;
beforeAll(async () => {
  server = await startServer();
  blob = await server.upload(join(writeFiles(scratch(), { file: "echo placed\n" }), "file"));
});
afterAll(() => server.stop());

test("placed files are there for setup, and in no diff or commit, whatever the run does to them", async () => {
  const repository = await server.bundle(makeRepository({ "config.json": "tracked\n" }));
  const files = [
    { path: "config.json", blob },
    { path: "./in [x]/ü *.sh", blob, executable: true },
  ];
  const script = `cat config.json; echo edit | tee -a config.json in*/* >/dev/null; touch work
    git add --all; git commit -qm Work; git show --format= --name-only`;
  const run = await server.run(script, { repository, files, setup: [["sh", "-c", "./in*/*.sh"]] });
  expect(run).toMatchObject({ warnings: [], stdout: { tail: "placed\necho placed\nwork\n" } });
  expect((await server.client.diff(run.id)).files).toMatchObject([{ path: "work" }]);
  expect(await server.run("cat a", { files: [{ path: "a", blob }] })).toMatchObject({
    stdout: { tail: "echo placed\n" },
    summary: { files: { changed: 0 } },
  });
});

test("a file placed in a later turn leaves an earlier turn's work at its path in the result", async () => {
  const first = await server.run("echo work | tee README.md new", {
    repository: await server.bundle(makeRepository()),
  });
  const files = ["README.md", "new"].map((path) => ({ path, blob }));
  const second = await server.run("git stash -q; cat new", { from: { run: first.id }, files });
  expect(second).toMatchObject({ stdout: { tail: "echo placed\n" }, head_commit: first.head_commit });
});

test("a file replaces a link, and is never written through one", async () => {
  const [origin, outside] = [makeRepository({ "folder/a": "" }), scratch()];
  symlinkSync(outside, join(origin, "link"));
  symlinkSync(join(outside, "target"), join(origin, "file-link"));
  git(origin, "add", "--all");
  git(origin, "commit", "--message=Links");
  const repository = await server.bundle(origin);
  const place = (path) => server.run("true", { repository, files: [{ path, blob }] });
  expect((await place("file-link")).state).toBe("completed");
  for (const path of ["link/x", "folder", "folder/a/x"]) expect((await place(path)).error.code).toBe("file_not_placed");
  expect(readdirSync(outside)).toEqual([]);
  await expect(server.start("true", { files: [{ path: "a", blob: "0".repeat(64) }] })).rejects.toMatchObject({
    code: "unknown_blob",
    errors: [{ path: "/files/0/blob" }],
  });
});

test("a request's files, cache and checks are refused by field", () => {
  const files = (...paths) => ({ files: paths.map((path) => ({ path, blob })) });
  const cache = (more) => ({ setup: [["true"]], cache: { scope: "s", key_files: [], paths: ["a"], ...more } });
  const check = { name: "a", command: ["true"] };
  for (const [fields, path] of [
    ...["../a", "/a", ".git/config", ".", "a/"].map((each) => [files(each), "/files/0/path"]),
    [files("a", "./A/b"), "/files/1/path"],
    [{ ...files("a.db"), repository: { bundle: blob }, database: { path: "a.db" } }, "/files/0/path"],
    ...["..", "./", "~", "~/../a", "*/node_modules"].map((each) => [cache({ paths: [each] }), "/cache/paths/0"]),
    [cache({ paths: ["a/b", "a"] }), "/cache/paths/1"],
    [cache({ key_files: ["../a"] }), "/cache/key_files/0"],
    [cache({ steps: [1] }), "/cache/steps/0"],
    [{ ...cache(), setup: [] }, "/cache"],
    [{ checks: [check, check] }, "/checks/1/name"],
    [{ checks: [{ name: "a", command: [""] }] }, "/checks/0/command/0"],
  ]) {
    let errors;
    try {
      decodeRunRequest({ command: ["true"], ...fields });
    } catch (error) {
      errors = error.errors;
    }
    expect({ fields, errors }).toMatchObject({ errors: [{ path }] });
  }
});

test("tasuku-runtime run sends files, a cache and checks, and exits 1 if a check fails", async () => {
  const cwd = writeFiles(scratch(), { "task.md": "the task\n", lock: "1" });
  const flags = `--file task.md --file in/lock=lock --cache-scope cli --cache-key in/lock --cache-path deps`.split(" ");
  const run = (check) =>
    exec([tasukuRuntime, "run", ...flags, "--setup", "mkdir deps", "--check", check, "--", "cat", "task.md"], {
      cwd,
      env: cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token, TASUKU_RUNTIME_URL: server.url }),
    });
  expect(await run("deps=test -d deps")).toMatchObject({ code: 0, stdout: "the task\n" });
  const failed = await run("test=echo 2 tests failed; exit 7");
  expect(failed.code).toBe(1);
  expect(failed.stderr).toContain("Check test failed, with exit status 7.\n2 tests failed\n");
  expect(failed.stderr).toContain("Cache: hit.");
  expect(await run("npm test -- --bail=1")).toMatchObject({ code: 2, stderr: expect.stringContaining("NAME=COMMAND") });
});
