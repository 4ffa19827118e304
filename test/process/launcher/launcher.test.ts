import { afterAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createLauncherPool } from "../../../runtime/process/launcher/pool.ts";
import { findDescendants, listFromPs } from "../../../runtime/process/process-tree.ts";
import { eventually, isLinux, lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { startServer } from "../../support/server.ts";
import { canLimitPids, pidLimit } from "../../system/faults/server/machine.ts";
import { cannotConfine, PYTHON } from "../confinement/support.ts";

setDefaultTimeout(120_000);
const notLinux = lacks(isLinux && Bun.which("setsid"), "Linux");
const noPidLimit = lacks(canLimitPids() && existsSync(PYTHON), "root, python3 and the pids cgroup");

function exists(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

function isRunning(pid) {
  return listFromPs().some((entry) => entry.pid === Number(pid) && !entry.zombie);
}

async function start(pool, argv, { cwd = scratch(), ...more } = {}) {
  const launcher = await pool.acquire({ read: [], write: [cwd], proxyPort: 1 });
  const chunks = { stdout: [], stderr: [] };
  const stop = new AbortController();
  const exit = launcher
    .run({
      argv: typeof argv === "string" ? ["sh", "-c", argv] : argv,
      cwd,
      env: { PATH: "/usr/bin:/bin" },
      signal: stop.signal,
      onOutput: (stream, chunk) => chunks[stream].push(Buffer.from(chunk)),
      ...more,
    })
    .finally(launcher.close);
  const bytes = (stream = "stdout") => Buffer.concat(chunks[stream]);
  const lines = (count) =>
    eventually(() => {
      const whole = bytes().toString().split("\n").slice(0, -1);
      return whole.length >= count && whole;
    });
  return { exit, bytes, lines, launcher, abort: () => stop.abort() };
}

async function run(pool, argv, more = {}) {
  const step = await start(pool, argv, more);
  return { ...(await step.exit), stdout: step.bytes().toString(), stderr: step.bytes("stderr").toString() };
}

const failureOf = (promise) => promise.then(JSON.stringify, ({ code }) => code);

for (const confined of [false, true]) {
  describe.skipIf(confined && cannotConfine)(confined ? "confined" : "unconfined", () => {
    const pool = createLauncherPool({ confined, hidden: [] });
    afterAll(() => pool.close());

    test("reports the exit, and keeps the streams apart", async () => {
      const result = await run(pool, "echo out > /dev/stdout; printf err > /dev/stderr; exit 3");
      expect(result).toEqual({ code: 3, signal: null, stdout: "out\n", stderr: "err" });
      expect(await run(pool, "kill -USR1 $$")).toMatchObject({ code: null, signal: "SIGUSR1" });
    });

    test("passes arguments, variables, input and output exactly", async () => {
      expect((await run(pool, ["printf", "%s|", "", "a b", "日本\n"])).stdout).toBe("|a b|日本\n|");
      expect((await run(pool, ["env"], { env: { A: "é=1" } })).stdout).toBe("A=é=1\n");
      const stdin = "日本語".repeat(600_000);
      expect((await run(pool, ["cat"], { stdin })).stdout === stdin).toBe(true);
      expect((await run(pool, ["true"], { stdin })).code).toBe(0);
      const data = Buffer.from(crypto.getRandomValues(new Uint8Array(3_000_000)));
      const step = await start(pool, "cat data & cat data >&2; wait", { cwd: writeFiles(scratch(), { data }) });
      await step.exit;
      expect([step.bytes().equals(data), step.bytes("stderr").equals(data)]).toEqual([true, true]);
    });

    test("names why a program never started, and carries on", async () => {
      const cwd = writeFiles(scratch(), { plain: "#!/bin/sh\n", broken: "#!/no/such\n", good: "#!/bin/sh\necho ran" });
      for (const name of ["broken", "good"]) chmodSync(join(cwd, name), 0o755);
      const codeOf = (...argv) => failureOf(run(pool, argv, { cwd }));
      for (const name of ["no-such-program", "./missing", "good", ""])
        expect(await codeOf(name)).toBe("command_not_found");
      for (const name of ["./plain", "./broken"]) expect(await codeOf(name)).toBe("command_not_executable");
      expect(await codeOf("echo", "a\0b")).toBe("command_not_executable");
      expect(await codeOf("echo", "a".repeat(3_000_000))).toBe("command_not_executable");
      expect(await failureOf(run(pool, ["true"], { cwd: join(cwd, "gone") }))).toBe("folder_not_found");
      expect((await run(pool, ["./good"], { cwd })).stdout).toBe("ran\n");
    });

    test.skipIf(notLinux)("a step inherits no descriptor and no signal handling", async () => {
      expect((await run(pool, "ls /proc/$$/fd; true")).stdout).toBe("0\n1\n2\n");
      const { stdout } = await run(pool, ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]);
      expect(stdout).toMatch(/^SigBlk:\t0+\nSigIgn:\t0+\n$/);
    });

    test("what a step leaves behind is dead when it ends", async () => {
      const { stdout, code } = await run(pool, "sleep 600 & echo $!; trap '' TERM; sleep 600 & echo $!");
      expect(code).toBe(0);
      expect(stdout.trim().split("\n").map(exists)).toEqual([false, false]);
    });

    test.skipIf(notLinux)("aborting sends TERM, then KILL, to every descendant", async () => {
      const step = await start(
        pool,
        `(setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &)
         sh -c 'echo $$; kill -STOP $$' &
         (setsid sh -c 'trap "echo term >&2; exit" TERM; echo $$; while :; do sleep 1 & wait; done' &)
         trap '' TERM; echo $$; exec sleep 600`,
      );
      const pids = await step.lines(4);
      step.abort();
      expect(await step.exit).toEqual({ code: null, signal: "SIGKILL" });
      expect(pids.filter(exists)).toEqual([]);
      expect(step.bytes("stderr").toString()).toContain("term");
    });

    test("closing kills the step, and a reader that throws ends it", async () => {
      const step = await start(pool, "echo $$; exec sleep 600");
      await step.lines(1);
      await step.launcher.close();
      expect(await step.exit).toEqual({ code: null, signal: "SIGKILL" });
      const onOutput = () => {
        throw Object.assign(new Error("full"), { code: "ENOSPC" });
      };
      expect(await failureOf(run(pool, ["yes"], { onOutput }))).toBe("ENOSPC");
    });

    test.skipIf(notLinux)("a launcher keeps no descriptor of a step", async () => {
      const count = async () => {
        const pid = (await run(pool, "echo $PPID")).stdout.trim();
        return [pid, [...new Bun.Glob("*").scanSync({ cwd: `/proc/${pid}/fdinfo` })].length];
      };
      const before = await count();
      for (let round = 0; round < 30; round++) await failureOf(run(pool, [round % 2 ? "true" : "/etc/passwd"]));
      expect(await count()).toEqual(before);
    });

    const ISOLATION = confined ? "enforce" : "off";

    test.skipIf(notLinux)("when the server is killed, nothing of its runs lives on", async () => {
      await using server = await startServer({ ISOLATION });
      const started = await server.start("trap '' TERM; setsid sleep 600 & echo $! $$ $PPID; wait");
      const pids = (await eventually(async () => (await server.output(started)).toString())).trim().split(" ");
      expect(pids.map(isRunning)).toEqual([true, true, true]);
      await server.stop("SIGKILL");
      await eventually(() => !pids.some(isRunning));
    });

    test.skipIf(noPidLimit)("a fork bomb at the pid limit is ended", async () => {
      await using limit = pidLimit(40);
      const own = createLauncherPool({ confined, hidden: [] });
      try {
        const launcher = (await run(own, "echo $PPID")).stdout.trim();
        limit.add(launcher);
        // It starts only inside the limit, and keeps the launcher's collector and compiler busy meanwhile.
        // Should the limit fail, it stops at 80 children that each double twice, and ends after a minute.
        const bomb = `
import os, signal, time
assert os.getppid() == ${launcher}
signal.signal(signal.SIGTERM, signal.SIG_IGN)
first, forks_left, end = os.getpid(), 80, time.time() + 60
while time.time() < end:
    try:
        if forks_left == 0:
            time.sleep(0.02)
            continue
        is_child = os.fork() == 0
        forks_left -= 1
        if is_child:
            os.setsid()
            forks_left = min(forks_left, 2)
    except OSError:
        if os.getpid() == first:
            for _ in range(5000): os.chmod(".", 0o700)
            print("full", flush=True)
        time.sleep(0.02)`;
        const step = await start(own, [PYTHON, "-c", bomb]);
        await step.lines(1);
        step.abort();
        expect(await step.exit).toEqual({ code: null, signal: "SIGKILL" });
        expect(limit.members()).toBe(launcher);
      } finally {
        await own.close();
      }
    });
  });
}

describe("a step that turns on its launcher", () => {
  const pool = createLauncherPool({ confined: false, hidden: [] });
  afterAll(() => pool.close());

  test("by killing it gets a clear error, and is ended", async () => {
    const cwd = scratch();
    const script = "sleep 600 & echo $! $$ > pids; kill -9 $PPID; wait";
    expect(await failureOf(run(pool, script, { cwd }))).toBe("launcher_lost");
    expect(readFileSync(join(cwd, "pids"), "utf8").trim().split(" ").filter(isRunning)).toEqual([]);
    expect((await run(pool, "echo next")).stdout).toBe("next\n");
  });

  test("by stopping it again and again is still ended", async () => {
    const step = await start(pool, "trap '' TERM; echo $$; sleep 1; while kill -STOP $PPID; do :; done");
    const [pid] = await step.lines(1);
    step.abort();
    await failureOf(step.exit);
    expect(isRunning(pid)).toBe(false);
  });
});

test("without a subreaper, orphans are found by the sessions that descendants were seen in", () => {
  const entry = (pid, parent, session) => ({ pid, parent, session, zombie: false });
  const others = [entry(10, 5, 10), entry(50, 1, 50)];
  const sessions = new Set();
  const find = (...entries) => findDescendants(10, sessions, [...others, ...entries]).map(({ pid }) => pid);
  expect(find(entry(11, 10, 10), entry(12, 11, 12))).toEqual([11, 12]);
  expect(find(entry(13, 1, 12), entry(14, 1, 10))).toEqual([13, 14]);
  expect(find()).toEqual([]);
  expect(find(entry(12, 1, 12))).toEqual([]);
});
