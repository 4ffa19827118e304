// The C library functions that Bun has no API for, called through its FFI on Linux and macOS.
import { dlopen, type Pointer, read } from "bun:ffi";
import { constants as files } from "node:fs";
import { constants } from "node:os";

export const isLinux = process.platform === "linux";
export const ERRNO = constants.errno;
export const SIG_IGN = 1;
export const WNOHANG = 1;

const MUSL = `/lib/ld-musl-${process.arch === "arm64" ? "aarch64" : "x86_64"}.so.1`;
const LIBRARIES = isLinux ? ["libc.so.6", MUSL] : ["/usr/lib/libSystem.B.dylib"];

export function openLibc<const Symbols extends Parameters<typeof dlopen>[1]>(
  symbols: Symbols,
): ReturnType<typeof dlopen<Symbols>>["symbols"] {
  let failure: unknown;
  for (const library of LIBRARIES) {
    try {
      return dlopen(library, symbols).symbols;
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

/** Apple's arm64 passes variadic arguments differently. Only `makeNonBlocking` needs one. */
export const libc = openLibc({
  close: { args: ["i32"], returns: "i32" },
  fcntl: { args: ["i32", "i32", "i64", "i64", "i64", "i64", "i64", "i64", "i64"], returns: "i32" },
  getsid: { args: ["i32"], returns: "i32" },
  ioctl: { args: ["i32", "u64"], returns: "i32" },
  kill: { args: ["i32", "i32"], returns: "i32" },
  pipe: { args: ["ptr"], returns: "i32" },
  poll: { args: ["ptr", "u32", "i32"], returns: "i32" },
  posix_spawn: { args: ["ptr", "ptr", "ptr", "ptr", "ptr", "ptr"], returns: "i32" },
  posix_spawn_file_actions_adddup2: { args: ["ptr", "i32", "i32"], returns: "i32" },
  posix_spawn_file_actions_destroy: { args: ["ptr"], returns: "i32" },
  posix_spawn_file_actions_init: { args: ["ptr"], returns: "i32" },
  posix_spawnattr_destroy: { args: ["ptr"], returns: "i32" },
  posix_spawnattr_init: { args: ["ptr"], returns: "i32" },
  posix_spawnattr_setflags: { args: ["ptr", "i16"], returns: "i32" },
  posix_spawnattr_setsigdefault: { args: ["ptr", "ptr"], returns: "i32" },
  posix_spawnattr_setsigmask: { args: ["ptr", "ptr"], returns: "i32" },
  read: { args: ["i32", "ptr", "u64"], returns: "i32" },
  signal: { args: ["i32", "u64"], returns: "void" },
  waitpid: { args: ["i32", "ptr", "i32"], returns: "i32" },
  write: { args: ["i32", "ptr", "u64"], returns: "i32" },
});

const locator = { args: [], returns: "ptr" } as const;
export const errnoAddress = (
  isLinux ? openLibc({ __errno_location: locator }).__errno_location() : openLibc({ __error: locator }).__error()
) as Pointer;

export function errno(): number {
  return read.i32(errnoAddress);
}

export function errnoName(number: number): string {
  return Object.entries(ERRNO).find(([, value]) => value === number)?.[0] ?? `errno ${number}`;
}

export function cString(text: string): Buffer {
  return Buffer.from(`${text}\0`);
}

export function closeOnExec(descriptor: number): void {
  const FIOCLEX = isLinux ? 0x5451 : 0x20006601;
  libc.ioctl(descriptor, FIOCLEX);
}

/** macOS ignores MSG_DONTWAIT when sending, so the descriptor itself must be non-blocking. */
export function makeNonBlocking(descriptor: number): void {
  const F_SETFL = 4;
  // Apple's arm64 reads the variadic third argument from the stack, where the ninth goes.
  if (libc.fcntl(descriptor, F_SETFL, files.O_NONBLOCK, 0, 0, 0, 0, 0, files.O_NONBLOCK) === 0) return;
  throw new Error(`Descriptor ${descriptor} can't be made non-blocking: ${errnoName(errno())}`);
}

export const POLLIN = 1;
export const POLLOUT = 4;
export const POLLHUP = 0x10;

export interface Watch {
  descriptor: number;
  events: number;
  /** Also called on a hang-up or an error. */
  onReady(events: number): void;
}

/** Waits until a descriptor is ready, or the time is up. Returns whether any was. */
export function poll(watches: Watch[], timeoutMs: number): boolean {
  const table = new Int32Array(watches.length * 2 + 2);
  watches.forEach(({ descriptor, events }, index) => {
    table[index * 2] = descriptor;
    table[index * 2 + 1] = events;
  });
  if (libc.poll(table, watches.length, timeoutMs) <= 0) return false;
  watches.forEach((watch, index) => {
    const events = (table[index * 2 + 1] ?? 0) >>> 16;
    if (events !== 0) watch.onReady(events);
  });
  return true;
}
