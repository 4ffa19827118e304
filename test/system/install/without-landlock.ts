// Runs a command as on a kernel without Landlock: its first system call answers ENOSYS.
import { ptr } from "bun:ffi";
import { openLibc } from "../../../runtime/process/libc.ts";

const [PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER] = [22, 38, 2];
const [LANDLOCK_CREATE_RULESET, RETURN_ENOSYS, RETURN_ALLOW] = [444, 0x50026, 0x7fff0000];
const [LOAD_NUMBER, SKIP_UNLESS_EQUAL, RETURN] = [0x20, 0x01000015, 0x06];

const { prctl } = openLibc({ prctl: { args: ["i32", "u64", "u64", "u64", "u64"], returns: "i32" } });
const filter = new Uint32Array(new ArrayBuffer(32));
filter.set([LOAD_NUMBER, 0, SKIP_UNLESS_EQUAL, LANDLOCK_CREATE_RULESET, RETURN, RETURN_ENOSYS, RETURN, RETURN_ALLOW]);
const program = BigUint64Array.of(4n, BigInt(ptr(filter)));
if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ptr(program), 0, 0)) {
  throw new Error("The filter was refused");
}
process.exitCode = await Bun.spawn(process.argv.slice(2), { stdio: ["inherit", "inherit", "inherit"] }).exited;
