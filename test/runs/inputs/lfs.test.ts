import { afterAll, beforeAll, beforeEach, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CONFINED } from "../../support/confined.ts";
import { cleanEnv, exec, git, tasukuRuntime } from "../../support/programs.ts";
import {
  addLfsFiles,
  addSubmodule,
  commitAll,
  lacksLfs,
  repositoryFolder,
  startLfsHost,
} from "../../support/repository-parts.ts";
import { warningCodes } from "../../support/runs.ts";
import { scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { makeAuthority } from "../../support/tls.ts";

describe.skipIf(lacksLfs)("Git LFS", () => {
  const TOKEN = "the-repository-token";
  const make = repositoryFolder();
  let server;
  let host;
  let app;
  let repository;
  beforeAll(async () => {
    app = addLfsFiles(make("app"), { "a.bin": "first\n", "art/it's b.bin": "second\n", "empty.bin": "" });
    host = startLfsHost(app, { tokens: [TOKEN] });
    repository = { url: host.url, token: TOKEN, lfs: true };
    server = await startServer(CONFINED);
  });
  beforeEach(() => Object.assign(host, { hrefOf: undefined, intercept: undefined }).requests.splice(0));
  afterAll(async () => {
    host[Symbol.dispose]();
    await server.stop();
  });
  const lfsRequests = () => host.requests.splice(0).flatMap(({ path }) => /lfs\/objects\/(\w+)/.exec(path)?.[1] ?? []);

  test("files have their content, are unchanged to git, and are downloaded once", async () => {
    const script = "git status --short; git reset -q --hard; cat a.bin art/*; touch a.bin";
    for (const requests of [3, 1]) {
      const run = await server.run(script, { repository });
      expect(run).toMatchObject({ warnings: [], stdout: { tail: "first\nsecond\n" }, head_commit: run.base_commit });
      expect(lfsRequests()).toHaveLength(requests);
    }
  });

  test("a moved file keeps its pointer, and new content is kept with a warning, over two turns", async () => {
    const first = await server.run("mv a.bin moved.bin; echo edited | tee art/it*", { repository });
    lfsRequests();
    const second = await server.run("cat moved.bin art/*", { from: { run: first.id } });
    expect([second.stdout.tail, lfsRequests()]).toEqual(["first\nedited\n", []]);
    for (const run of [first, second]) {
      expect(run.warnings).toMatchObject([
        { code: "lfs_content_committed", message: expect.stringMatching(/: art\/it's b.bin.$/) },
      ]);
      const patch = String(await server.artifact(run, "files.diff"));
      expect(patch).toContain("similarity index 100%\nrename from a.bin\nrename to moved.bin");
      expect(patch).toContain("+edited");
    }
  });

  test("pointers are warned of, and stay in the result when the run checks their files out itself", async () => {
    const script =
      "set -e; git lfs install --local; echo first | git lfs clean; git lfs checkout a.bin; grep first a.bin";
    const run = await server.run(script, { repository: await server.bundle(app) });
    expect(run).toMatchObject({ exit_code: 0, head_commit: run.base_commit });
    expect(run.warnings).toMatchObject([{ code: "lfs_not_fetched", message: expect.stringContaining("a.bin, art/") }]);
  });

  test("a download elsewhere gets no token, must be allowed, and is checked by name and by content", async () => {
    const { caFile, issue } = makeAuthority();
    const fresh = addLfsFiles(make("fresh"), { "a.bin": "fresh\n" });
    using storage = startLfsHost(fresh, { tls: issue(["localhost"]) });
    using misnamed = startLfsHost(fresh, { tls: issue(["example.com"]) });
    const at = (other, href) => `https://localhost:${new URL(other.url).port}${new URL(href).pathname}`;
    await using allowing = await startServer({ EGRESS_PRIVATE: "127.0.0.1", EXTRA_CA_FILE: caFile });
    const run = (which) =>
      which.run("cat a.bin", { repository: { ...repository, url: host.url.replace(/app$/, "fresh") } });
    const failure = (text) => ({ code: "lfs_unavailable", message: expect.stringContaining(text) });

    host.intercept = ({ url }) => /objects\/\w{64}/.test(url) && Response.redirect(at(storage, url), 302);
    expect((await run(server)).error).toEqual(failure("the address of localhost is not public"));
    host.intercept = ({ url }) => /objects\/\w{64}/.test(url) && new Response("other\n");
    expect((await run(server)).error).toEqual(failure("other content"));
    Object.assign(host, { intercept: undefined, hrefOf: (href) => at(misnamed, href) });
    expect((await run(allowing)).error).toEqual(failure('"a.bin" was not fetched'));
    expect([storage.requests, misnamed.requests]).toEqual([[], []]);

    host.hrefOf = (href) => at(storage, href);
    expect((await run(allowing)).stdout.tail).toBe("fresh\n");
    expect(storage.requests).toMatchObject([{ token: undefined }]);
  });

  test("a stored object is not given to a repository that only has its pointer", async () => {
    await server.run("true", { repository });
    const pointer = `${git(app, "show", "HEAD:a.bin")}\n`;
    const copy = make("copy", { ".gitattributes": "*.bin filter=lfs\n", "a.bin": pointer });
    const run = () => server.run("cat a.bin", { repository: { ...repository, url: host.url.replace(/app$/, "copy") } });
    expect((await run()).error.message).toContain("No such object");
    commitAll(copy, { ".lfsconfig": `[lfs]\r\n\turl = ${host.url}.git/info/lfs\r\n` });
    expect((await run()).stdout.tail).toBe("first\n");
  });

  test("tasuku-runtime run uploads a local repository's submodules and LFS objects, theirs too", async () => {
    const top = addSubmodule(addLfsFiles(make("top"), { "top.bin": "top\n" }), "app", app, "git@example.com:private");
    git(join(top, "app"), "lfs", "install", "--local", "--skip-repo");
    git(join(top, "app"), "lfs", "pull");
    const out = scratch();
    const flags = ["--url", server.url, "--repo", top, "--submodules", "--lfs", "--json", "--out", out];
    const run = async (more, script) => {
      const env = cleanEnv({ TASUKU_RUNTIME_TOKEN: server.token });
      return JSON.parse(
        (await exec([tasukuRuntime, "run", ...flags, ...more, "--", "sh", "-c", script], { env })).stdout,
      );
    };
    const first = await run([], "cat top.bin app/a.bin; touch app/a.bin; echo new > app/new.txt");
    expect([first.stdout.tail, warningCodes(first)]).toEqual(["top\nfirst\n", ["submodule_work"]]);
    expect(readFileSync(join(out, "submodules.diff"), "utf8").match(/^diff .*/gm)).toEqual([
      "diff --git a/app/new.txt b/app/new.txt",
    ]);
    expect((await run(["--from", out], "cat app/new.txt app/a.bin")).stdout.tail).toBe("new\nfirst\n");
  });
});
