// Landlock is the kernel's access control for unprivileged processes. A ruleset denies every kind
// of access that it handles, except below the paths that are added to it.
import { cString, ERRNO, libc } from "../libc.ts";
import { SyscallError, syscall, syscallOrThrow } from "../syscalls.ts";
import { AT_FDCWD, O_CLOEXEC, O_PATH } from "./constants.ts";

const EXECUTE = 1 << 0;
const WRITE_FILE = 1 << 1;
const READ_FILE = 1 << 2;
const READ_DIR = 1 << 3;
const REMOVE_FILE = 1 << 5;
const MAKE_CHAR = 1 << 6;
const MAKE_REG = 1 << 8;
const MAKE_BLOCK = 1 << 11;
const TRUNCATE = 1 << 14;
const IOCTL_DEV = 1 << 15;
const FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV;
const CONNECT_TCP = 1 << 1;
const SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11;
const RULE_PATH_BENEATH = 1;

export const ACCESS = {
  read: EXECUTE | READ_FILE | READ_DIR,
  list: READ_DIR,
  write: ~(MAKE_CHAR | MAKE_BLOCK),
  device: READ_FILE | WRITE_FILE | TRUNCATE | IOCTL_DEV,
  /** Allows creating and removing files, but not opening them. */
  names: MAKE_REG | REMOVE_FILE,
};

/**
 * The kinds of access that we restrict with this Landlock version. A kernel rejects a right that it
 * does not know.
 */
export function handledAccess(abi: number): { files: number; network: number; scopes: number } {
  const fileRightCount = abi >= 5 ? 16 : abi >= 3 ? 15 : abi >= 2 ? 14 : 13;
  return {
    files: (1 << fileRightCount) - 1,
    // No port is ever granted. The launcher makes each connection, and this rule is a second line
    // of defence.
    network: abi >= 4 ? CONNECT_TCP : 0,
    scopes: abi >= 6 ? SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS : 0,
  };
}

export interface Ruleset extends Disposable {
  descriptor: number;
  /** Skips a path that is missing, or that the launcher itself can't open. */
  allow(paths: string[], access: number): void;
}

export function createRuleset(abi: number): Ruleset {
  const { files, network, scopes } = handledAccess(abi);
  const attributes = BigUint64Array.from([files, network, scopes].map(BigInt));
  const descriptor = syscallOrThrow("landlock_create_ruleset", attributes, attributes.byteLength, 0);
  const add = (target: number, access: number): number =>
    syscall("landlock_add_rule", descriptor, RULE_PATH_BENEATH, Int32Array.of(access & files, 0, target), 0);
  return {
    descriptor,
    allow(paths, access) {
      for (const path of paths) {
        const target = syscall("openat", AT_FDCWD, cString(path), O_PATH | O_CLOEXEC);
        if (target < 0) continue;
        let result = add(target, access);
        if (result === -ERRNO.EINVAL) result = add(target, access & FILE_RIGHTS);
        libc.close(target);
        if (result < 0) throw new SyscallError(-result, `The Landlock rule for ${path}`);
      }
    },
    [Symbol.dispose]: () => void libc.close(descriptor),
  };
}
