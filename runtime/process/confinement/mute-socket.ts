// Java, ifconfig and others ask about network interfaces through a UDP socket that they never send
// on. A step gets one that answers those questions and carries nothing.
import { ERRNO } from "../libc.ts";
import { syscall } from "../syscalls.ts";
import { AF_INET, AF_INET6, SHUT_RDWR, SOCK_DGRAM } from "./constants.ts";
import { MAX_ADDRESS_BYTES } from "./socket-address.ts";

const IPPROTO_UDP = 17;

export function isUdp(family: number, type: number, protocol: number): boolean {
  const isInternet = family === AF_INET || family === AF_INET6;
  return isInternet && type === SOCK_DGRAM && (protocol === 0 || protocol === IPPROTO_UDP);
}

/**
 * Binds the socket to a spare port, so that it can't take a service's, and shuts it down. Neither
 * can be undone without `connect`, which the broker refuses. Returns whether the kernel then really
 * refuses to send, which is tried with an empty datagram to the socket itself.
 */
export function muteSocket(descriptor: number, family: number): boolean {
  const [address, length] = [Buffer.alloc(MAX_ADDRESS_BYTES), Int32Array.of(MAX_ADDRESS_BYTES)];
  address.writeUInt16LE(family);
  if (syscall("bind", descriptor, address, address.length) < 0) return false;
  // This reports ENOTCONN, but takes effect.
  syscall("shutdown", descriptor, SHUT_RDWR);
  if (syscall("getsockname", descriptor, address, length) < 0) return false;
  if (family === AF_INET) address.set([127, 0, 0, 1], 4);
  else address.set([0xff, 0xff, 127, 0, 0, 1], 18);
  return syscall("sendto", descriptor, address, 0, 0, address, length[0] ?? 0) === -ERRNO.EPIPE;
}
