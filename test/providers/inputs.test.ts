// The part of the conformance suite for checks, caches, files, submodules and LFS.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { withSandbox } from "../../runtime/providers/index.ts";
import { uploadRepositoryParts } from "../../runtime/transfer/repository-parts.ts";
import { uploadRepository } from "../../runtime/transfer/upload.ts";
import { addLfsFiles, addSubmodule, lacksLfs, repositoryFolder, startLfsHost } from "../support/repository-parts.ts";
import { scratch } from "../support/scratch.ts";
import { lacksWrangler } from "../system/cloudflare/support/wrangler.ts";
import { startCloudflare, startDaytonaHost, startExternal } from "./support/hosts.ts";

const HOSTS = [
  ["EXTERNAL_RUNTIME", startExternal, false],
  ["DAYTONA", startDaytonaHost, false],
  ["CLOUDFLARE_CONTAINER", startCloudflare, lacksWrangler],
];
const sh = (script) => ["sh", "-ec", script];
const finish = async (client, request) => client.waitForRun((await client.createRun(request)).id);
const refusal = (...paths) => ({ status: 422, errors: paths.map((path) => ({ path })) });

let app;
const cacheHome = process.env.XDG_CACHE_HOME;
beforeAll(() => {
  process.env.XDG_CACHE_HOME = scratch("cache");
  const make = repositoryFolder();
  const lib = make("lib", { "l.txt": "lib\n" });
  if (!lacksLfs) app = addSubmodule(addLfsFiles(make("app"), { "a.bin": "large\n" }), "lib", lib, "../lib");
});
afterAll(() => {
  if (cacheHome === undefined) delete process.env.XDG_CACHE_HOME;
  else process.env.XDG_CACHE_HOME = cacheHome;
});

for (const [provider, start, skipped] of HOSTS) {
  describe.skipIf(skipped || lacksLfs)(provider, () => {
    const isWorker = provider === "CLOUDFLARE_CONTAINER";
    let host;
    const sandbox = (use, run = {}) =>
      withSandbox(host.profile, { run, secrets: { organization: host.secrets }, fetch: host.front.fetch }, use);
    beforeAll(async () => {
      host = await start();
    });
    afterAll(() => host.stop());

    test("takes uploaded files, submodules and LFS objects, runs checks, and goes on for another turn", async () => {
      await sandbox(async ({ client }) => {
        const transfer = { client, progress: () => ({ update() {}, finish() {} }) };
        const repository = {
          ...(await uploadRepository(transfer, app, {})),
          ...(await uploadRepositoryParts(transfer, { folder: app, ref: "HEAD" }, { submodules: true, lfs: true })),
        };
        const blob = Bun.SHA256.hash("task\n", "hex");
        await client.putBlob(blob, new Blob(["task\n"]));
        const checks = [{ name: "done", command: sh('touch by-check; echo "[$KEY]"; grep -c second work') }];
        const first = await finish(client, {
          command: sh("cat task a.bin lib/l.txt; echo first > work; echo edit >> lib/l.txt"),
          repository,
          files: [{ path: "task", blob }],
          secrets: { KEY: "a-secret-value" },
          checks,
        });
        expect(first).toMatchObject({
          state: "completed",
          stdout: { tail: "task\nlarge\nlib\n" },
          checks: [{ name: "done", exit_code: 1, passed: false, tail: "[]\n0\n" }],
        });
        const events = await Array.fromAsync(client.events(first.id));
        expect(events.filter(({ type }) => type === "check")).toMatchObject(first.checks);

        const command = sh("ls; cat a.bin lib/l.txt; echo second >> work");
        const second = await finish(client, { from: { run: first.id }, command, checks });
        expect(second).toMatchObject({
          stdout: { tail: "README.md\na.bin\nlib\nwork\nlarge\nlib\nedit\n" },
          checks: [{ passed: true }],
        });
        expect((await client.diff(second.id)).files).toMatchObject([{ path: "work", additions: 2 }]);
      });
    });

    test(`${isWorker ? "refuses" : "has"} a cache, and submodules and LFS objects by URL`, async () => {
      using gitHost = startLfsHost(app);
      const request = {
        command: sh("cat deps/a.bin deps/l.txt"),
        repository: {
          url: isWorker ? "https://example.com/app" : gitHost.url,
          submodules: true,
          lfs: true,
        },
        // Daytona's list of domains can't name the loopback address of the git host.
        egress: { tier: "open" },
        setup: [sh("mkdir deps; cp a.bin lib/l.txt deps")],
        cache: { scope: provider, key_files: ["a.bin"], paths: ["deps"] },
      };
      await sandbox(async ({ client }) => {
        if (isWorker) {
          const refused = refusal("/repository/submodules", "/repository/lfs", "/cache");
          return expect(client.createRun(request)).rejects.toMatchObject(refused);
        }
        const first = await finish(client, request);
        const second = await finish(client, { ...request, from: { run: first.id } });
        const ran = { warnings: [], stdout: { tail: "large\nlib\n" } };
        expect([first, second]).toMatchObject([
          { ...ran, cache: "miss" },
          { ...ran, cache: "hit" },
        ]);
      }, request);
    });
  });
}
