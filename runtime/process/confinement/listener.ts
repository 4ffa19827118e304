// Puts a child under a seccomp filter whose listener stays with us, for the launcher and the write guard alike.
import { ERRNO } from "../libc.ts";
import { syscall, toWord } from "../syscalls.ts";
import type { Call } from "./clone.ts";

const SECCOMP_SET_MODE_FILTER = 1;
const NEW_LISTENER = 1 << 3;
/** Once we have taken a call, only a fatal signal interrupts it. */
const WAIT_KILLABLE_RECV = 1 << 5;
const CLOSE_RANGE_UNSHARE = 2;
const LAST_DESCRIPTOR = 0x7fffffff;
const HEADER_BYTES = 16;

/** The call's result is the listener. */
export function installFilter(filter: Uint32Array): Call {
  // Test for the flag by passing no filter: a kernel that knows it fails with EFAULT, and an older one with EINVAL.
  const killable = syscall("seccomp", SECCOMP_SET_MODE_FILTER, NEW_LISTENER | WAIT_KILLABLE_RECV, 0) === -ERRNO.EFAULT;
  const flags = NEW_LISTENER | (killable ? WAIT_KILLABLE_RECV : 0);
  return ["seccomp", SECCOMP_SET_MODE_FILTER, flags, filterProgram(filter)];
}

/** A `struct sock_fprog`, followed by the instructions that it points to, so that they can't be freed before it is. */
function filterProgram(filter: Uint32Array): BigUint64Array {
  const program = new BigUint64Array(new ArrayBuffer(HEADER_BYTES + filter.byteLength));
  new Uint32Array(program.buffer, HEADER_BYTES).set(filter);
  program.set([BigInt(filter.length / 2), toWord(program) + BigInt(HEADER_BYTES)]);
  return program;
}

/**
 * Leaves the child with `stdio` as its only descriptors. It shares ours until these calls, so a listener that it made
 * before them stays open for us.
 */
export function keepOnlyStdio(stdio: readonly number[]): Call[] {
  return [
    ["close_range", LAST_DESCRIPTOR, LAST_DESCRIPTOR, CLOSE_RANGE_UNSHARE],
    ...stdio.map((source, target): Call => ["dup3", source, target, 0]),
    ["close_range", stdio.length, LAST_DESCRIPTOR, 0],
  ];
}
