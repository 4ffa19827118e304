import { afterAll, beforeAll, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CONFINED } from "../../support/confined.ts";
import { startGitHost } from "../../support/git-host.ts";
import { git } from "../../support/programs.ts";
import { addSubmodule, commitAll, repositoryFolder } from "../../support/repository-parts.ts";
import { artifactNames, filesHolding, warningCodes } from "../../support/runs.ts";
import { scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

const TOKEN = "the-repository-token";
const make = repositoryFolder();
let server;
let host;
let app;
let lib;
let repository;
beforeAll(async () => {
  lib = make("lib", { "l.txt": "old\n", "gone.txt": "gone\n" });
  git(lib, "tag", "v1");
  addSubmodule(commitAll(lib, { "l.txt": "lib\n" }), "inner", make("inner", { "i.txt": "inner\n" }), "../inner");
  app = addSubmodule(make("app"), "vendor/my lib", lib, "git@127.0.0.1:lib");
  host = startGitHost(app, { tokens: [TOKEN] });
  repository = { url: host.url, token: TOKEN, submodules: true };
  server = await startServer(CONFINED);
});
afterAll(async () => {
  host[Symbol.dispose]();
  await server.stop();
});

const inLib = (script) => `set -e; cd vendor/my*; ${script}`;

test("submodules and theirs are fetched with the token, and look to git as its own checkouts do", async () => {
  const script = `git status --short; git submodule --quiet update --init --recursive
    git submodule status --recursive | cut -c1; ${inLib("cat l.txt inner/i.txt")}`;
  const run = await server.run(script, { repository });
  expect(run).toMatchObject({ warnings: [], stdout: { tail: " \n \nlib\ninner\n" }, head_commit: run.base_commit });
  expect(artifactNames(run)).not.toContain("submodules.diff");
  expect(await filesHolding(server.workspace, TOKEN)).toEqual([]);
});

test("another host gets no token, and is refused at a private address, also behind a redirect", async () => {
  using other = startGitHost(lib);
  const moved = (request) => {
    const { pathname, search } = new URL(request.url);
    return (
      pathname.startsWith("/moved") && Response.redirect(other.url + pathname.slice("/moved".length) + search, 301)
    );
  };
  const parent = addSubmodule(make("parent"), "lib", lib, other.url);
  git(parent, "switch", "--quiet", "--create", "renamed");
  git(parent, "config", "--file", ".gitmodules", "submodule.lib.url", "../moved");
  commitAll(parent);
  using own = startGitHost(parent, { answer: moved });
  await using allowing = await startServer({ EGRESS_PRIVATE: "127.0.0.1" });
  const fetchOn = (which, ref) => which.run("cat lib/l.txt", { repository: { ...repository, url: own.url, ref } });

  for (const ref of ["main", "renamed"]) {
    expect((await fetchOn(server, ref)).error).toEqual({
      code: "submodule_unavailable",
      message: expect.stringContaining('"lib" was not fetched: the address of 127.0.0.1 is not public'),
    });
  }
  expect(other.requests).toEqual([]);
  for (const ref of ["main", "renamed"]) expect((await fetchOn(allowing, ref)).stdout.tail).toBe("lib\n");
  expect(new Set(other.requests.map(({ token }) => token))).toEqual(new Set([undefined]));
});

test("a local address is not fetched, and a stored submodule is not given to a run without access", async () => {
  await server.run("true", { repository });
  for (const [name, url] of [
    ["local", lib],
    ["locked", host.url.replace(/app$/, "lib")],
  ]) {
    const { bundle } = await server.bundle(addSubmodule(make(name), "lib", lib, url));
    expect((await server.run("true", { repository: { bundle, submodules: true } })).error.code).toBe(
      "submodule_unavailable",
    );
  }
});

test("work inside submodules is a patch that applies, and that a next turn starts with", async () => {
  const work = `echo committed >> l.txt; git mv gone.txt moved.txt; git commit -qam Work
    printf '\\0new' > new.dat; echo loose >> inner/i.txt; cd ../..; touch top; git add --all; git commit -qm Top`;
  const first = await server.run(inLib(work), { repository });
  expect(first).toMatchObject({ exit_code: 0, warnings: [{ code: "submodule_work" }] });
  // The submodule's own commit exists nowhere now, so the result must not name it.
  expect((await server.client.diff(first.id)).files).toMatchObject([{ path: "top" }]);

  host.requests.length = 0;
  const second = await server.run(inLib("echo again >> l.txt"), { from: { run: first.id } });
  expect([second.exit_code, host.requests]).toEqual([0, []]);
  const clone = scratch();
  git(clone, "clone", "--quiet", app, ".");
  git(clone, "clone", "--quiet", lib, "vendor/my lib");
  git(clone, "clone", "--quiet", join(lib, "../inner"), "vendor/my lib/inner");
  writeFileSync(join(clone, "patch"), await server.artifact(second, "submodules.diff"));
  git(clone, "apply", "patch");
  const read = (path) => readFileSync(join(clone, "vendor/my lib", path), "utf8");
  expect(["l.txt", "moved.txt", "new.dat", "inner/i.txt"].map(read)).toEqual([
    "lib\ncommitted\nagain\n",
    "gone\n",
    "\0new",
    "inner\nloose\n",
  ]);
});

test("moving a submodule to a commit that its host has is an ordinary change", async () => {
  const run = await server.run(inLib("rm -rf inner; git checkout -q v1"), { repository });
  expect(run.warnings).toEqual([]);
  expect(String(await server.artifact(run, "files.diff"))).toContain(
    `+Subproject commit ${git(lib, "rev-parse", "v1")}`,
  );
  expect((await server.run(inLib("cat l.txt"), { from: { run: run.id } })).stdout.tail).toBe("old\n");
});

test("a secret inside a submodule withholds its patch, and no turn can follow", async () => {
  const run = await server.run(inLib(`printf '\\0%s' "$KEY" > binary`), { repository, secrets: { KEY: "a-secret" } });
  expect(run.withheld_artifacts).toEqual(["submodules.diff"]);
  await expect(server.start("true", { from: { run: run.id } })).rejects.toMatchObject({ code: "run_not_continuable" });
});

test("unfetched submodules are warned of, and so is whatever a run puts there", async () => {
  const bundled = { repository: await server.bundle(app) };
  expect((await server.run("true", bundled)).warnings).toMatchObject([
    { code: "submodules_not_fetched", message: expect.stringContaining("vendor/my lib") },
  ]);
  expect(warningCodes(await server.run(inLib("touch stray"), bundled))).toContain("submodule_work_lost");
  const files = [{ path: "lib.bundle", blob: (await server.bundle(lib)).bundle }];
  const filled = await server.run(inLib("git clone -q ../../lib.bundle .; echo fix >> l.txt"), { ...bundled, files });
  expect(String(await server.artifact(filled, "submodules.diff"))).toContain("+fix");
});

const patchedPaths = async (run) =>
  [...String(await server.artifact(run, "submodules.diff")).matchAll(/^diff --git a\/(.*) b\//gm)].map(
    ([, path]) => path,
  );

test("a commit that the run tagged, and an ignored file in it, last through later turns", async () => {
  const work = "echo built > .gitignore; echo a > built; git add -f .; git commit -qm Release; git tag v2";
  const first = await server.run(inLib(work), { repository });
  expect(first).toMatchObject({ warnings: [{ code: "submodule_work" }], head_commit: first.base_commit });
  const second = await server.run("true", { from: { run: first.id } });
  expect(await patchedPaths(second)).toEqual(["vendor/my lib/.gitignore", "vendor/my lib/built"]);

  const files = [{ path: "vendor/my lib/built", blob: await server.upload(import.meta.path) }];
  expect((await server.run("true", { from: { run: second.id }, files })).error.code).toBe("file_not_placed");
});

test("a submodule that the run moves or adds stays one, at a commit that its host has", async () => {
  const script = `set -e; git mv vendor/my* moved; echo more >> moved/l.txt; git -C moved commit -qam More
    git -C moved/inner branch main; git rm -q vendor/copy/i.txt; git clone -q -b main moved/inner vendor/copy
    git submodule -q add ../inner vendor/copy; git init -q own; touch own/file; git -C own add .
    git -C own -c user.name=a -c user.email=a@example.com commit -qm Own; git submodule -q add ../own own`;
  git(app, "switch", "--quiet", "--create", "vendored");
  commitAll(app, { "vendor/copy/i.txt": "copied\n" });
  git(app, "switch", "--quiet", "main");
  const first = await server.run(script, { repository: { ...repository, ref: "vendored" } });
  expect(first).toMatchObject({ exit_code: 0, warnings: [{ code: "submodule_work" }] });
  expect(await patchedPaths(first)).toEqual(["moved/l.txt"]);
  const look = "git ls-files --stage moved vendor own | cut -c1-47; cat moved/l.txt vendor/copy/i.txt";
  const empty = "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
  const [moved, added] = [lib, join(lib, "../inner")].map((folder) => `160000 ${git(folder, "rev-parse", "HEAD")}`);
  const second = await server.run(look, { from: { run: first.id } });
  expect(second.stdout.tail).toBe(`${moved}\n${empty}\n${added}\nlib\nmore\ninner\n`);
});

test("a submodule's git passes over placed files and cached paths", async () => {
  const blob = await server.upload(import.meta.path);
  const run = await server.run(
    inLib("touch work; git add --all; git commit -qm Work; git show --name-only --format="),
    {
      repository,
      files: ["l.txt", "task"].map((name) => ({ path: `vendor/my lib/${name}`, blob })),
      setup: [["sh", "-c", inLib("touch installed")]],
      cache: { scope: "lib", key_files: [], paths: ["vendor/my lib/installed"] },
    },
  );
  expect([run.stdout.tail, await patchedPaths(run)]).toEqual(["work\n", ["vendor/my lib/work"]]);
});
