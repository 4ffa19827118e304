// The container as the compose file starts it, and as other platforms do.
import { Database } from "bun:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { git, makeRepository } from "../../support/programs.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { readService, tmpfsMounts, VOLUME_FILE } from "./compose.ts";
import { connect, engine, image, outcome, startContainer, startService, succeeded } from "./container.ts";

async function isHealthy(container) {
  // Without systemd, Podman runs the check only when it is asked to.
  if (engine.isPodman) await engine.attempt("healthcheck", "run", container.id);
  const { Health, Healthcheck } = await container.state();
  return (Health ?? Healthcheck).Status === "healthy";
}

describe("the compose service", () => {
  let server;
  beforeAll(async () => {
    server = await startService({ shell: { TASUKU_RUNTIME_MAX_RUNS: "3" } });
    console.log(`Healthy ${server.secondsToHealthy.toFixed(1)} s after it was started`);
  });
  afterAll(() => server?.remove());

  async function upload(path) {
    const sha256 = Bun.SHA256.hash(await Bun.file(path).bytes(), "hex");
    await server.client.putBlob(sha256, Bun.file(path));
    return sha256;
  }

  test("is healthy on loopback, enforces isolation, and wants the token", async () => {
    expect(server.url).toStartWith("http://127.0.0.1:");
    const isolation = { mode: "enforce", files: true, network: true };
    expect(server.health).toMatchObject({ status: "ok", profile: image.profile, runs: { max: 3 }, isolation });
    await eventually(() => isHealthy(server));
    expect(await server.logs()).not.toContain('"level":"warn"');
    expect((await fetch(`${server.url}/v1/runs`)).status).toBe(401);
  });

  test("runs as bun, under an init, with no privilege and no way to one", async () => {
    const status = await server.exec("cat /proc/1/status");
    for (const line of ["Name:\ttini", "Uid:\t1000\t1000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"]) {
      expect(status).toContain(line);
    }
    expect(await server.exec("id -un")).toBe("bun");
    expect(await server.exec("find /usr -type f -perm /6000")).toBe("");
    expect(await server.exec("touch /home/bun/a 2>&1 || true")).toContain("Read-only file system");
    expect(await server.pids("max")).toBe(512);
  });

  test("every tmpfs belongs to bun, and runs programs if it says so", async () => {
    for (const [path, options] of Object.entries(tmpfsMounts(server.service))) {
      const tryToRun = `cp /bin/true ${path}/true; ${path}/true && echo exec || echo noexec; rm ${path}/true`;
      const expected = `tmpfs\nbun\n${options.find((option) => option.endsWith("exec"))}`;
      expect(await server.exec(`stat -fc %T ${path}; stat -c %U ${path}; ${tryToRun}`)).toBe(expected);
    }
  });

  test("a run changes a repository and a database, and the diff shows both", async () => {
    const [bundle, path] = [join(scratch(), "all.bundle"), join(scratch(), "shop.db")];
    git(makeRepository(), "bundle", "create", "--quiet", bundle, "--all");
    using database = new Database(path);
    database.run("CREATE TABLE items (id INTEGER PRIMARY KEY, price); INSERT INTO items VALUES (1, 1)");
    const run = await server.run(`echo more >> README.md; sqlite3 "$DATABASE_URL" 'UPDATE items SET price = 2'`, {
      repository: { bundle: await upload(bundle) },
      database: { blob: await upload(path) },
    });
    expect(outcome(run)).toEqual(succeeded);
    expect(run.summary).toMatchObject({ files: { changed: 1 }, rows: { updated: 1 } });
  });

  test("each run has its own part of the Go, cache and Codex mounts, for as long as it lasts", async () => {
    const keep = 'for f in "$GOPATH" "$XDG_CACHE_HOME" "$CODEX_HOME"; do echo own > "$f/note"; all="$all $f"; done';
    const first = await server.start(`${keep}; echo $all; sleep 600`);
    const folders = (await server.printed(first)).trim().split(" ");
    const mounts = ["/home/bun/go", "/home/bun/.cache", "/home/bun/.codex"];
    expect(folders.map((folder) => folder.replace(/\/run-[^/]+$/, ""))).toEqual(mounts);
    const second = await server.run(`${keep}; cat ${folders.map((folder) => `${folder}/note`).join(" ")}`);
    expect([second.stdout.tail, second.stderr.tail.match(/Permission denied/g)?.length]).toEqual(["", 3]);
    await server.client.cancelRun(first.id);
    expect(await server.exec(`find ${mounts.join(" ")} -mindepth 1`)).toBe("");
  });

  test("a run gets neither the token, which the init holds too, nor /run/tasuku", async () => {
    await server.exec("echo kept > /run/tasuku/note");
    const run = await server.run("env; cat /proc/1/environ /run/tasuku/note");
    expect(run.stdout.tail).not.toContain(server.token);
    expect(run.stderr.tail.match(/Permission denied/g)).toHaveLength(2);
  });

  test("a run yields to the server, and its build tools are told how much to do at once", async () => {
    expect((await server.run("echo $(nice) $GOMAXPROCS $CARGO_BUILD_JOBS")).stdout.tail).toMatch(/^19 ([1-5]) \1\n$/);
  });
});

test("with the volume override, a stop lets a run finish, and the next container has it", async () => {
  const volume = `tasuku-test-${crypto.randomUUID()}`;
  const { volumes, tmpfs } = readService(VOLUME_FILE, {});
  const change = (service) => ({ ...service, tmpfs, volumes: volumes.map((entry) => entry.replace(/^\w+/, volume)) });
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => engine.call(["volume", "rm", volume]));
  await using first = await startService({ change });
  const run = await first.start("echo started; until [ -e go-on ]; do sleep 0.05; done; echo finished");
  await first.printed(run);
  // What `stop` sends. Podman would refuse the `exec` below during a `stop` of its own.
  await engine.call(["kill", "--signal=TERM", first.id]);
  await eventually(async () => (await first.client.health()).status === "draining");
  // The container may stop before this reports back.
  await first.exec("cd /workspace/runs/*/work/worktree && touch go-on").catch(() => {});
  expect(await engine.call(["wait", first.id])).toBe("0");

  await using second = await startService({ change });
  const kept = await second.client.getRun(run.id);
  expect(kept).toMatchObject({ state: "completed", stdout: { tail: "started\nfinished\n" } });
});

test("with no options, it says that it needs a token", async () => {
  await using container = await startContainer([]);
  await eventually(async () => !(await container.state()).Running);
  expect((await container.state()).ExitCode).toBe(2);
  expect(await container.logs()).toContain("TASUKU_RUNTIME_TOKEN");
});

test("without CMD it stays alive, until the platform starts the server and then stops the container", async () => {
  const { Entrypoint, User } = (await engine.inspect("image", image.tag)).Config;
  const env = { TASUKU_RUNTIME_TOKEN: crypto.randomUUID(), TASUKU_RUNTIME_ISOLATION: "provider" };
  const options = [...Object.keys(env).map((name) => `--env=${name}`), "--publish=127.0.0.1::8787"];
  // Naming an entrypoint drops CMD.
  await using container = await startContainer([...options, `--entrypoint=${Entrypoint[0]}`], env, Entrypoint.slice(1));
  await eventually(() => container.exec("pgrep -x sleep || true"));
  await engine.call(["exec", "--detach", container.id, "sh", "-c", "tasuku-runtime serve"]);
  const server = await connect(container, env.TASUKU_RUNTIME_TOKEN);
  expect(server.health).toMatchObject({ profile: image.profile, isolation: { mode: "provider" } });
  expect([User, (await server.run("id -u")).stdout.tail]).toEqual(["bun", "1000\n"]);
  await engine.call(["stop", container.id]);
  expect((await container.state()).ExitCode).toBe(128 + 15);
});
