// One suite for all three providers. Each reaches a real tasuku-runtime through real TLS.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { acquire, withSandbox } from "../../runtime/providers/index.ts";
import { git, makeRepository } from "../support/programs.ts";
import { makeNotesDatabase, sqlOn } from "../support/runs.ts";
import { scratch } from "../support/scratch.ts";
import { lacksWrangler } from "../system/cloudflare/support/wrangler.ts";
import { makeDatabase, startCloudflare, startDaytonaHost, startExternal } from "./support/hosts.ts";

const HOSTS = [
  ["EXTERNAL_RUNTIME", startExternal, false],
  ["DAYTONA", startDaytonaHost, false],
  ["CLOUDFLARE_CONTAINER", startCloudflare, lacksWrangler],
];
const sha256 = (bytes) => Bun.SHA256.hash(bytes, "hex");
const isSubmission = ({ method, url }) => method === "POST" && url.endsWith("/v1/runs");
const SLEEP = { command: ["sh", "-c", "echo started; sleep 100"] };

async function startSleeping(client) {
  const { id } = await client.createRun(SLEEP);
  for await (const event of client.events(id)) if (event.type === "output") break;
  return id;
}

for (const [provider, start, skipped] of HOSTS) {
  describe.skipIf(skipped)(provider, () => {
    let host;
    const options = (more = {}) => ({
      run: {},
      secrets: { organization: host.secrets },
      fetch: host.front.fetch,
      retry: { firstDelayMs: 5 },
      ...more,
    });
    const sandbox = (use, more) => withSandbox(host.profile, options(more), use);

    beforeAll(async () => {
      host = await start();
    });
    afterAll(() => host.stop());
    afterEach(async () => {
      host.front.intercept = undefined;
      host.front.requests.length = 0;
      // The point of every test here: however it went, nothing is left on the host.
      expect(await host.held()).toBe(0);
    });

    test("runs a command on a repository and a database, and hands over what changed", async () => {
      const bundleFile = join(scratch("bundle"), "repository.bundle");
      git(makeRepository(), "bundle", "create", bundleFile, "HEAD", "main");
      const [bundle, database] = [readFileSync(bundleFile), makeDatabase()];
      const edit = `new (require("bun:sqlite").Database)(process.env.DATABASE_URL).run("UPDATE users SET name = 'Bo'")`;
      await sandbox(async ({ client, ...lease }) => {
        expect(lease).toMatchObject({ provider, credentialMode: host.credentialMode });
        for (const blob of [bundle, database])
          await client.putBlob(sha256(blob), new Blob([blob]), { partBytes: 3000 });
        const { id } = await client.createRun({
          command: ["sh", "-c", 'echo more >> README.md; bun -e "$0"; echo done; exit 3', edit],
          repository: { bundle: sha256(bundle) },
          database: { blob: sha256(database) },
        });
        const events = await Array.fromAsync(client.events(id));
        const { run } = events.at(-1);
        expect(run).toMatchObject({ id, state: "failed", exit_code: 3, stdout: { tail: "done\n" } });
        expect(await (await client.output(id, "stdout")).text()).toBe("done\n");
        expect(await client.diff(id)).toMatchObject({
          live: false,
          files: [{ path: "README.md", additions: 1 }],
          tables: [{ name: "users", updated: 1 }],
        });
        expect(run.artifacts.map(({ name }) => name)).toContainValues(["files.diff", "changes.bundle", "sandbox.db"]);
        for (const artifact of run.artifacts) {
          expect(sha256(await (await client.artifact(id, artifact.name)).bytes())).toBe(artifact.sha256);
        }
        expect(await host.held()).toBe(1);
      });
    });

    test("stops a run at its limit, and reports what it used", async () => {
      await sandbox(async ({ client }) => {
        const command = ["sh", "-c", "head -c 2000000 /dev/urandom > $HOME/noise"];
        const { id } = await client.createRun({ command, limits: { disk_bytes: 1_000_000 } });
        const { error, usage } = await client.waitForRun(id);
        expect(error.code).toBe("disk_limit");
        expect(usage.peak_disk_bytes).toBeGreaterThanOrEqual(2_000_000);
      });
    });

    test("sends several databases together, and hands over each that changed", async () => {
      const [main, queue] = [makeDatabase(), readFileSync(makeNotesDatabase())];
      await sandbox(async ({ client }) => {
        for (const blob of [main, queue]) await client.putBlob(sha256(blob), new Blob([blob]));
        const { id } = await client.createRun({
          command: ["sh", "-c", `echo "$NAME"; ${sqlOn("$QUEUE", "DELETE FROM notes")}`],
          database: { blob: sha256(main) },
          databases: { queue: { blob: sha256(queue), env: "QUEUE" }, cache: { blob: sha256(main) } },
          variables: { NAME: "app-${SANDBOX_ID}" },
        });
        const run = await client.waitForRun(id);
        expect(run).toMatchObject({ state: "completed", stdout: { tail: `app-${id}\n` } });
        expect(await client.diff(id)).toMatchObject({
          tables: [],
          databases: { queue: { tables: [{ name: "notes", deleted: 2 }] }, cache: { tables: [] } },
        });
        const [artifact, ...more] = run.artifacts.filter(({ name }) => name.endsWith(".db"));
        expect([artifact.name, more]).toEqual(["sandbox.queue.db", []]);
        const response = await client.artifact(id, artifact.name);
        expect(response.headers.get("content-type")).toBe("application/vnd.sqlite3");
        expect(sha256(await response.bytes())).toBe(artifact.sha256);
      });
    });

    test("a cancelled run keeps its work until release", async () => {
      await sandbox(async ({ client }) => {
        const run = await client.cancelRun(await startSleeping(client));
        expect(run).toMatchObject({ state: "cancelled", stdout: { tail: "started\n" } });
        expect((await client.artifact(run.id, "metadata.json")).status).toBe(200);
      });
    });

    test("releases after an error", async () => {
      const failure = new Error("The caller failed");
      const use = async ({ client }) => {
        await startSleeping(client);
        throw failure;
      };
      await expect(sandbox(use)).rejects.toBe(failure);
    });

    test("releases after a timeout, though the caller never returns", async () => {
      const use = ({ client }) => client.createRun(SLEEP).then(() => new Promise(() => {}));
      await expect(sandbox(use, { timeoutMs: 300 })).rejects.toMatchObject({ code: "lease_timeout" });
    });

    test("releases after an abort, also of a run whose submission is still on its way", async () => {
      const caller = new AbortController();
      let delivered = false;
      host.front.intercept = async (request, next) => {
        if (!isSubmission(request)) return next();
        caller.abort(new Error("Ctrl-C"));
        await Bun.sleep(200);
        const response = await next();
        delivered = response.status === 202;
        return response;
      };
      const use = ({ client }, signal) => client.createRun(SLEEP, { signal });
      await expect(sandbox(use, { signal: caller.signal })).rejects.toThrow("Ctrl-C");
      expect(delivered).toBe(true);
    });

    test("releases a half-finished acquire", async () => {
      const caller = new AbortController();
      host.front.intercept = (request, next) => {
        if (request.url.endsWith("/healthz")) caller.abort(new Error("Ctrl-C"));
        return next();
      };
      await expect(acquire(host.profile, options({ signal: caller.signal }))).rejects.toThrow("Ctrl-C");
      host.front.intercept = (request, next) =>
        request.url.endsWith("/healthz") ? Bun.sleep(2000).then(next) : next();
      await expect(acquire(host.profile, options({ acquireTimeoutMs: 700 }))).rejects.toMatchObject({
        code: "acquire_timeout",
      });
    });

    test("reports a failed release, which can be repeated, and then starts nothing more", async () => {
      const lease = await acquire(host.profile, options());
      await startSleeping(lease.client);
      host.front.intercept = () => new Response(null, { status: 500 });
      await expect(lease.release()).rejects.toMatchObject({ code: "release_failed" });
      host.front.intercept = undefined;
      expect(await host.held()).toBe(1);
      await Promise.all([lease.release(), lease.release()]);
      await expect(lease.client.createRun(SLEEP)).rejects.toMatchObject({ code: "lease_released" });
    });

    test("honours Retry-After, and starts a run once though its reply is lost", async () => {
      const tries = [];
      host.front.intercept = async (request, next) => {
        if (!isSubmission(request)) return next();
        tries.push({ at: Date.now() });
        if (tries.length === 1) return new Response(null, { status: 429, headers: { "retry-after": "1" } });
        const response = await next();
        tries.at(-1).status = response.status;
        return tries.length === 2 ? new Response(null, { status: 502 }) : response;
      };
      await sandbox(async ({ client }) => {
        await client.createRun({ command: ["true"] });
        expect((await client.listRuns()).runs).toHaveLength(1);
      });
      expect(tries.map(({ status }) => status)).toEqual([undefined, 202, 200]);
      expect(tries[1].at - tries[0].at).toBeGreaterThanOrEqual(990);
    });

    test("names a missing secret before it contacts anything, and looks in the profile's scope only", async () => {
      const { [host.secretName]: _, ...others } = host.secrets;
      const secrets = { organization: host.secrets, repository: others };
      await expect(acquire(host.profile, options({ secrets, scope: "repository" }))).rejects.toMatchObject({
        code: "secret_missing",
        message: expect.stringContaining(host.secretName),
      });
      const broken = { organization: { ...host.secrets, [host.secretName]: "first\r\nX-Second: line" } };
      await expect(acquire(host.profile, options({ secrets: broken }))).rejects.toMatchObject({
        code: "secret_invalid",
      });
      expect(host.front.requests).toEqual([]);
    });

    test("keeps a secret out of an error, even if the host quotes it", async () => {
      host.front.intercept = (request) => {
        const said = `Refused ${request.headers.get("authorization")}`;
        return Response.json(
          { status: 401, code: "unauthorized", title: "", detail: said, message: said },
          { status: 401 },
        );
      };
      const error = await acquire(host.profile, options()).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: "unauthorized", message: expect.stringContaining("Refused Bearer ***") });
      expect(Bun.inspect(error)).not.toContain(host.secrets[host.secretName]);
    });

    test("follows no redirect", async () => {
      host.front.intercept = (request) =>
        request.method === "DELETE"
          ? new Response(null, { status: 404 })
          : Response.redirect(`${host.front.url}/moved`, 307);
      await expect(acquire(host.profile, options())).rejects.toMatchObject({ code: "redirected" });
      expect(host.front.requests.filter(({ url }) => url.includes("/moved"))).toEqual([]);
    });

    test("refuses a run that it would have to weaken", async () => {
      const other = host.credentialMode === "INLINE" ? "OUTBOUND" : "INLINE";
      await sandbox(async ({ client }) => {
        await expect(client.createRun({ ...SLEEP, credential_mode: other })).rejects.toMatchObject({
          code: "credential_mode_unsupported",
        });
        await expect(client.createRun({ ...SLEEP, egress: { tier: "open" } })).rejects.toMatchObject({
          code: "egress_mismatch",
        });
      });
      expect(host.front.requests.filter(isSubmission)).toEqual([]);
    });
  });
}
