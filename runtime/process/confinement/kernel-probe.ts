import { ptr } from "bun:ffi";
import { existsSync, readFileSync } from "node:fs";
import { AF_INET, SECCOMP_RET_USER_NOTIF, SO_BINDTODEVICE, SOCK_STREAM, SOL_SOCKET } from "./constants.ts";

export interface Kernel {
  /** 0 without Landlock. */
  landlockAbi: number;
  /** What confinement needs and this machine does not have. */
  lacking: string[];
}

const SECCOMP_GET_ACTION_AVAIL = 2;
const YAMA_SCOPE = "/proc/sys/kernel/yama/ptrace_scope";

/** Tries each means of confinement in a way that changes nothing in this process. */
export function probeKernel(): Kernel {
  if (process.platform !== "linux" || !["x64", "arm64"].includes(process.arch)) {
    return { landlockAbi: 0, lacking: [`Linux on x86-64 or arm64 (this is ${process.platform} on ${process.arch})`] };
  }
  // Loaded only here, so that a server that confines nothing never opens the C library.
  const { libc } = require("../libc.ts") as typeof import("../libc.ts");
  const { syscall } = require("../syscalls.ts") as typeof import("../syscalls.ts");

  const landlockAbi = Math.max(0, syscall("landlock_create_ruleset", 0, 0, 1));
  const socket = syscall("socket", AF_INET, SOCK_STREAM, 0);
  const pinsSockets = syscall("setsockopt", socket, SOL_SOCKET, SO_BINDTODEVICE, Buffer.from("lo\0"), 3) === 0;
  libc.close(socket);
  const needs = {
    "Landlock (Linux 5.13 or later, with landlock among its security modules)": landlockAbi > 0,
    "SO_BINDTODEVICE on the loopback interface": pinsSockets,
  };
  return { landlockAbi, lacking: [...unmet(needs), ...lackingForBroker()] };
}

/** What this Linux machine lacks for a process to answer the system calls of its children. */
export function lackingForBroker(): string[] {
  const { syscall } = require("../syscalls.ts") as typeof import("../syscalls.ts");
  const word = new Uint8Array(new ArrayBuffer(8));
  const vector = BigUint64Array.of(BigInt(ptr(word)), BigInt(word.length));
  return unmet({
    "seccomp user notification":
      syscall("seccomp", SECCOMP_GET_ACTION_AVAIL, 0, Uint32Array.of(SECCOMP_RET_USER_NOTIF)) === 0,
    "the close_range call": syscall("close_range", 0x7fffffff, 0x7fffffff, 0) === 0,
    "the process_vm_readv call": syscall("process_vm_readv", process.pid, vector, 1, vector, 1, 0) === word.length,
    "kernel.yama.ptrace_scope at 0 or 1": !existsSync(YAMA_SCOPE) || Number(readFileSync(YAMA_SCOPE, "latin1")) < 2,
    "a mounted /proc": existsSync("/proc/net/tcp"),
  });
}

const unmet = (needs: Record<string, boolean>): string[] => Object.keys(needs).filter((need) => !needs[need]);
