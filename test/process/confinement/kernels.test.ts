import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, fstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isolationOn, probeIsolation } from "../../../runtime/process/confinement/isolation.ts";
import { handledAccess } from "../../../runtime/process/confinement/landlock.ts";
import { createLauncherPool } from "../../../runtime/process/launcher/pool.ts";
import { SYSCALL_NAMES, syscallNumber } from "../../../runtime/process/syscalls.ts";
import { cleanEnv, exec, tasukuRuntime } from "../../support/programs.ts";
import { lacks, scratch, writeFiles } from "../../support/scratch.ts";
import { cannotConfine, kernel, PYTHON } from "./support.ts";

setDefaultTimeout(120_000);

test("an older kernel starts, and names what it lacks", () => {
  const on = (landlockAbi) => isolationOn({ landlockAbi, lacking: [] });
  expect(on(1)).toMatchObject({ files: true, network: true, host_ports: true, signals: false });
  expect([1, 2, 5, 6, 9].map((abi) => on(abi).missing.length)).toEqual([2, 1, 1, 0, 0]);
  expect(on(5).missing[0]).toContain("signals");
  expect(on(6).signals).toBe(true);
  expect([1, 2, 3, 4, 5, 6].map((abi) => Object.values(handledAccess(abi)))).toEqual([
    [0x1fff, 0, 0],
    [0x3fff, 0, 0],
    [0x7fff, 0, 0],
    [0x7fff, 2, 0],
    [0xffff, 2, 0],
    [0xffff, 2, 3],
  ]);
});

test("the other modes claim nothing", () => {
  for (const mode of ["off", "provider"]) {
    expect(probeIsolation(mode)).toMatchObject({
      mode,
      files: false,
      network: false,
      host_ports: false,
      signals: false,
    });
  }
});

/** Runs a program on what looks like a kernel without Landlock. */
const WITHOUT_LANDLOCK = `
import ctypes, os, struct, sys
code = b"".join(struct.pack("HBBI", *i) for i in [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7fff0000)])
buffer, libc, word = ctypes.create_string_buffer(code), ctypes.CDLL(None), ctypes.c_ulong
assert libc.prctl(38, word(1), word(0), word(0), word(0)) == 0
assert libc.prctl(22, word(2), struct.pack("HP", 4, ctypes.addressof(buffer))) == 0
os.execv(sys.argv[1], sys.argv[1:])`;

test.skipIf(cannotConfine)("without Landlock the server refuses to start, and names the setting", async () => {
  const env = cleanEnv({
    TASUKU_RUNTIME_TOKEN: "a-token-that-is-long-enough",
    TASUKU_RUNTIME_PORT: "0",
    TASUKU_RUNTIME_WORKSPACE: scratch(),
  });
  const { code, stdout, stderr } = await exec([PYTHON, "-c", WITHOUT_LANDLOCK, tasukuRuntime, "serve"], { env });
  expect(code).not.toBe(0);
  expect(stdout + stderr).toMatch(/Landlock[\s\S]*TASUKU_RUNTIME_ISOLATION=off/);
});

const ON_EACH_VERSION = `
import os, socket, sys
def works(attempt):
    try: attempt(); return "yes"
    except OSError: return "no"
file, port = sys.argv[1], int(sys.argv[2])
open("own", "w").close(); os.mkdir("folder")
print("read", works(lambda: open(file)), "truncate", works(lambda: os.truncate(file, 0)),
      works(lambda: os.open(file, os.O_RDONLY | os.O_TRUNC)), works(lambda: os.open("/etc/passwd", os.O_RDONLY)),
      "own", works(lambda: os.truncate("own", 5)), "call", works(lambda: socket.create_connection(("127.0.0.1", port))),
      "move", works(lambda: os.rename("own", "folder/own")), "signal", works(lambda: os.kill(os.getppid(), 0)))`;

describe.skipIf(cannotConfine)("confined with the rules of", () => {
  test.each([1, 2, 3, 4, 5, 6].filter((abi) => abi <= kernel.landlockAbi))("Landlock version %d", async (abi) => {
    using service = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    const [cwd, file] = [scratch(), join(writeFiles(scratch(), { file: "kept" }), "file")];
    const pool = createLauncherPool({ confined: true, hidden: [], maxLandlockAbi: abi });
    let output = "";
    const launcher = await pool.acquire({ read: [], write: [cwd] });
    await launcher
      .run({
        argv: [PYTHON, "-c", ON_EACH_VERSION, file, String(service.port)],
        cwd,
        env: {},
        signal: new AbortController().signal,
        onOutput(_, chunk) {
          output += Buffer.from(chunk);
        },
      })
      .finally(pool.close);
    const [move, signal] = [abi >= 2, abi < 6].map((works) => (works ? "yes" : "no"));
    expect(output).toBe(`read no truncate no no yes own yes call no move ${move} signal ${signal}\n`);
    expect(readFileSync(file, "utf8")).toBe("kept");
  });
});

const HEADERS = { arm64: "/usr/include/asm-generic/unistd.h", x64: "/usr/include/x86_64-linux-gnu/asm/unistd_64.h" };

for (const [architecture, header] of Object.entries(HEADERS)) {
  const missing = lacks(existsSync(header) || process.arch !== "x64", header) || !existsSync(header);
  test.skipIf(missing)(`call numbers on ${architecture} are the kernel's`, () => {
    const defined = readFileSync(header, "utf8").matchAll(/^#define __NR(?:3264)?_(\w+)\s+(\d+)/gm);
    const numbers = { fchmodat2: 452, ...Object.fromEntries([...defined].map(([, name, n]) => [name, Number(n)])) };
    expect(SYSCALL_NAMES.filter((name) => syscallNumber(name, architecture) !== numbers[name])).toEqual([]);
  });
}

test.skipIf(cannotConfine)("both ways of finding a port's listeners agree", async () => {
  const { listenersByProc, listenersOn } = await import("../../../runtime/process/confinement/listeners.ts");
  using first = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  using second = Bun.listen({ hostname: "127.0.0.2", port: first.port, socket: { data() {} } });
  const inodes = [first, second].map(({ fd }) => fstatSync(fd).ino).sort();
  expect([listenersOn(first.port).sort(), listenersByProc(first.port).sort()]).toEqual([inodes, inodes]);
});
