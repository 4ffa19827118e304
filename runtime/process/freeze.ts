// Holds every descendant of a process still, on Linux, so that their files can be checked and then used with nothing
// swapped in between. SIGSTOP would not do: a process can arrange its own SIGCONT, by a timer for one. A tracer's stop
// is ended only by the tracer, and a shell's job control does not see it.
import { namesIn } from "../files/missing.ts";
import { TasukuError } from "../protocol/errors.ts";
import { libc, WNOHANG } from "./libc.ts";
import { findDescendants, readProc } from "./process-tree.ts";
import { syscall, syscallNumber } from "./syscalls.ts";

const PTRACE_DETACH = 17;
const PTRACE_SEIZE = 0x4206;
const PTRACE_INTERRUPT = 0x4207;
const ANY_THREAD_WITHOUT_WAITING = 0x40000000 /* __WALL */ | WNOHANG;
const TIMEOUT_MS = 10_000;

/** The letter that `ps` shows, or "" for a thread that is gone. */
function stateOf(thread: number): string {
  const stat = readProc(`${thread}/task/${thread}/stat`);
  return stat === "" ? "" : stat.charAt(stat.lastIndexOf(")") + 2);
}

function threadsBelow(ancestor: number): number[] {
  return findDescendants(ancestor).flatMap(({ pid }) => namesIn(`/proc/${pid}/task`).map(Number));
}

/** A parent in `vfork` can't be stopped until its child execs or exits, but it can't run before that either. */
function waitsForChild(thread: number): boolean {
  if (stateOf(thread) !== "D") return false;
  const current = Number.parseInt(readProc(`${thread}/syscall`), 10);
  return current === syscallNumber("clone") || current === syscallNumber("vfork");
}

export async function freezeDescendants(ancestor: number): Promise<AsyncDisposable> {
  const held = new Set<number>();
  await using thawing = new AsyncDisposableStack();
  thawing.defer(() => release(held));
  // A scan can miss a process that moves to a new pid meanwhile, so two in a row must find everything still.
  for (let quiet = 0, deadline = Date.now() + TIMEOUT_MS; quiet < 2; ) {
    const threads = threadsBelow(ancestor);
    const fresh = threads.filter((thread) => !held.has(thread) && stateOf(thread) !== "Z");
    for (const thread of fresh) {
      if (syscall("ptrace", PTRACE_SEIZE, thread, 0, 0) < 0) continue;
      held.add(thread);
      syscall("ptrace", PTRACE_INTERRUPT, thread, 0, 0);
    }
    const isStill = (thread: number): boolean => ["t", "Z", ""].includes(stateOf(thread)) || waitsForChild(thread);
    quiet = fresh.length === 0 && [...held].every(isStill) ? quiet + 1 : 0;
    if (quiet > 0) continue;
    if (Date.now() > deadline) {
      const hint = "Stop any debugger or strace in the sandbox, and try again.";
      throw new TasukuError("sandbox_running", "The sandbox's processes could not be paused.", { hint });
    }
    await Bun.sleep(1);
  }
  return thawing.move();
}

/** A thread can be detached only once it has stopped, and one that was killed must be reaped. */
async function release(held: Set<number>): Promise<void> {
  const status = new Int32Array(1);
  for (;;) {
    for (const thread of held) {
      const waited = libc.waitpid(thread, status, ANY_THREAD_WITHOUT_WAITING);
      const word = waited > 0 ? (status[0] ?? 0) : 0;
      const isStopped = (word & 0xff) === 0x7f;
      // If it stopped to take a signal, and not for us, it must still get that signal.
      if (isStopped) syscall("ptrace", PTRACE_DETACH, thread, 0, word >> 16 === 0 ? (word >> 8) & 0xff : 0);
      // If it was killed just now, the detach failed, so keep it until it is reaped.
      if (waited !== 0 && !(isStopped && stateOf(thread) === "Z")) held.delete(thread);
    }
    if (held.size === 0) return;
    await Bun.sleep(1);
  }
}
