// Makes a step's `connect` calls for it. The launcher has one thread and must never block, so a
// blocking connect is retried on each turn of its loop until it finishes.
import { ERRNO, POLLOUT, poll } from "../libc.ts";
import { syscall } from "../syscalls.ts";
import { O_NONBLOCK } from "./constants.ts";
import type { HeldSocket, HeldSockets } from "./held-sockets.ts";
import { type Answer, errorAnswer, type Request } from "./request.ts";

const F_GETFL = 3;
const F_SETFL = 4;

/**
 * Connects without blocking, even a socket that the step made blocking: the launcher must stay free
 * to end it.
 */
export function connectNow({ descriptor }: HeldSocket, address: Buffer): number {
  const flags = syscall("fcntl", descriptor, F_GETFL);
  const attempt = (): number => syscall("connect", descriptor, address, address.length);
  syscall("fcntl", descriptor, F_SETFL, flags | O_NONBLOCK);
  let result = attempt();
  // On loopback the handshake is usually over already, and a second call gives its outcome.
  if (result === -ERRNO.EINPROGRESS && poll([{ descriptor, events: POLLOUT, onReady() {} }], 0)) result = attempt();
  syscall("fcntl", descriptor, F_SETFL, flags);
  return result;
}

export interface Connector {
  /**
   * `attempt` checks the address and connects. It is repeated while the listener's queue is full.
   */
  start(request: Request, socket: HeldSocket, attempt: () => number): Answer;
  retry(): void;
}

export function createConnector(sockets: HeldSockets): Connector {
  let blocked: (() => boolean)[] = [];
  const isPending = (result: number): boolean => [ERRNO.EINPROGRESS, ERRNO.EALREADY, ERRNO.EAGAIN].includes(-result);

  return {
    start(request, socket, attempt) {
      const blocking = !(syscall("fcntl", socket.descriptor, F_GETFL) & O_NONBLOCK);
      /** Returns whether the caller must keep waiting. */
      const advance = (): boolean => {
        if (!request.waiting()) return false;
        const result = sockets.find(request) === socket ? attempt() : -ERRNO.EISCONN;
        if (blocking && isPending(result)) return true;
        // Release our copy before answering, so that the socket really closes when the step closes
        // it.
        if (result === 0 || result === -ERRNO.EINPROGRESS) sockets.release(socket);
        request.answer(result);
        return false;
      };
      const step = (): boolean => {
        try {
          if (advance()) return true;
        } catch (error) {
          request.answer(errorAnswer(error));
        }
        return false;
      };
      if (step()) blocked.push(step);
      return "handled";
    },
    retry() {
      blocked = blocked.filter((step) => step());
    },
  };
}
