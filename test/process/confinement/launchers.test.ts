import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { constants, existsSync, readdirSync, readFileSync } from "node:fs";
import { OUTPUT_DESCRIPTOR } from "../../../runtime/process/launcher/messages.ts";
import { createLauncherPool } from "../../../runtime/process/launcher/pool.ts";
import { eventually, scratch } from "../../support/scratch.ts";
import { cannotConfine, PYTHON } from "./support.ts";

setDefaultTimeout(120_000);

function confinedPool(more = {}) {
  const pool = createLauncherPool({ confined: true, hidden: [], ...more });
  return { ...pool, [Symbol.asyncDispose]: pool.close };
}

async function start(pool, code, env = {}) {
  const [cwd, stop] = [scratch(), new AbortController()];
  const launcher = await pool.acquire({ read: [], write: [cwd], proxyPort: 1 });
  let output = "";
  const onOutput = (_, chunk) => {
    output += Buffer.from(chunk);
  };
  const step = { argv: [PYTHON, "-uc", code], cwd, env, signal: stop.signal, onOutput };
  return { exit: launcher.run(step).finally(launcher.close), output: () => output, abort: () => stop.abort() };
}

async function outputOf(pool, code, env = {}) {
  const { exit, output } = await start(pool, code, env);
  await exit;
  return output().trim();
}

const STUCK_CALLS = `
import os, signal, socket, threading, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
def fill(family, address):
    server = socket.socket(family); server.bind(address); server.listen(0); clients = []
    while True: clients.append(socket.socket(family)); clients[-1].connect(server.getsockname())
def flood():
    while True: os.chmod(".", 0o700)
for work in [lambda: fill(socket.AF_INET, ("127.0.0.1", 0)), lambda: fill(socket.AF_UNIX, "s"), flood, flood]:
    threading.Thread(target=work).start()
time.sleep(0.3); print("stuck")`;

const LEASE = `
import fcntl, os, signal
signal.signal(signal.SIGIO, signal.SIG_IGN)
open("file", "w").close(); held = open("file"); fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_RDLCK)
try: os.truncate("file", 1)
except BlockingIOError: print("not waited for")`;

const LEAVES = `
import os, pty, socket
bound, listening, unused = socket.socket(), socket.create_server(("127.0.0.1", 0)), socket.socket()
bound.bind(("127.0.0.1", 0)); pty.openpty(); os.umask(0o777)
os.write(os.open(os.environ["MEMORY"], os.O_RDWR | os.O_CREAT | os.O_EXCL), b"secret")
print(os.getppid(), bound.getsockname()[1], listening.getsockname()[1])`;

const HOLDS_MEMORY = `
import ctypes, os, time
os.write(os.open(os.environ["MEMORY"], os.O_RDWR | os.O_CREAT | os.O_EXCL), b"secret")
print(os.getppid(), ctypes.CDLL(None).shmget(0, 4096, 0o600)); time.sleep(100)`;

/** Each step waits for the other's turn through the name itself. */
const REOPENS = `
import os, time
name = os.environ["MEMORY"]; flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
own = os.open(name, flags); os.write(own, b"mine"); print("made")
while not os.path.exists(name + "-swapped"): time.sleep(0.02)
try: os.open(name, flags); print("opened another's")
except FileExistsError: print(os.pread(own, 9, 0).decode())`;

const SWAPS = `
import os, time
name = os.environ["MEMORY"]; flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
os.rename(name, name + "-taken")
try: os.open(name + "-taken", flags); print("opened another's")
except FileExistsError: print("refused")
os.open(name, flags); os.open(name + "-swapped", flags); time.sleep(100)`;

describe.skipIf(cannotConfine)("a confined launcher", () => {
  test("that is killed leaves none of its step's shared memory, and takes none of another's", async () => {
    await using pool = confinedPool();
    const hold = async () => {
      const MEMORY = `/dev/shm/tasuku-test-${crypto.randomUUID()}`;
      const step = await start(pool, HOLDS_MEMORY, { MEMORY });
      const [, launcher, segment] = await eventually(() => /(\d+) (\d+)\n/.exec(step.output()));
      const listed = new RegExp(`^ *\\S+ +${segment} `, "m");
      const left = () => [existsSync(MEMORY), listed.test(readFileSync("/proc/sysvipc/shm", "utf8"))];
      return { ...step, launcher: Number(launcher), left };
    };
    const [killed, other] = [await hold(), await hold()];
    expect(killed.left()).toEqual([true, true]);
    process.kill(killed.launcher, "SIGKILL");
    expect(await killed.exit.catch(({ code }) => code)).toBe("launcher_lost");
    expect([...killed.left(), ...other.left()]).toEqual([false, false, true, true]);
    other.abort();
    await other.exit;
    expect(other.left()).toEqual([false, false]);
  });

  test("gives neither step the other's memory when one takes a name in /dev/shm from the other", async () => {
    await using pool = confinedPool();
    const name = `tasuku-test-${crypto.randomUUID()}`;
    const env = { MEMORY: `/dev/shm/${name}` };
    const owner = await start(pool, REOPENS, env);
    await eventually(owner.output);
    const taker = await start(pool, SWAPS, env);
    await owner.exit;
    taker.abort();
    await taker.exit;
    expect([owner.output(), taker.output()]).toEqual(["made\nmine\n", "refused\n"]);
    expect(readdirSync("/dev/shm").filter((other) => other.startsWith(name))).toEqual([]);
  });

  test("ends a step whose calls are blocked, or never stop coming", async () => {
    await using pool = confinedPool();
    const step = await start(pool, STUCK_CALLS);
    await eventually(step.output);
    step.abort();
    // Had the launcher been stuck, the server would have ended it, with `launcher_lost`.
    expect([await step.exit, step.output()]).toEqual([{ code: null, signal: "SIGKILL" }, "stuck\n"]);
  });

  test("never waits for a step's lease, or for room for its output", async () => {
    await using pool = confinedPool({ maxLandlockAbi: 2 });
    expect(await outputOf(pool, LEASE)).toBe("not waited for");
    const pid = await outputOf(pool, "import os; print(os.getppid())");
    const [, flags] = /^flags:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/fdinfo/${OUTPUT_DESCRIPTOR}`, "utf8"));
    expect(Number.parseInt(flags, 8) & constants.O_NONBLOCK).toBe(constants.O_NONBLOCK);
  });

  test("keeps no descriptor, port, memory or variable of one run for the next", async () => {
    await using pool = confinedPool();
    const look = "import os; print(os.getppid(), os.umask(0), sorted(os.environ), os.listdir('/proc/self/fd'))";
    const before = await outputOf(pool, look);
    const [launcher] = before.split(" ");
    const descriptors = readdirSync(`/proc/${launcher}/fd`);
    const MEMORY = `/dev/shm/tasuku-test-${crypto.randomUUID()}`;
    const [pid, ...ports] = (await outputOf(pool, LEAVES, { MEMORY })).split(" ");
    expect([pid, ports.length, existsSync(MEMORY)]).toEqual([launcher, 2, false]);
    expect(readdirSync(`/proc/${launcher}/fd`)).toEqual(descriptors);
    expect(await outputOf(pool, look)).toBe(before);

    // A port that the earlier run listened on is now another's.
    using _ = Bun.listen({ hostname: "127.0.0.1", port: Number(ports[1]), socket: { data() {} } });
    const call = `import socket; print(socket.socket().connect_ex(("127.0.0.1", ${ports[1]})))`;
    expect(await outputOf(pool, call)).toBe("111");
  });
});
