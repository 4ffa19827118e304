// System V shared memory, which PostgreSQL needs. Its keys and ids are common to the whole machine,
// and Landlock does not cover them. So the launcher creates each segment without a key, keeps the
// step's keys itself, and lets the step name no id but its own.
import { ERRNO } from "../libc.ts";
import { syscallOrThrow } from "../syscalls.ts";
import type { Answer, Handlers, Request } from "./request.ts";
import { IPC_RMID, IPC_STAT, sizeOfSegment } from "./shared-memory.ts";

const IPC_PRIVATE = 0;
const IPC_CREAT = 0o1000;
const IPC_EXCL = 0o2000;
/** The machine has 4,096 by default, for all runs together. */
const MAX_SEGMENTS = 256;

export interface SystemVMemory {
  handlers: Handlers;
  ids(): number[];
}

const sizeOfOwn = (id: number): bigint | undefined => sizeOfSegment(id, process.pid);

export function brokerSystemVMemory(onChange: (id: number, isHeld: boolean) => void): SystemVMemory {
  /** The key of each of the step's segments, by id. */
  const keys = new Map<number, number>();
  const isOwn = (id: number): boolean => keys.has(id) && sizeOfOwn(id) !== undefined;

  const create = (key: number, size: bigint): number => {
    if (keys.size >= MAX_SEGMENTS) for (const id of keys.keys()) if (!isOwn(id) && keys.delete(id)) onChange(id, false);
    if (keys.size >= MAX_SEGMENTS) return -ERRNO.ENOSPC;
    const id = syscallOrThrow("shmget", IPC_PRIVATE, BigInt.asIntN(64, size), IPC_CREAT | 0o600);
    keys.set(id, key);
    onChange(id, true);
    return id;
  };

  const shmget = (request: Request): Answer => {
    const [key, size, flags] = [request.int(0), request.word(1), request.int(2)];
    if (key === IPC_PRIVATE) return create(key, size);
    const [id] = [...keys].find(([other, itsKey]) => itsKey === key && isOwn(other)) ?? [];
    if (id === undefined) return flags & IPC_CREAT ? create(key, size) : -ERRNO.ENOENT;
    if (flags & IPC_CREAT && flags & IPC_EXCL) return -ERRNO.EEXIST;
    return size > (sizeOfOwn(id) ?? 0n) ? -ERRNO.EINVAL : id;
  };

  const shmctl = (request: Request): Answer => {
    const [id, command] = [request.int(0), request.int(1)];
    if (!isOwn(id)) return -ERRNO.EINVAL;
    // A removed segment lasts while it is attached, but its key is free at once.
    if (command === IPC_RMID) keys.set(id, IPC_PRIVATE);
    // The other commands give a segment away, or take the number for an index into all segments.
    return command === IPC_RMID || command === IPC_STAT ? "proceed" : -ERRNO.EPERM;
  };

  return {
    // An id is passed in a register, so the step can't change it after the check.
    handlers: { shmget, shmctl, shmat: (request) => (isOwn(request.int(0)) ? "proceed" : -ERRNO.EINVAL) },
    ids: () => [...keys.keys()],
  };
}
