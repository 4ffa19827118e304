import { afterAll, beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { basicCredential } from "../../../runtime/git/mirror.ts";
import { startGitHost } from "../../support/git-host.ts";
import { git, makeRepository } from "../../support/programs.ts";
import { filesHolding, printed } from "../../support/runs.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

function commit(repository, text) {
  writeFileSync(join(repository, "a.txt"), text);
  git(repository, "commit", "--quiet", "--all", "--message", text);
  return git(repository, "rev-parse", "HEAD");
}

test("a URL is mirrored once, and after that only what is new is fetched", async () => {
  const origin = makeRepository({ "a.txt": "1", "large.bin": randomBytes(500_000) }, { branch: "trunk" });
  using host = startGitHost(origin);
  const transferred = () => host.requests.splice(0).reduce((sum, { bytes }) => sum + bytes, 0);
  const read = () => server.run("cat a.txt; git branch --show-current", { repository: { url: host.url } });
  const firstThree = await Promise.all([read(), read(), read()]);
  expect(firstThree.map((run) => run.stdout.tail)).toEqual(["1trunk\n", "1trunk\n", "1trunk\n"]);
  expect(transferred()).toBeWithin(500_000, 600_000);
  const head = commit(origin, "2");
  expect(await read()).toMatchObject({ base_commit: head, head_commit: head, stdout: { tail: "2trunk\n" } });
  expect(transferred()).toBeLessThan(10_000);
});

test("a ref is a branch, a tag, a commit or a full ref, by URL and by bundle", async () => {
  const origin = makeRepository({ "a.txt": "start" });
  const tagged = commit(origin, "tagged");
  git(origin, "tag", "--annotate", "--message=v1", "v1");
  git(origin, "switch", "--quiet", "--create", "feature/x");
  const feature = commit(origin, "feature");
  git(origin, "switch", "--quiet", "--detach", "main");
  const pull = commit(origin, "pull");
  git(origin, "update-ref", "refs/pull/7/head", pull);
  git(origin, "switch", "--quiet", "main");
  using host = startGitHost(origin);

  for (const source of [{ url: host.url }, await server.bundle(origin)]) {
    for (const [ref, expected] of [
      [pull, pull],
      ["feature/x", feature],
      ["v1", tagged],
      [tagged.slice(0, 10), tagged],
      ["refs/pull/7/head", pull],
    ]) {
      expect(await server.run("true", { repository: { ...source, ref } })).toMatchObject({
        error: null,
        base_commit: expected,
      });
    }
    const repository = { ...source, ref: "refs/pull/7/head", extra_refs: ["main", "feature/x"] };
    const run = await server.run(
      "git rev-parse origin/main origin/feature/x; git describe origin/main; git status --short",
      { repository },
    );
    expect(run.stdout.tail).toBe(`${tagged}\n${feature}\nv1\n`);
  }
  git(origin, "branch", "--quiet", "-D", "feature/x");
  expect((await server.run("true", { repository: { url: host.url, ref: "feature/x" } })).error.code).toBe(
    "ref_not_found",
  );
});

test("every run fetches with its own token, which is never in the sandbox, on disk or in an error", async () => {
  const [token, wrong] = ["good-token-123456", "wrong-token-654321"];
  using host = startGitHost(makeRepository(), { tokens: [token] });
  const run = await server.run("env; git config --list; git remote -v; git push 2>&1", {
    repository: { url: host.url, token },
  });
  expect(run.stdout.tail).toContain("No configured push destination");

  for (const attempt of [{ token: wrong }, {}]) {
    const refused = await server.run("true", { repository: { url: host.url, ref: run.base_commit, ...attempt } });
    expect(refused.error.code).toBe("repository_unreachable");
  }
  for (const secret of [token, wrong, basicCredential(token)]) {
    expect(await filesHolding(server.workspace, secret)).toEqual([]);
    expect(server.log()).not.toContain(secret);
  }
});

test("a token does not follow a redirect", async () => {
  using elsewhere = startGitHost(makeRepository());
  using redirector = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request) => Response.redirect(elsewhere.url + request.url.split("/moved")[1]),
  });
  const url = `${redirector.url.origin}/moved`;
  expect((await server.run("true", { repository: { url, token: "a-token-123456" } })).error.code).toBe(
    "repository_unreachable",
  );
  expect(elsewhere.requests).toEqual([]);
  expect((await server.run("true", { repository: { url } })).state).toBe("completed");
});

test("the timeout and a cancel also end a fetch that hangs, and the run waiting behind it", async () => {
  const held = [];
  using silent = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: { open: (socket) => void held.push(socket), data() {} },
  });
  const repository = { url: `http://127.0.0.1:${silent.port}/a.git` };
  const before = readdirSync(join(server.workspace, "mirrors"));
  const first = await server.start("true", { repository });
  await eventually(() => held.length > 0);
  expect(await server.client.diff(first.id)).toMatchObject({ state: "preparing", live: true, files: [] });
  expect((await server.run("true", { repository, timeout_seconds: 0.3 })).state).toBe("timed_out");
  expect(await server.client.cancelRun(first.id)).toMatchObject({ state: "cancelled", artifacts: [] });
  expect(readdirSync(join(server.workspace, "mirrors"))).toEqual(before);
});

test("what one run does to its git is never seen by another, and its hooks and filters never run for the server", async () => {
  const repository = await server.bundle(makeRepository({ "a.txt": "1" }));
  const marker = join(scratch(), "ran");
  const vandal = await server.start(
    `echo 2 > a.txt; git commit -qam mine; git branch planted; git tag planted-tag; git gc -q --prune=now; git rev-parse HEAD
     mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ${marker}\\n' > .git/evil; chmod +x .git/evil
     for hook in pre-commit post-commit post-index-change reference-transaction; do cp .git/evil .git/hooks/$hook; done
     git config core.fsmonitor "$PWD/.git/evil"; git config filter.evil.clean "$PWD/.git/evil"; git config uploadpack.packObjectsHook "$PWD/.git/evil"
     echo '* filter=evil' > .gitattributes; echo ready; sleep 600`,
    { repository },
  );
  const [planted] = (await printed(server, vandal, "ready")).split("\n");
  const other = await server.run(
    `git for-each-ref --format='%(refname)'; ls .git/hooks; git cat-file -t ${planted}; git fsck`,
    { repository },
  );
  expect(other).toMatchObject({ exit_code: 0, stdout: { tail: "refs/heads/main\nrefs/remotes/origin/main\n" } });
  expect((await server.client.diff(vandal.id)).files).toHaveLength(2);
  expect((await server.client.cancelRun(vandal.id)).summary.files.changed).toBe(2);
  expect(await Bun.file(marker).exists()).toBe(false);
});
