// Raw Linux system calls, for those that the C library does not wrap or that a seccomp filter must
// name by number.
import { ptr } from "bun:ffi";
import { errno, errnoName, openLibc } from "./libc.ts";

export type Architecture = "x64" | "arm64";

/** Linux's numbers on x86-64 and on arm64, which lacks the older calls. */
const NUMBERS = {
  add_key: [248, 217],
  bind: [49, 200],
  bpf: [321, 280],
  capset: [126, 91],
  chmod: [90, undefined],
  chown: [92, undefined],
  clone: [56, 220],
  clone3: [435, 435],
  close_range: [436, 436],
  connect: [42, 203],
  creat: [85, undefined],
  dup3: [292, 24],
  execve: [59, 221],
  fallocate: [285, 47],
  fanotify_init: [300, 262],
  fchmod: [91, 52],
  fchmodat: [268, 53],
  fchmodat2: [452, 452],
  fchown: [93, 55],
  fchownat: [260, 54],
  fcntl: [72, 25],
  fremovexattr: [199, 16],
  fsetxattr: [190, 7],
  ftruncate: [77, 46],
  futimesat: [261, undefined],
  getsockname: [51, 204],
  getsockopt: [55, 209],
  getxattr: [191, 8],
  io_uring_enter: [426, 426],
  io_uring_register: [427, 427],
  io_uring_setup: [425, 425],
  ioctl: [16, 29],
  ioprio_set: [251, 30],
  keyctl: [250, 219],
  landlock_add_rule: [445, 445],
  landlock_create_ruleset: [444, 444],
  landlock_restrict_self: [446, 446],
  lchown: [94, undefined],
  link: [86, undefined],
  linkat: [265, 37],
  listen: [50, 201],
  lremovexattr: [198, 15],
  lsetxattr: [189, 6],
  memfd_create: [319, 279],
  mq_open: [240, 180],
  mq_unlink: [241, 181],
  msgctl: [71, 187],
  msgget: [68, 186],
  msgrcv: [70, 188],
  msgsnd: [69, 189],
  open: [2, undefined],
  openat: [257, 56],
  openat2: [437, 437],
  perf_event_open: [298, 241],
  pidfd_open: [434, 434],
  prctl: [157, 167],
  prlimit64: [302, 261],
  process_vm_readv: [310, 270],
  ptrace: [101, 117],
  pwrite64: [18, 68],
  pwritev: [296, 70],
  pwritev2: [328, 287],
  removexattr: [197, 14],
  rename: [82, undefined],
  renameat: [264, 38],
  renameat2: [316, 276],
  request_key: [249, 218],
  rt_sigaction: [13, 134],
  rt_sigprocmask: [14, 135],
  sched_setaffinity: [203, 122],
  sched_setattr: [314, 274],
  sched_setparam: [142, 118],
  sched_setscheduler: [144, 119],
  seccomp: [317, 277],
  semctl: [66, 191],
  semget: [64, 190],
  semop: [65, 193],
  semtimedop: [220, 192],
  sendmmsg: [307, 269],
  sendmsg: [46, 211],
  sendto: [44, 206],
  setns: [308, 268],
  setpgid: [109, 154],
  setpriority: [141, 140],
  setsid: [112, 157],
  setsockopt: [54, 208],
  setxattr: [188, 5],
  shmat: [30, 196],
  shmctl: [31, 195],
  shmget: [29, 194],
  shutdown: [48, 210],
  socket: [41, 198],
  socketpair: [53, 199],
  symlink: [88, undefined],
  symlinkat: [266, 36],
  syslog: [103, 116],
  truncate: [76, 45],
  unlink: [87, undefined],
  unlinkat: [263, 35],
  unshare: [272, 97],
  userfaultfd: [323, 282],
  utime: [132, undefined],
  utimensat: [280, 88],
  utimes: [235, undefined],
  vfork: [58, undefined],
  write: [1, 64],
  writev: [20, 66],
} as const;

export type SyscallName = keyof typeof NUMBERS;
export const SYSCALL_NAMES = Object.keys(NUMBERS) as SyscallName[];

export function syscallNumber(name: SyscallName, architecture: string = process.arch): number | undefined {
  return NUMBERS[name][architecture === "arm64" ? 1 : 0];
}

/** A view is passed by its address. */
export type Argument = number | bigint | NodeJS.TypedArray;

export function toWord(argument: Argument): bigint {
  return BigInt(typeof argument === "object" ? ptr(argument) : argument);
}

const { syscall: invoke } = openLibc({
  syscall: { args: ["i64", "i64", "i64", "i64", "i64", "i64", "i64"], returns: "i32" },
});

/** Keeps the latest views alive while the kernel holds only their addresses. */
const inUse: { args: Argument[] } = { args: [] };

/** Returns what the kernel does: the result, or the error's number negated. */
export function syscall(name: SyscallName, ...args: Argument[]): number {
  inUse.args = args;
  const [a = 0n, b = 0n, c = 0n, d = 0n, e = 0n, f = 0n] = args.map(toWord);
  const result = invoke(syscallNumber(name) ?? -1, a, b, c, d, e, f);
  return result === -1 ? -errno() : result;
}

export class SyscallError extends Error {
  readonly errno: number;
  readonly code: string;

  constructor(number: number, what = "A system call") {
    super(`${what} failed with ${errnoName(number)}`);
    this.errno = number;
    this.code = errnoName(number);
  }
}

export function syscallOrThrow(name: SyscallName, ...args: Argument[]): number {
  const result = syscall(name, ...args);
  if (result < 0) throw new SyscallError(-result, name);
  return result;
}
