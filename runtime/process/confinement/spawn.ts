// Starts a step under confinement: no capabilities, a Landlock ruleset for its files, and a seccomp
// filter whose open questions go to the broker.

import { TasukuError } from "../../protocol/errors.ts";
import type { HostPaths, MemoryChange } from "../launcher/messages.ts";
import type { Spawner } from "../launcher/step-spawn.ts";
import { ERRNO, errnoName, libc } from "../libc.ts";
import { type Architecture, SyscallError, syscall, syscallOrThrow } from "../syscalls.ts";
import { startBroker } from "./broker.ts";
import { type Call, createCloner } from "./clone.ts";
import { PR_SET_NO_NEW_PRIVS } from "./constants.ts";
import { buildFilter } from "./filter.ts";
import { ACCESS, createRuleset } from "./landlock.ts";
import { installFilter, keepOnlyStdio } from "./listener.ts";
import { SHARED_MEMORY } from "./shared-memory.ts";
import { isWithin, realPaths, sourcePaths, toolchainPaths } from "./toolchain.ts";

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx"].map((name) => `/dev/${name}`);
const PR_CAPBSET_DROP = 24;
const CAPABILITY_VERSION_3 = 0x20080522;

/**
 * Drops this thread's capabilities permanently, so that neither a step nor a call made for it has
 * any.
 */
function dropPrivileges(): void {
  // Only root may shrink the bounding set. With no_new_privs, nothing can be gained from it anyway.
  for (let capability = 0; syscall("prctl", PR_CAPBSET_DROP, capability) === 0; capability++);
  syscallOrThrow("capset", Uint32Array.of(CAPABILITY_VERSION_3, 0), new Uint32Array(6));
  syscallOrThrow("prctl", PR_SET_NO_NEW_PRIVS, 1);
}

export function createConfinedSpawner(hostPaths: HostPaths, onMemory: (change: MemoryChange) => void): Spawner {
  const abi = Math.min(syscallOrThrow("landlock_create_ruleset", 0, 0, 1), hostPaths.maxLandlockAbi ?? Infinity);
  dropPrivileges();
  const clone = createCloner();
  const toolchain = toolchainPaths(hostPaths);
  const source = sourcePaths(hostPaths);
  // If a hidden folder is under /dev/shm, the right to remove files there would apply to it too.
  const sharesMemory = !realPaths(hostPaths.hidden).some((path) => isWithin(path, SHARED_MEMORY));
  const filter = buildFilter(process.arch as Architecture, abi);

  return ({ path, argv, env }, stdio, { confinement: { read, write, proxyPort, forwardPorts = [], startsHelper } }) => {
    // An earlier step could have put a link in place of a path that lies inside a writable folder.
    const outermost = (other: string): boolean => !write.some((root) => root !== other && isWithin(other, root));
    const writable = realPaths(write.filter(outermost));
    using ruleset = createRuleset(abi);
    ruleset.allow([...toolchain, ...read.filter(outermost)], ACCESS.read);
    if (proxyPort === undefined || startsHelper) {
      ruleset.allow(source.read, ACCESS.read);
      ruleset.allow(source.list, ACCESS.list);
    }
    ruleset.allow(DEVICES, ACCESS.device);
    if (sharesMemory) ruleset.allow([SHARED_MEMORY], ACCESS.names);
    ruleset.allow(writable, ACCESS.write);

    const calls: Call[] = [
      installFilter(filter),
      ["landlock_restrict_self", ruleset.descriptor, 0],
      ...keepOnlyStdio(stdio),
      ["setpgid", 0, 0],
      ["execve", path, argv, env],
    ];
    const { pid, results } = clone(calls);
    const [listener = 0] = results;
    const failed = results.findIndex((result) => result < 0);
    if (failed === -1 && listener > 0)
      return { pid, ...startBroker(listener, writable, [proxyPort ?? [], forwardPorts].flat(), onMemory) };

    libc.waitpid(pid, null, 0);
    if (listener > 0) libc.close(listener);
    const [name, errno] = [calls[failed]?.[0] ?? "clone", -(results[failed] ?? -ERRNO.EINTR)];
    if (name === "execve") throw new SyscallError(errno, name);
    throw new TasukuError("isolation_unavailable", `The command can't be confined: ${name} gave ${errnoName(errno)}.`);
  };
}
