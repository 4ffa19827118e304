// Every server here is in a cgroup and on a file system of its own, and every run stops by itself
// at a fixed size.
import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findMemoryLimit, isInMemory } from "../../../runtime/process/memory-limit.ts";
import { readSettings } from "../../../runtime/server/settings.ts";
import { PYTHON, serverAs, users } from "../../process/confinement/support.ts";
import { cleanEnv, exec, tasukuRuntime } from "../../support/programs.ts";
import { eventually, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { canLimitMemory, canMount, memoryLimit, smallDisk } from "../../system/faults/server/machine.ts";

setDefaultTimeout(180_000);
const MiB = 2 ** 20;
const noLimits = lacks(canLimitMemory() && canMount(), "root, a memory cgroup and a mount namespace");

const python = (code) => `exec ${PYTHON} -c 'import ctypes, os, time; MiB = 2**20\n${code}'`;
const write = (path, mebibytes) => `dd if=/dev/zero of=${path} bs=1M count=${mebibytes} 2>/dev/null`;
const KEEP = "echo work > kept.txt";
const stoppedAs = (code) => ({ state: "failed", error: { code }, summary: { files: { added: 1 } } });

async function startLimited(stack, user, settings = {}) {
  const disk = stack.use(await smallDisk(1024 * MiB));
  const memory = stack.use(memoryLimit(500e6));
  const prefix = [...memory.prefix, ...disk.prefix];
  const server = stack.use(await serverAs(user, { WORKSPACE: join(disk.path, "ws"), ...settings }, { prefix }));
  const runs = join(disk.outside, "ws/runs");
  /** Waits until the run has made `ready`, and returns the function that lets it go on. */
  const whenReady = async () => {
    const worktrees = () => readdirSync(runs).map((name) => join(runs, name, "work/worktree"));
    const worktree = await eventually(() => worktrees().find((path) => existsSync(join(path, "ready"))));
    return () => writeFileSync(join(worktree, "go-on"), "");
  };
  return { server, memory, whenReady };
}
const WAIT = 'open("ready", "w")\nwhile not os.path.exists("go-on"): time.sleep(0.05)';

for (const user of users) {
  describe.skipIf(user.skip || noLimits)(`as ${user.name}`, () => {
    const stack = new AsyncDisposableStack();
    let server, memory, whenReady;
    beforeAll(async () => {
      const settings = { DEFAULT_MEMORY_BYTES: "48MiB", MAX_MEMORY_BYTES: "1GiB", MAX_DISK_BYTES: "1GiB" };
      ({ server, memory, whenReady } = await startLimited(stack, user, settings));
    });
    afterAll(() => stack.disposeAsync());

    test.each([
      ["one process", 'held = b"x" * 64 * MiB'],
      ["several processes", 'os.fork(); os.fork(); held = b"x" * 16 * MiB'],
      [
        "an orphan in a session of its own",
        'if os.fork() == 0:\n  os.setsid()\n  if os.fork(): os._exit(0)\n  held = b"x" * 64 * MiB',
      ],
      [
        "the child of a thread",
        'import threading\ndef work():\n  if os.fork() == 0: held = b"x" * 64 * MiB\n  time.sleep(60)\nthreading.Thread(target=work).start()',
      ],
      ["a file in memory", 'file = os.memfd_create("m")\nfor _ in range(64): os.write(file, b"x" * MiB)'],
      [
        "closed files in /dev/shm",
        `for _ in range(7):
    file = os.open("/dev/shm/tasuku-test-" + os.urandom(8).hex(), os.O_RDWR | os.O_CREAT | os.O_EXCL)
    os.write(file, b"x" * 7 * MiB); os.close(file)`,
      ],
      [
        "detached System V memory",
        `c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p
for _ in range(8): at = ctypes.c_void_p(c.shmat(c.shmget(0, 8 * MiB, 0o600), None, 0)); ctypes.memset(at, 1, 8 * MiB); c.shmdt(at)`,
      ],
    ])("a run past the default memory limit with %s is stopped, and keeps its work", async (_, code) => {
      const run = await server.run(`${KEEP}; ${python(`${code}\ntime.sleep(60)`)}`);
      expect(run).toMatchObject(stoppedAs("out_of_memory"));
      expect(run.error.message).toContain("its limit is 48 MiB");
      expect(run.usage.peak_memory_bytes).toBeGreaterThan(48 * MiB);
    });

    test("a run within its limits finishes, pages that its processes share count once, and usage is reported", async () => {
      const code = `name = "/dev/shm/tasuku-test-" + os.urandom(8).hex()
removed = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL); os.posix_fallocate(removed, 0, 48 * MiB)
os.close(removed); os.unlink(name); time.sleep(0.5)
held = b"x" * 64 * MiB
for _ in range(3):
    if os.fork() == 0: time.sleep(60)
while time.process_time() < 0.3: pass
time.sleep(2)`;
      const script = `${write("$HOME/a", 8)}; ln $HOME/a $HOME/b; truncate -s 9G $HOME/sparse; ln -s /usr $HOME/link`;
      const limits = { memory_bytes: 100 * MiB, disk_bytes: 9 * MiB };
      const { state, usage } = await server.run(python(code), { setup: [["sh", "-c", script]], limits });
      expect(state).toBe("completed");
      expect(usage.cpu_ms).toBeWithin(280, 5000);
      expect(usage.peak_memory_bytes).toBeWithin(60 * MiB, 100 * MiB);
      expect(usage.peak_disk_bytes).toBeWithin(8 * MiB, 9 * MiB);
      // The same launcher's next run starts from nothing.
      expect((await server.run("true")).usage.cpu_ms).toBeLessThan(200);
    });

    test.each([
      ["while it runs", `${write("$TMPDIR/a", 5)}; ${write("$HOME/a", 5)}; sleep 60`],
      ["in a deleted file", `exec 3> $TMPDIR/a; rm $TMPDIR/a; head -c 10M /dev/zero >&3; sleep 60`],
      ["in a closed folder, as it exits", `mkdir -m 300 $HOME/d; ${write("$HOME/d/a", 10)}`],
    ])("a run past its disk limit %s fails, and keeps its work", async (_, script) => {
      const checks = [{ name: "never", command: ["true"] }];
      const run = await server.run(`${KEEP}; ${script}`, { limits: { disk_bytes: 9 * MiB }, checks });
      expect(run).toMatchObject({ ...stoppedAs("disk_limit"), checks: [{ passed: false }] });
      expect(run.usage.peak_disk_bytes).toBeWithin(9 * MiB, 11 * MiB);
    });

    test("a check past the limit does not pass", async () => {
      const checks = [{ name: "large", command: ["sh", "-c", python('held = b"x" * 64 * MiB; time.sleep(60)')] }];
      const run = await server.run(KEEP, { checks });
      expect(run).toMatchObject({ checks: [{ passed: false }], warnings: [{ code: "checks_unfinished" }] });
      expect(run.warnings[0].message).toContain("its limit is 48 MiB");
      expect(run.usage.peak_memory_bytes).toBeGreaterThan(48 * MiB);
    });

    test("the kernel picks a run before its launcher or the server, and the run can't change that", async () => {
      const score = (pid) => `cat /proc/${pid}/oom_score_adj`;
      const run = await server.run(`echo 0 > /proc/$$/oom_score_adj; sleep 0.2; ${score("$$")}; ${score(server.pid)}`);
      expect(run.stdout.tail).toBe(`1000\n${readFileSync("/proc/self/oom_score_adj", "utf8")}`);
    });

    test.each([
      ["writes 700 MB to TMPDIR", write("$TMPDIR/large", 700)],
      [
        "writes 700 MB to its worktree",
        `echo large > .gitignore; echo .gitignore >> .gitignore; ${write("large", 700)}`,
      ],
      ["allocates 700 MB", python('held = [b"x" * MiB for _ in range(700)]')],
    ])("in 500 MB, a run that %s fails alone", async (_, script) => {
      const neighbour = await server.start(python(`held = b"x" * 20 * MiB\n${WAIT}`));
      const goOn = await whenReady();
      const run = await server.run(`${KEEP}; ${script}`, { limits: { memory_bytes: 1024 * MiB } });
      expect(run).toMatchObject(stoppedAs("out_of_memory"));
      goOn();
      expect(await server.client.waitForRun(neighbour.id)).toMatchObject({ state: "completed", warnings: [] });
      expect(memory.kills()).toBe(0);
    });

    test("a limit above the ceiling, or of nothing, is refused", async () => {
      for (const [name, value] of [
        ["memory_bytes", 2 ** 30 + 1],
        ["disk_bytes", 2 ** 30 + 1],
        ["disk_bytes", 0],
      ]) {
        const reply = await server.post("/v1/runs", { command: ["true"], limits: { [name]: value } });
        expect(await reply.json()).toMatchObject({ status: 422, errors: [{ path: `/limits/${name}` }] });
      }
    });
  });
}

describe.skipIf(users[0].skip || noLimits)("in 500 MB", () => {
  test.skipIf(lacks(!isInMemory(scratch()), "a temporary folder on a disk"))(
    "a run may use most of the reserve if its files are on a disk, but not on a tmpfs",
    async () => {
      await using stack = new AsyncDisposableStack();
      /** Takes memory until the cgroup has `spare` MiB left, where the whole reserve is 119. */
      const leave = async (server, memory, spare) => {
        await server.run("true");
        const stat = memory.read("memory.stat").matchAll(/^(?:anon|shmem|total_rss|total_shmem) (\d+)/gm);
        const free = Math.floor(stat.reduce((left, [, used]) => left - Number(used), 500e6) / MiB);
        return server.run(python(`held = [b"x" * MiB for _ in range(${free - spare})]; time.sleep(1)`));
      };
      const stopped = { state: "failed", error: { code: "out_of_memory" } };
      const memory = stack.use(memoryLimit(500e6));
      const onDisk = stack.use(await serverAs(users[0], {}, { prefix: memory.prefix }));
      expect(await leave(onDisk, memory, 100)).toMatchObject({ state: "completed", warnings: [] });
      expect(await leave(onDisk, memory, -100)).toMatchObject(stopped);
      const onTmpfs = await startLimited(stack, users[0]);
      expect(await leave(onTmpfs.server, onTmpfs.memory, 100)).toMatchObject(stopped);
    },
  );

  test("what the server is too late for, the kernel takes from a run, which then says so", async () => {
    await using stack = new AsyncDisposableStack();
    const { server, memory, whenReady } = await startLimited(stack, users[0]);
    const { id } = await server.start(python(`${WAIT}\nheld = [b"x" * MiB for _ in range(700)]`));
    const goOn = await whenReady();
    process.kill(server.pid, "SIGSTOP");
    try {
      goOn();
      await eventually(() => memory.kills() > 0);
    } finally {
      process.kill(server.pid, "SIGCONT");
    }
    expect(await server.client.waitForRun(id)).toMatchObject({ state: "failed", error: { code: "out_of_memory" } });
    expect(memory.kills()).toBe(1);

    // The tmpfs has room for this, but the memory has not.
    const path = join(scratch(), "blob");
    Bun.spawnSync(["truncate", "-s", "600M", path]);
    await expect(server.client.putBlob("0".repeat(64), Bun.file(path))).rejects.toMatchObject({ code: "disk_full" });

    const env = cleanEnv({ TASUKU_RUNTIME_URL: server.url, TASUKU_RUNTIME_TOKEN: server.token });
    const run = (flag, size, script) =>
      exec([tasukuRuntime, "run", "--out", scratch(), flag, size, "--", "sh", "-c", script], { env });
    const failure = (code, text) => ({ code, stderr: expect.stringContaining(text) });
    const large = python('held = b"x" * 32 * MiB; time.sleep(60)');
    expect(await run("--memory-limit", "16MiB", large)).toMatchObject(failure(125, "its limit is 16 MiB"));
    expect(await run("--disk-limit", "1MiB", write("$HOME/a", 2))).toMatchObject(failure(125, "its limit is 1 MiB"));
    expect(await run("--disk-limit", "1MB", "true")).toMatchObject(failure(2, "--disk-limit"));
  });
});

test("a limit is read from either version of cgroups, without the cache of files", () => {
  const second = writeFiles(scratch(), {
    "app/memory.max": "1000\n",
    "app/memory.stat": "anon 100\nfile 700\nshmem 200\nanon_thp 50\nshmem_thp 50\npagetables 10\n",
    "app/memory.events": "oom 3\noom_kill 2\noom_group_kill 7\n",
  });
  const first = writeFiles(scratch(), {
    "memory/memory.limit_in_bytes": "1000\n",
    "memory/memory.stat": "rss 1\ntotal_cache 700\ntotal_rss 110\ntotal_rss_huge 50\ntotal_shmem 200\n",
    "memory/memory.oom_control": "oom_kill_disable 1\noom_kill 2\n",
  });
  for (const limit of [findMemoryLimit("0::/app\n", second), findMemoryLimit("4:memory:/docker/1\n0::/\n", first)]) {
    expect([limit.max, limit.free(), limit.kills()]).toEqual([1000, 690, 2]);
  }
  const none = writeFiles(scratch(), { "memory.max": "max\n", "memory/memory.limit_in_bytes": "9223372036854771712" });
  expect([findMemoryLimit("0::/\n", none), findMemoryLimit("4:memory:/\n", none)]).toEqual([undefined, undefined]);
});

test("a default above its ceiling stops start-up", () => {
  const sizes = { TASUKU_RUNTIME_DEFAULT_DISK_BYTES: "2GiB", TASUKU_RUNTIME_MAX_DISK_BYTES: "1GiB" };
  expect(() => readSettings({ TASUKU_RUNTIME_TOKEN: "a-token-of-some-length", ...sizes })).toThrow(
    "DEFAULT_DISK_BYTES: it is larger than MAX_DISK_BYTES",
  );
});
