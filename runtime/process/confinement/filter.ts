// Builds the seccomp filter. It decides a call itself where the call's number and integer arguments
// are enough, and sends the rest to the launcher.
import { ERRNO } from "../libc.ts";
import { type Architecture, type SyscallName, syscallNumber } from "../syscalls.ts";
import * as C from "./constants.ts";

export const ALLOW = 0x7fff0000;
export const ASK = C.SECCOMP_RET_USER_NOTIF;
export const fail = (errno: number): number => 0x50000 | errno;

/** Holds if the low 32 bits of an argument, masked, equal `value`. */
type Test = [argument: number, value: number, mask?: number];
/** The first rule of a call whose tests all hold decides. Without one, the call is allowed. */
export type Rule = [name: SyscallName, action: number, ...tests: Test[]];

const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };
/** fchmodat2. Later calls (setxattrat among them) and the x32 ABI look unimplemented, so programs fall back. */
const LAST_KNOWN_CALL = 452;
const CLONE_NEWUSER = 0x10000000;
const MSG_FASTOPEN = 0x20000000;
const TCP_FASTOPEN_CONNECT = 30;
const PR_SET_DUMPABLE = 4;
const NETLINK_ROUTE = 0;
const FORBIDDEN_IOCTLS = {
  TIOCSTI: 0x5412,
  FS_IOC_SETFLAGS: 0x40086602,
  FS_IOC_SETVERSION: 0x40087602,
  EXT4_IOC_SETVERSION: 0x40086604,
  FS_IOC_FSSETXATTR: 0x401c5820,
  FS_IOC_ENABLE_VERITY: 0x40806685,
};

const each = (action: number, names: SyscallName[], ...tests: Test[]): Rule[] =>
  names.map((name) => [name, action, ...tests]);
const hasFlag = (argument: number, flag: number): Test => [argument, flag, flag];
const ofType = (type: number): Test => [1, type, C.SOCK_TYPE_MASK];

const NETWORK: Rule[] = [
  ["socket", ALLOW, [0, C.AF_NETLINK], [2, NETLINK_ROUTE]],
  ...each(ASK, ["socket", "bind", "listen", "connect"]),
  // Datagram pairs are refused, because such a socket can still send to any address.
  ["socketpair", ALLOW, [0, C.AF_UNIX], ofType(C.SOCK_STREAM)],
  ["socketpair", ALLOW, [0, C.AF_UNIX], ofType(C.SOCK_SEQPACKET)],
  ["socketpair", fail(ERRNO.EPROTONOSUPPORT)],
  // Fast Open connects without `connect`, or later than it.
  ...each(fail(ERRNO.EOPNOTSUPP), ["sendto", "sendmmsg"], hasFlag(3, MSG_FASTOPEN)),
  ["sendmsg", fail(ERRNO.EOPNOTSUPP), hasFlag(2, MSG_FASTOPEN)],
  ["setsockopt", fail(ERRNO.EOPNOTSUPP), [1, C.IPPROTO_TCP], [2, TCP_FASTOPEN_CONNECT]],
];

const FILES: Rule[] = [
  ...each(ASK, ["chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"]),
  ...each(ASK, ["utime", "utimes", "futimesat", "utimensat"]),
  ...each(fail(ERRNO.EOPNOTSUPP), ["setxattr", "lsetxattr", "fsetxattr"]),
  ...each(fail(ERRNO.EOPNOTSUPP), ["removexattr", "lremovexattr", "fremovexattr"]),
  ...Object.values(FORBIDDEN_IOCTLS).map((request): Rule => ["ioctl", fail(ERRNO.EPERM), [1, request]]),
  ["ioctl", ASK, [1, C.TIOCGPTPEER]],
];

const SCHEDULING: SyscallName[] = ["sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"];
const PROCESSES: Rule[] = [
  ...each(ALLOW, ["prlimit64", ...SCHEDULING], [0, 0]),
  ...each(ASK, ["prlimit64", ...SCHEDULING, "setpriority", "ioprio_set"]),
  // A user namespace would give the run capabilities. clone3 hides its flags from a filter.
  ...each(fail(ERRNO.EPERM), ["clone", "unshare"], hasFlag(0, CLONE_NEWUSER)),
  ["clone3", fail(ERRNO.ENOSYS)],
  // Succeeds with no effect: the launcher could not read the calls of a process that is not dumpable.
  ["prctl", fail(0), [0, PR_SET_DUMPABLE]],
];

const SHARED_BY_USER: Rule[] = [
  ...each(fail(ERRNO.ENOSYS), ["io_uring_setup", "io_uring_enter", "io_uring_register"]),
  ...each(fail(ERRNO.ENOSYS), ["add_key", "keyctl", "request_key", "mq_open", "mq_unlink"]),
  ...each(ASK, ["shmget", "shmat", "shmctl"]),
  ...each(fail(ERRNO.ENOSYS), ["semget", "semop", "semtimedop", "semctl"]),
  ...each(fail(ERRNO.ENOSYS), ["msgget", "msgsnd", "msgrcv", "msgctl"]),
  ...each(fail(ERRNO.EPERM), ["bpf", "fanotify_init", "perf_event_open", "setns", "syslog", "userfaultfd"]),
];

/** Only the opens that look like those of a terminal or of shared memory wait for the launcher. */
function openRules(name: SyscallName, flags: number, architecture: Architecture, abi: number): Rule[] {
  const truncating = [0, C.O_ACCMODE].map(
    (mode): Rule => [name, fail(ERRNO.EACCES), [flags, mode | C.O_TRUNC, C.O_ACCMODE | C.O_TRUNC]],
  );
  const asking = [C.O_NOCTTY, C.O_EXCL, C.NOFOLLOW_ON[architecture]].map(
    (flag): Rule => [name, ASK, [flags, C.O_RDWR | flag, C.O_ACCMODE | flag]],
  );
  return abi < 3 ? [...truncating, ...asking] : asking;
}

const LOAD = 0x20;
const AND = 0x54;
const JUMP_IF_EQUAL = 0x15;
const JUMP_IF_GREATER = 0x25;
const RETURN = 0x06;
type Instruction = [code: number, value: number, ifTrue?: number, ifFalse?: number];

function compileRule([, action, ...tests]: Rule): Instruction[] {
  const checks = tests.flatMap(([argument, value, mask = 0xffffffff], index): Instruction[] => [
    [LOAD, 16 + argument * 8],
    [AND, mask],
    [JUMP_IF_EQUAL, value, 0, (tests.length - index - 1) * 3 + 1],
  ]);
  return [...checks, [RETURN, action]];
}

export function buildFilter(architecture: Architecture, abi: number): Uint32Array {
  const rules: Rule[] = [
    ...openRules("openat", 2, architecture, abi),
    ...openRules("open", 1, architecture, abi),
    ...[...NETWORK, ...FILES, ...PROCESSES, ...SHARED_BY_USER],
    // Before its third version, Landlock lets any file be truncated.
    ...(abi < 3 ? [...each(ASK, ["truncate"]), ...each(fail(ERRNO.ENOSYS), ["openat2"])] : []),
  ];
  return compileFilter(rules, architecture, fail(ERRNO.ENOSYS));
}

/** The program in classic BPF, as two words an instruction. `unknown` is for newer calls and other architectures. */
export function compileFilter(rules: Rule[], architecture: Architecture, unknown: number): Uint32Array {
  const program: Instruction[] = [
    [LOAD, 4],
    [JUMP_IF_EQUAL, AUDIT_ARCH[architecture], 1, 0],
    [RETURN, unknown],
    [LOAD, 0],
    [JUMP_IF_GREATER, LAST_KNOWN_CALL, 0, 1],
    [RETURN, unknown],
  ];
  for (const [name, group] of Map.groupBy(rules, ([call]) => call)) {
    const number = syscallNumber(name, architecture);
    const body = group.flatMap(compileRule);
    if (group.at(-1)?.length !== 2) body.push([RETURN, ALLOW]);
    if (number !== undefined) program.push([JUMP_IF_EQUAL, number, 0, body.length], ...body);
  }
  program.push([RETURN, ALLOW]);
  return Uint32Array.from(
    program.flatMap(([code, value, yes = 0, no = 0]) => [code | (yes << 16) | (no << 24), value]),
  );
}
