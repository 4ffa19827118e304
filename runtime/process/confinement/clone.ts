// Starts a child process that confines itself before it runs its program.
import { cc, type Pointer } from "bun:ffi";
import { writeSync } from "node:fs";
import { constants } from "node:os";
import { cString, errno, errnoAddress, libc, openLibc } from "../libc.ts";
import { type Argument, SyscallError, type SyscallName, syscallNumber, syscallOrThrow, toWord } from "../syscalls.ts";

/**
 * No JavaScript can run between `clone` and `execve`, so this C function makes a prepared list of
 * system calls there. Bun's built-in compiler builds it in a millisecond, with no header or
 * library. Confining a thread of the launcher instead would let the step reach that thread, and
 * with it the launcher's memory.
 */
const SOURCE = `
struct call { long number, args[6], result; };
struct plan { long (*syscall)(long, ...); int *error; struct call calls[1]; };
static int follow(struct plan *plan) {
  for (struct call *call = plan->calls; ; call++) {
    long *a = call->args;
    call->result = plan->syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (call->result == -1) { call->result = -*plan->error; return 127; }
  }
}
void *entry(void) { return follow; }
`;
const HEADER_WORDS = 2;
const CALL_WORDS = 8;
const SHARE_MEMORY_AND_DESCRIPTORS_UNTIL_EXEC = 0x100 /* VM */ | 0x400 /* FILES */ | 0x4000 /* VFORK */;
const SIG_SETMASK = 2;
const { SIGCHLD, SIGKILL, SIGSTOP } = constants.signals;

/** Keeps the garbage collector from freeing memory that only native code points to. */
const retained: unknown[] = [];

export type Call = [name: SyscallName, ...args: Argument[]];

/**
 * Starts a child that makes `calls`, of which the last is `execve`, with default signal handling.
 * Gives each call's result, up to the first that failed. The child shares the launcher's
 * descriptors until a call unshares them.
 */
export type Cloner = (calls: Call[]) => { pid: number; results: number[] };

export function createCloner(): Cloner {
  const native = openLibc({
    clone: { args: ["ptr", "u64", "i32", "ptr"], returns: "i32" },
    dlsym: { args: ["ptr", "ptr"], returns: "u64" },
  });
  const entry = compile();
  const header = [BigInt(native.dlsym(null, cString("syscall"))), BigInt(errnoAddress)];
  const stack = new Uint8Array(new ArrayBuffer(64 * 1024));
  const [allSignals, previous] = [BigInt64Array.of(-1n), new BigUint64Array(1)];
  const zeros = new BigUint64Array(4);
  retained.push(zeros);
  const signals = Array.from({ length: 64 }, (_, index) => index + 1).filter((n) => n !== SIGKILL && n !== SIGSTOP);
  const resets = encode([
    ...signals.map((signal): Call => ["rt_sigaction", signal, zeros, 0, 8]),
    ["rt_sigprocmask", SIG_SETMASK, zeros, 0, 8],
  ]);

  return (calls) => {
    const plan = BigInt64Array.from([...header, ...resets, ...encode(calls)]);
    const top = (toWord(stack) + BigInt(stack.length)) & ~15n;
    // Block signals: the child shares our memory, so our handlers must not run in it.
    syscallOrThrow("rt_sigprocmask", SIG_SETMASK, allSignals, previous, 8);
    const pid = native.clone(entry, top, SHARE_MEMORY_AND_DESCRIPTORS_UNTIL_EXEC | SIGCHLD, plan);
    const failure = errno();
    syscallOrThrow("rt_sigprocmask", SIG_SETMASK, previous, 0, 8);
    if (pid < 0) throw new SyscallError(failure, "clone");
    const first = HEADER_WORDS + resets.length;
    return { pid, results: calls.map((_, index) => Number(plan[first + (index + 1) * CALL_WORDS - 1])) };
  };
}

function encode(calls: Call[]): bigint[] {
  return calls.flatMap(([name, ...args]) => {
    const words = [BigInt(syscallNumber(name) ?? -1), ...args.map(toWord)];
    return [...words, ...Array<bigint>(CALL_WORDS - words.length).fill(0n)];
  });
}

function compile(): Pointer {
  const file = syscallOrThrow("memfd_create", cString("clone.c"), 1);
  writeSync(file, SOURCE);
  const symbols = { entry: { args: [], returns: "ptr" } } as const;
  const library = cc({ source: `/proc/self/fd/${file}`, flags: ["-nostdlib", "-nostdinc"], symbols });
  libc.close(file);
  retained.push(library);
  return library.symbols.entry() as Pointer;
}
