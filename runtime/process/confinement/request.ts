// A system call that the filter has sent to the launcher. The step can change the memory behind its
// arguments at any moment. So the launcher acts on its own copy, and lets the original call proceed
// only where the kernel's own checks are enough.
import { readdirSync, readlinkSync } from "node:fs";
import { cString, ERRNO, libc } from "../libc.ts";
import { describeProcess, findDescendants } from "../process-tree.ts";
import {
  SYSCALL_NAMES,
  SyscallError,
  type SyscallName,
  syscall,
  syscallNumber,
  syscallOrThrow,
  toWord,
} from "../syscalls.ts";
import { AT_FDCWD, O_CLOEXEC, O_NOFOLLOW, O_PATH } from "./constants.ts";

const NOTIF_RECV = 0xc0502100;
const NOTIF_SEND = 0xc0182101;
const NOTIF_ID_VALID = 0x40082102;
const NOTIF_ADDFD = 0x40182103;
const FLAG_CONTINUE = 1;
const ADDFD_FLAG_SETFD = 1;
const ADDFD_FLAG_SEND = 2;
const PAGE = 4096;
const NAMES = new Map(SYSCALL_NAMES.map((name) => [syscallNumber(name), name]));

/**
 * A result, a negated errno, `proceed` to let the original call run, or `handled` if it is answered
 * separately.
 */
export type Answer = number | "proceed" | "handled";
export type Handlers = Partial<Record<SyscallName, (request: Request) => Answer>>;

export interface Request {
  name: SyscallName | undefined;
  /** The calling thread. */
  pid: number;
  int(index: number): number;
  word(index: number): bigint;
  bytes(index: number, length: number): Buffer;
  /** Bytes as Latin-1, so that a name which is not UTF-8 survives. */
  text(index: number): string;
  /** False once the caller was interrupted or killed. */
  waiting(): boolean;
  answer(answer: Answer): void;
  /** Makes a copy of `descriptor` the call's result, under `number` if given. Returns its number, or an error. */
  give(descriptor: number, flags: number, number?: number): number;
}

/** Whatever goes wrong in a handler, the call fails. */
export function errorAnswer(error: unknown): number {
  return -(error instanceof SyscallError ? error.errno : ERRNO.EPERM);
}

export function receiveRequest(listener: number): Request | undefined {
  const notice = Buffer.alloc(80);
  if (syscall("ioctl", listener, NOTIF_RECV, notice) < 0) return undefined;
  const id = notice.subarray(0, 8);
  const withId = (...words: number[]): Buffer => Buffer.concat([id, new Uint8Array(Int32Array.from(words).buffer)]);
  const read = (address: bigint, length: number): Buffer => {
    const copy = Buffer.from(new ArrayBuffer(length + 1), 0, length);
    if (length === 0) return copy;
    const [local, remote] = [toWord(copy), address].map((base) => BigUint64Array.of(base, BigInt(length)));
    const count = syscallOrThrow("process_vm_readv", request.pid, local ?? 0, 1, remote ?? 0, 1, 0);
    if (count < length) throw new SyscallError(ERRNO.EFAULT);
    return copy;
  };
  const request: Request = {
    name: NAMES.get(notice.readInt32LE(16)),
    pid: notice.readInt32LE(8),
    int: (index) => notice.readInt32LE(32 + index * 8),
    word: (index) => notice.readBigUInt64LE(32 + index * 8),
    bytes: (index, length) => read(request.word(index), length),
    text(index) {
      for (let text = ""; text.length < PAGE; ) {
        const address = request.word(index) + BigInt(text.length);
        const part = read(address, PAGE - Number(address % BigInt(PAGE)));
        const end = part.indexOf(0);
        if (end !== -1) return text + part.toString("latin1", 0, end);
        text += part.toString("latin1");
      }
      throw new SyscallError(ERRNO.ENAMETOOLONG);
    },
    waiting: () => syscall("ioctl", listener, NOTIF_ID_VALID, id) === 0,
    answer(answer) {
      if (answer === "handled") return;
      const result = answer === "proceed" ? 0 : answer;
      const flags = answer === "proceed" ? FLAG_CONTINUE : 0;
      syscall("ioctl", listener, NOTIF_SEND, withId(Math.max(result, 0), 0, Math.min(result, 0), flags));
    },
    give(descriptor, flags, number) {
      const placing = number === undefined ? 0 : ADDFD_FLAG_SETFD;
      const add = (how: number): number =>
        syscall("ioctl", listener, NOTIF_ADDFD, withId(how | placing, descriptor, number ?? 0, flags & O_CLOEXEC));
      const atOnce = add(ADDFD_FLAG_SEND);
      if (atOnce >= 0) return atOnce;
      // Linux 5.13 needs two steps.
      const result = atOnce === -ERRNO.EINVAL ? add(0) : atOnce;
      request.answer(result);
      return result;
    },
  };
  return request;
}

/**
 * A file that the launcher holds open, so that the step can't swap it between the check and the
 * action.
 */
export interface PinnedFile extends Disposable {
  /** A path to exactly this file, even if the file is a link. */
  handle: string;
  /** Its real path, according to the kernel. */
  location: string;
}

/** Our path to what the caller means by `path` from its descriptor `base`. An empty path means `base` itself. */
export function callerPath({ pid }: Request, base: number, path: string): string {
  const start = base === AT_FDCWD ? `/proc/${pid}/cwd` : `/proc/${pid}/fd/${base}`;
  const absolute = path
    .replace(/^\/proc\/(thread-)?self\//, `/proc/${pid}/`)
    .replace(/^\/dev\/fd\//, `/proc/${pid}/fd/`)
    .replace(/^\/dev\/std(in|out|err)$/, (_, name) => `/proc/${pid}/fd/${["in", "out", "err"].indexOf(name)}`);
  return path === "" ? start : path.startsWith("/") ? absolute : `${start}/${path}`;
}

export function pinFile(request: Request, base: number, path: string, follow = true): PinnedFile {
  const name = callerPath(request, base, path);
  const flags = O_PATH | O_CLOEXEC | (follow || path === "" ? 0 : O_NOFOLLOW);
  const descriptor = syscall("openat", AT_FDCWD, Buffer.from(`${name}\0`, "latin1"), flags);
  if (descriptor < 0) throw new SyscallError(path === "" ? ERRNO.EBADF : -descriptor);
  const handle = `/proc/self/fd/${descriptor}`;
  return { handle, location: linkTarget(handle), [Symbol.dispose]: () => void libc.close(descriptor) };
}

export function linkTarget(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}

export function openFile(path: string, flags: number, mode = 0): number {
  return syscallOrThrow("openat", AT_FDCWD, cString(path), flags | O_CLOEXEC, mode);
}

/** Whether a process or thread belongs to the step, which is all that descends from the launcher. */
export function isOwnProcess(pid: number): boolean {
  for (let entry = describeProcess(pid); entry; entry = describeProcess(entry.parent)) {
    if (entry.parent === process.pid) return true;
  }
  return false;
}

/** Every descriptor that the step has open, as `PID/fd/N`. */
export function stepDescriptors(): string[] {
  return findDescendants(process.pid).flatMap(({ pid }) => {
    try {
      return readdirSync(`/proc/${pid}/fd`).map((descriptor) => `${pid}/fd/${descriptor}`);
    } catch {
      return [];
    }
  });
}
