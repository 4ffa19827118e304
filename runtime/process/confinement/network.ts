// A step may connect only to its proxy and to its own listening sockets. Each connection is checked
// as it is made, so a service that starts after the step is blocked too.
import { cString, ERRNO, libc } from "../libc.ts";
import { readProc } from "../process-tree.ts";
import { syscall, syscallOrThrow } from "../syscalls.ts";
import { connectNow, createConnector } from "./connector.ts";
import * as C from "./constants.ts";
import { type HeldSocket, holdSockets } from "./held-sockets.ts";
import { listenersOn } from "./listeners.ts";
import { isUdp, muteSocket } from "./mute-socket.ts";
import { type Answer, type Handlers, pinFile, type Request } from "./request.ts";
import { localAddress, MAX_ADDRESS_BYTES, parseAddress } from "./socket-address.ts";

export interface Network extends Disposable {
  handlers: Handlers;
  /** Retries the connections that had to wait. */
  retry(): void;
}

function isAllowedKind(family: number, type: number, protocol: number): boolean {
  if (family === C.AF_UNIX) return type === C.SOCK_STREAM || type === C.SOCK_SEQPACKET;
  const tcp = type === C.SOCK_STREAM && (protocol === 0 || protocol === C.IPPROTO_TCP);
  return tcp && (family === C.AF_INET || family === C.AF_INET6);
}

export function brokerNetwork(proxyPorts: number[], isWritable: (location: string) => boolean): Network {
  const sockets = holdSockets();
  const connector = createConnector(sockets);
  /** The inodes of the step's listeners, by TCP port or abstract name. */
  const listeners = new Map<number | string, number[]>();

  const ownsPort = (port: number): boolean => {
    const own = listeners.get(port);
    const current = own ? listenersOn(port) : [];
    return current.length > 0 && current.every((inode) => own?.includes(inode));
  };

  /** With SO_REUSEPORT, a step could listen on another process's port and take its connections. */
  const isShared = ({ descriptor, inode }: HeldSocket): boolean => {
    const address = localAddress(descriptor);
    if (address?.kind !== "tcp") return false;
    return listenersOn(address.port).some((other) => other !== inode && !listeners.get(address.port)?.includes(other));
  };

  const ownsName = (name: string): boolean => {
    const inode = listeners.get(name)?.at(-1);
    return inode !== undefined && new RegExp(`^\\S+( +\\S+){5} +${inode} @`, "m").test(readProc("net/unix"));
  };

  const connectIfAllowed = (request: Request, socket: HeldSocket, bytes: Buffer): number => {
    const address = parseAddress(bytes);
    if (!address) return -ERRNO.EAFNOSUPPORT;
    if (address.kind === "tcp") {
      if (address.host === "other") return -ERRNO.ENETUNREACH;
      const isProxy = proxyPorts.includes(address.port) && address.host === "127.0.0.1";
      return isProxy || ownsPort(address.port) ? connectNow(socket, bytes) : -ERRNO.ECONNREFUSED;
    }
    if (address.kind === "abstract") return ownsName(address.name) ? connectNow(socket, bytes) : -ERRNO.ECONNREFUSED;
    using file = pinFile(request, C.AT_FDCWD, address.name);
    if (!isWritable(file.location)) return -ERRNO.EACCES;
    return connectNow(socket, Buffer.concat([bytes.subarray(0, 2), cString(file.handle)]));
  };

  const handlers: Handlers = {
    socket(request): Answer {
      const [family, type, protocol] = [request.int(0), request.int(1), request.int(2)];
      const isMute = isUdp(family, type & C.SOCK_TYPE_MASK, protocol);
      if (!isMute && !isAllowedKind(family, type & C.SOCK_TYPE_MASK, protocol)) return -ERRNO.EPROTONOSUPPORT;
      const descriptor = syscallOrThrow("socket", family, type | C.O_CLOEXEC, protocol);
      if (isMute && !muteSocket(descriptor, family)) {
        libc.close(descriptor);
        return -ERRNO.EPROTONOSUPPORT;
      }
      // Bind the socket to the loopback interface. The step can't undo that without a capability,
      // and other machines can't reach its servers.
      const pinned =
        family === C.AF_UNIX ||
        syscall("setsockopt", descriptor, C.SOL_SOCKET, C.SO_BINDTODEVICE, cString("lo"), 3) === 0;
      const given = pinned ? request.give(descriptor, type) : -1;
      if (given < 0) libc.close(descriptor);
      else sockets.hold(descriptor, `${request.pid}/fd/${given}`, isMute);
      return pinned ? "handled" : -ERRNO.EPERM;
    },
    bind(request): Answer {
      sockets.releaseAbandonedAddresses();
      const socket = sockets.find(request);
      if (socket?.isMute) return -ERRNO.EPROTONOSUPPORT;
      if (socket) socket.mayBeBound = true;
      return "proceed";
    },
    listen(request): Answer {
      const socket = sockets.find(request);
      // A socket that we no longer hold is listening already, and keeps its backlog.
      if (!socket) return 0;
      if (isShared(socket)) return -ERRNO.EADDRINUSE;
      syscallOrThrow("listen", socket.descriptor, request.int(1));
      // Another thread may have bound it in between.
      if (isShared(socket)) {
        syscall("shutdown", socket.descriptor, C.SHUT_RDWR);
        return -ERRNO.EADDRINUSE;
      }
      const address = localAddress(socket.descriptor);
      const key = address?.kind === "tcp" ? address.port : address?.name;
      if (key !== undefined) listeners.set(key, [...(listeners.get(key) ?? []), socket.inode]);
      sockets.release(socket);
      return 0;
    },
    connect(request): Answer {
      const socket = sockets.find(request);
      if (!socket) return -ERRNO.EISCONN;
      if (socket.isMute) return -ERRNO.ENETUNREACH;
      if (request.int(2) < 0 || request.int(2) > MAX_ADDRESS_BYTES) return -ERRNO.EINVAL;
      const address = request.bytes(1, request.int(2));
      return connector.start(request, socket, () => connectIfAllowed(request, socket, address));
    },
  };

  return { handlers, retry: connector.retry, [Symbol.dispose]: sockets[Symbol.dispose] };
}
