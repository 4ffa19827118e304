// The broker runs in the launcher. A step's seccomp filter pauses the system calls that Landlock
// can't judge, and the broker checks each one and either makes it for the step or refuses it.
import type { MemoryChange } from "../launcher/messages.ts";
import { ERRNO, libc, POLLHUP, POLLIN, type Watch } from "../libc.ts";
import { metadataHandlers } from "./metadata.ts";
import { brokerNetwork } from "./network.ts";
import { errorAnswer, type Handlers, receiveRequest } from "./request.ts";
import { schedulingHandlers } from "./scheduling.ts";
import { shareFolders } from "./shared-folders.ts";
import { removeSharedMemory } from "./shared-memory.ts";
import { brokerSystemVMemory } from "./system-v-memory.ts";
import { isWithin } from "./toolchain.ts";

export interface Broker extends Disposable {
  watches(): Watch[];
}

/**
 * Answers the calls that a step's seccomp filter sends to `listener`. If the launcher dies, they
 * all fail. `onMemory` is told of shared memory before the step gets it.
 */
export function startBroker(
  listener: number,
  writable: string[],
  proxyPorts: number[],
  onMemory: (change: MemoryChange) => void,
): Broker {
  const isWritable = (location: string): boolean => writable.some((root) => isWithin(location, root));
  const network = brokerNetwork(proxyPorts, isWritable);
  const shared = shareFolders((id, isHeld) => onMemory({ kind: "inodes", id, isHeld }));
  const segments = brokerSystemVMemory((id, isHeld) => onMemory({ kind: "segments", id, isHeld }));
  const handlers: Handlers = {
    ...network.handlers,
    ...shared.handlers,
    ...segments.handlers,
    ...schedulingHandlers,
    ...metadataHandlers((location) => isWritable(location) || shared.isOwn(location)),
  };
  let hasCallers = true;

  const onReady = (events: number): void => {
    hasCallers = !(events & POLLHUP);
    const request = events & POLLIN ? receiveRequest(listener) : undefined;
    try {
      request?.answer((request.name && handlers[request.name]?.(request)) ?? -ERRNO.ENOSYS);
    } catch (error) {
      request?.answer(errorAnswer(error));
    }
  };

  return {
    watches() {
      network.retry();
      shared.releaseRemoved();
      return hasCallers ? [{ descriptor: listener, events: POLLIN, onReady }] : [];
    },
    [Symbol.dispose]() {
      libc.close(listener);
      network[Symbol.dispose]();
      removeSharedMemory({ inodes: shared.inodes(), segments: segments.ids() }, process.pid);
      shared[Symbol.dispose]();
    },
  };
}
