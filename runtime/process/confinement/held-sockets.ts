// To connect a step's socket, the launcher needs a descriptor for it, and the usual seccomp profile
// of a container forbids taking one (pidfd_getfd). So the launcher creates each socket itself, and
// keeps a copy until the socket connects or listens.
import { fstatSync } from "node:fs";
import { ERRNO, libc } from "../libc.ts";
import { SyscallError } from "../syscalls.ts";
import { linkTarget, type Request, stepDescriptors } from "./request.ts";

const MIN_SWEEP_SIZE = 128;

export interface HeldSocket {
  descriptor: number;
  inode: number;
  /** Where the step was last seen to have it, as `PID/fd/N`. */
  seenAt: string;
  mayBeBound: boolean;
  /** A UDP socket, which may neither bind nor connect. */
  isMute: boolean;
}

export interface HeldSockets extends Disposable {
  hold(descriptor: number, seenAt: string, isMute: boolean): void;
  /**
   * The socket in a call's first argument, if we still hold it. Throws if that argument is not a
   * socket.
   */
  find(request: Request): HeldSocket | undefined;
  release(socket: HeldSocket): void;
  /**
   * Frees the addresses of sockets that the step bound and then closed, as it does to find a free
   * port.
   */
  releaseAbandonedAddresses(): void;
}

function inodeAt(descriptor: string): number {
  return Number(/^socket:\[(\d+)\]$/.exec(linkTarget(`/proc/${descriptor}`))?.[1] ?? 0);
}

export function holdSockets(): HeldSockets {
  const held = new Map<number, HeldSocket>();
  let sweepAt = MIN_SWEEP_SIZE;

  const release = ({ inode, descriptor }: HeldSocket): void => void (held.delete(inode) && libc.close(descriptor));

  const sweep = (candidates: HeldSocket[]): void => {
    const moved = candidates.filter(({ inode, seenAt }) => inodeAt(seenAt) !== inode);
    if (moved.length === 0) return;
    const places = new Map(stepDescriptors().map((descriptor) => [inodeAt(descriptor), descriptor]));
    for (const socket of moved) {
      const place = places.get(socket.inode);
      if (place === undefined) release(socket);
      else socket.seenAt = place;
    }
  };

  return {
    release,
    hold(descriptor, seenAt, isMute) {
      if (held.size >= sweepAt) {
        sweep([...held.values()]);
        sweepAt = held.size + MIN_SWEEP_SIZE;
      }
      const inode = fstatSync(descriptor).ino;
      held.set(inode, { descriptor, inode, seenAt, mayBeBound: false, isMute });
    },
    find(request) {
      const inode = inodeAt(`${request.pid}/fd/${request.int(0)}`);
      if (inode === 0) throw new SyscallError(ERRNO.ENOTSOCK);
      return held.get(inode);
    },
    releaseAbandonedAddresses: () => sweep([...held.values()].filter(({ mayBeBound }) => mayBeBound)),
    [Symbol.dispose]: () => [...held.values()].forEach(release),
  };
}
