import { afterAll, beforeAll, expect, test } from "bun:test";
import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CONFINED } from "../../support/confined.ts";
import { git, makeRepository } from "../../support/programs.ts";
import { filesHolding, printed, warningCodes } from "../../support/runs.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";

let server;
let repository;
beforeAll(async () => {
  server = await startServer(CONFINED);
  repository = await server.bundle(makeRepository({ "lock.json": "1", "a/lock.json": "1", "vendor/kept": "1" }));
});
afterAll(() => server.stop());

const sh = (script) => ["sh", "-ec", script];
const INSTALL = "echo installing; mkdir -p deps; echo one > deps/lib";
const stored = ({ workspace }) => readdirSync(join(workspace, "setup-caches"));

/** A request in a scope of its own. */
function cached(setup = INSTALL, cache = {}) {
  const defaults = { scope: crypto.randomUUID(), key_files: ["**/lock.json"], paths: ["deps"] };
  return { repository, setup: [sh(setup)], cache: { ...defaults, ...cache } };
}

test("a hit has what setup left, as it left it, and nothing that any command did", async () => {
  const setup = `${INSTALL}; mkdir deps/empty ~/tools; ln -s lib deps/link; touch -t 200102030405 deps/lib
    printf '#!/bin/sh\necho tool' > ~/tools/t; chmod 555 ~/tools/t ~/tools; printf x > "$(printf 'deps/\\303\\251 b')"`;
  const request = cached(setup, { paths: ["./deps/", "~/tools", "never-made"] });
  const script = `cat deps/link; ~/tools/t; ls deps; date -r deps/lib +%Y; git status --short
    echo changed >> deps/lib; touch deps/added`;
  const shown = "one\ntool\nempty\nlib\nlink\né b\n2001\n";
  const miss = await server.run(script, request);
  expect(miss).toMatchObject({ cache: "miss", warnings: [], stdout: { tail: `installing\n${shown}` } });
  for (let turn = 0; turn < 2; turn++) {
    expect(await server.run(script, request)).toMatchObject({
      state: "completed",
      cache: "hit",
      warnings: [],
      stdout: { tail: shown },
      summary: { files: { changed: 0 } },
    });
  }
});

test("another scope, setup, key file or tracked file in its paths is a miss, and other changes are not", async () => {
  const request = cached(INSTALL, { paths: ["deps", "vendor"] });
  const outcome = async (more) => (await server.run("true", { ...request, ...more })).cache;
  const withFiles = async (files) => ({
    repository: await server.bundle(
      makeRepository({ "lock.json": "1", "a/lock.json": "1", "vendor/kept": "1", ...files }),
    ),
  });
  expect(await outcome({})).toBe("miss");
  expect(await outcome({ ...(await withFiles({ other: "" })), env: { A: "b" } })).toBe("hit");
  expect(await outcome({ cache: { ...request.cache, scope: "another" } })).toBe("miss");
  expect(await outcome({ setup: [sh(`${INSTALL}; true`)] })).toBe("miss");
  expect(await outcome(await withFiles({ "a/lock.json": "2" }))).toBe("miss");
  expect(await outcome(await withFiles({ "vendor/kept": "2" }))).toBe("miss");
  const edit = await server.run("echo 2 > vendor/kept", request);
  expect(edit).toMatchObject({ cache: "hit", summary: { files: { changed: 1 } } });
});

test("paths of the saving run in scripts, links and large files lead to the run that restores them", async () => {
  const setup = `python3 -m venv --without-pip deps; printf '#!%s/deps/bin/python\nprint("ran")' "$PWD" > deps/script
    chmod 555 deps/script; ln -s "$PWD/lock.json" deps/link
    (head -c $((1048576 + 20 - \${#PWD})) /dev/zero; printf %s "$PWD") > deps/large`;
  const request = cached(setup);
  const script = `set -e; deps/script; cat deps/link; [ "$(tr -d '\\0' < deps/large)" = "$PWD" ]
    . deps/bin/activate; [ "$VIRTUAL_ENV" = "$PWD/deps" ]`;
  await server.run(script, request);
  expect(await server.run(script, request)).toMatchObject({ cache: "hit", exit_code: 0, stdout: { tail: "ran\n1" } });
});

test("the steps that a cache does not replace run each time, in their order", async () => {
  const setup = [sh("echo before"), sh(INSTALL), sh("cat deps/lib; echo after >> deps/lib")];
  const request = { ...cached(INSTALL, { steps: [1] }), setup };
  expect((await server.run("true", request)).stdout.tail).toBe("before\ninstalling\none\n");
  expect((await server.run("true", request)).stdout.tail).toBe("before\none\n");
});

test("nothing is saved that holds a secret, is half done, or could never go stale", async () => {
  const before = stored(server);
  const secret = { secrets: { KEY: "a-secret-value" }, setup_secrets: ["KEY"] };
  const linked = makeRepository({ "lock.json": "1" });
  symlinkSync(scratch(), join(linked, "link"));
  git(linked, "add", "--all");
  git(linked, "commit", "--message=Link");
  for (const [request, reason] of [
    [cached(`${INSTALL}; echo $KEY > deps/rc`), '"deps/rc" holds a secret'],
    [cached(`${INSTALL}; (head -c 1048570 /dev/zero; echo $KEY) > deps/big`), '"deps/big" holds a secret'],
    [cached(`${INSTALL}; touch deps/$KEY`), '"deps/***" holds a secret'],
    [cached(`${INSTALL}; ln -s $KEY deps/link`), '"deps/link" holds a secret'],
    [cached("true"), "setup made none of its paths"],
    [cached(INSTALL, { key_files: ["lokc.json"] }), 'matches the key file "lokc.json"'],
    [{ ...cached(INSTALL, { paths: ["link/x"] }), repository: await server.bundle(linked) }, 'below "link"'],
  ]) {
    expect(await server.run("true", { ...request, ...secret })).toMatchObject({
      state: "completed",
      cache: "miss",
      warnings: [{ code: "cache_not_saved", message: expect.stringContaining(reason) }],
    });
  }
  expect((await server.run("true", cached(`${INSTALL}; false`))).error.code).toBe("setup_failed");
  const stopped = await server.start("true", cached(`trap 'exit 0' TERM; ${INSTALL}; echo half; sleep 100 & wait`));
  await printed(server, stopped, "half");
  await server.client.cancelRun(stopped.id);
  expect(stored(server)).toEqual(before);
  await eventually(() => readdirSync(join(server.workspace, "trash")).length === 0);
  expect(await filesHolding(server.workspace, "a-secret-value")).toEqual([]);
});

test("runs that miss together both succeed, and a damaged cache is made again", async () => {
  const request = cached();
  const before = stored(server);
  const both = await Promise.all([server.run("cat deps/lib", request), server.run("cat deps/lib", request)]);
  expect(both).toMatchObject([0, 1].map(() => ({ exit_code: 0, warnings: [] })));
  const [name] = stored(server).filter((each) => !before.includes(each));
  rmSync(join(server.workspace, "setup-caches", name, "0"), { recursive: true });
  const repaired = await server.run("cat deps/lib", request);
  expect([repaired.cache, repaired.exit_code, warningCodes(repaired)]).toEqual(["miss", 0, ["cache_not_restored"]]);
  expect((await server.run("true", request)).cache).toBe("hit");
});

test("a cache outlives its server, and expires like a blob", async () => {
  const request = { ...cached(INSTALL, { key_files: [] }), repository: undefined };
  const first = await startServer();
  await first.run("true", request);
  await first.stop();
  const second = await startServer({ WORKSPACE: first.workspace });
  expect(await second.run("true", request)).toMatchObject({ cache: "hit", summary: { files: { changed: 0 } } });
  await second.stop();
  await using third = await startServer({ WORKSPACE: first.workspace, RETENTION_MINUTES: 0.005 });
  await eventually(() => stored(third).length === 0);
});
