// The write guard's seccomp filter: it sends the guard each call that could change a file, and lets all others run.
import * as C from "../confinement/constants.ts";
import { ALLOW, ASK, compileFilter, fail, type Rule } from "../confinement/filter.ts";
import { ERRNO } from "../libc.ts";
import type { Architecture, SyscallName } from "../syscalls.ts";

/**
 * A guarded file is only ever opened under one of these numbers, which end at the usual limit of 1,024. The filter can
 * then single out writes to it by number, and a write to any other file costs nothing.
 */
export const WATCHED_DESCRIPTORS = { first: 960, count: 64 };
/**
 * Passed as an unused argument to mark the guard's own `execve`. The filter lets that call through,
 * because the guard is waiting for it and so could never answer it.
 */
export const FIRST_EXEC = 0x57a7eb0c;

export const WRITE_CALLS = ["write", "writev", "pwrite64", "pwritev", "pwritev2", "ftruncate", "fallocate"] as const;
const SET_LOCK = { F_SETLK: 6, F_SETLKW: 7, F_OFD_SETLK: 37, F_OFD_SETLKW: 38 };
export const WRITE_FLAGS = C.O_ACCMODE | C.O_CREAT | C.O_TRUNC;

const PATH_CALLS: SyscallName[] = [
  ...(["creat", "openat2", "truncate", "unlink", "unlinkat", "rename", "renameat", "renameat2"] as const),
  ...(["link", "linkat", "symlink", "symlinkat"] as const),
];

export function buildGuardFilter(architecture: Architecture): Uint32Array {
  const isWatched: [number, number, number] = [0, WATCHED_DESCRIPTORS.first, -WATCHED_DESCRIPTORS.count];
  const rules: Rule[] = [
    ["open", ALLOW, [1, 0, WRITE_FLAGS]],
    ["open", ASK],
    ["openat", ALLOW, [2, 0, WRITE_FLAGS]],
    ["openat", ASK],
    ...PATH_CALLS.map((name): Rule => [name, ASK]),
    ...WRITE_CALLS.map((name): Rule => [name, ASK, isWatched]),
    ...Object.values(SET_LOCK).map((command): Rule => ["fcntl", ASK, isWatched, [1, command]]),
    ["execve", ALLOW, [3, FIRST_EXEC]],
    ["execve", ASK],
    // io_uring can open and remove files without passing the filter. When it is missing, programs
    // fall back to ordinary calls, as they do in Docker.
    ["io_uring_setup", fail(ERRNO.ENOSYS)],
  ];
  return compileFilter(rules, architecture, ALLOW);
}
