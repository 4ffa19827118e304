// /dev/pts and /dev/shm hold the terminals and shared memory of all runs. Landlock stops a step
// from opening any of them, and the launcher opens the step's own for it.
import { fstatSync, lstatSync, rmSync } from "node:fs";
import { ERRNO, libc } from "../libc.ts";
import { readProc } from "../process-tree.ts";
import * as C from "./constants.ts";
import { type Answer, type Handlers, linkTarget, openFile, type Request, stepDescriptors } from "./request.ts";

const RELEASE_INTERVAL_MS = 50;

export interface SharedFolders extends Disposable {
  handlers: Handlers;
  isOwn(location: string): boolean;
  /** Of the step's files in /dev/shm. */
  inodes(): number[];
  /** Call this often, so that the memory of a removed file is freed. */
  releaseRemoved(): void;
}

/** The number of the terminal whose master is `PID/fd/N`. */
function terminalOf(descriptor: string): string | undefined {
  if (!linkTarget(`/proc/${descriptor}`).endsWith("/ptmx")) return undefined;
  return /^tty-index:\s*(\d+)/m.exec(readProc(descriptor.replace("/fd/", "/fdinfo/")))?.[1];
}

function isOwnTerminal(path: string): boolean {
  const number = /^\/dev\/pts\/(\d+)$/.exec(path)?.[1];
  return number !== undefined && stepDescriptors().some((descriptor) => terminalOf(descriptor) === number);
}

function handOver(request: Request, descriptor: number, flags: number): Answer {
  request.give(descriptor, flags);
  libc.close(descriptor);
  return "handled";
}

export function shareFolders(onChange: (inode: number, isHeld: boolean) => void): SharedFolders {
  /**
   * Tracked by inode, because a semaphore is created under one name and then linked to another.
   * The launcher keeps each open, which is how the server knows whose memory it is.
   */
  const created = new Map<number, number>();
  let releaseAt = 0;
  const isOwnMemory = (path: string): boolean => created.has(lstatSync(path, { throwIfNoEntry: false })?.ino ?? -1);

  const openTerminal = (request: Request, path: string, flags: number): Answer =>
    handOver(request, openFile(path, (flags & (C.O_ACCMODE | C.O_NONBLOCK)) | C.O_NOCTTY), flags);

  const openMemory = (request: Request, path: string, flags: number): Answer => {
    const common = C.O_RDWR | C.O_NOFOLLOW | C.O_NONBLOCK;
    if (!(flags & C.O_EXCL) && isOwnMemory(path)) {
      const descriptor = openFile(path, common | (flags & C.O_TRUNC));
      if (created.has(fstatSync(descriptor).ino)) return handOver(request, descriptor, flags);
      libc.close(descriptor);
    }
    if (!(flags & C.O_CREAT)) return "proceed";
    const descriptor = openFile(path, common | C.O_CREAT | C.O_EXCL, 0o600);
    try {
      // Not a copy of the step's descriptor, which would keep the step's locks.
      created.set(fstatSync(descriptor).ino, openFile(`/proc/self/fd/${descriptor}`, C.O_PATH));
    } catch (error) {
      libc.close(descriptor);
      rmSync(path, { force: true });
      throw error;
    }
    onChange(fstatSync(descriptor).ino, true);
    return handOver(request, descriptor, flags);
  };

  const open = (request: Request, index: number): Answer => {
    const [path, flags] = [request.text(index), request.int(index + 1)];
    if (isOwnTerminal(path)) return openTerminal(request, path, flags);
    return /^\/dev\/shm\/[^/]+$/.test(path) ? openMemory(request, path, flags) : "proceed";
  };

  return {
    isOwn: isOwnTerminal,
    inodes: () => [...created.keys()],
    releaseRemoved() {
      if (created.size === 0 || performance.now() < releaseAt) return;
      releaseAt = performance.now() + RELEASE_INTERVAL_MS;
      for (const [inode, descriptor] of created) {
        if (fstatSync(descriptor).nlink > 0) continue;
        created.delete(inode);
        libc.close(descriptor);
        onChange(inode, false);
      }
    },
    handlers: {
      open: (request) => open(request, 0),
      openat: (request) => open(request, 1),
      ioctl(request) {
        const number = terminalOf(`${request.pid}/fd/${request.int(0)}`);
        return number === undefined ? -ERRNO.ENOTTY : openTerminal(request, `/dev/pts/${number}`, request.int(2));
      },
    },
    [Symbol.dispose]() {
      for (const descriptor of created.values()) libc.close(descriptor);
    },
  };
}
