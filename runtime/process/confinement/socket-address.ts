import { syscall } from "../syscalls.ts";
import { AF_INET, AF_INET6, AF_UNIX } from "./constants.ts";

export const MAX_ADDRESS_BYTES = 128;

export type SocketAddress =
  { kind: "tcp"; port: number; host: "127.0.0.1" | "loopback" | "other" } | { kind: "path" | "abstract"; name: string };

/**
 * Reads a `struct sockaddr`. The unspecified address counts as loopback, which is where Linux sends
 * it.
 */
export function parseAddress(bytes: Buffer): SocketAddress | undefined {
  const family = bytes.length > 2 ? bytes.readUInt16LE(0) : undefined;
  if (family === AF_UNIX) {
    const name = bytes.toString("latin1", 2);
    return name.startsWith("\0") ? { kind: "abstract", name } : { kind: "path", name: name.split("\0")[0] ?? "" };
  }
  if (!(family === AF_INET && bytes.length >= 16) && !(family === AF_INET6 && bytes.length >= 24)) return undefined;
  const hex = (family === AF_INET ? bytes.toString("hex", 4, 8) : bytes.toString("hex", 8, 24)).replace(
    /^0{20}ffff/,
    "",
  );
  const host = hex === "7f000001" ? "127.0.0.1" : /^(7f.{6}|0+|0{31}1)$/.test(hex) ? "loopback" : "other";
  return { kind: "tcp", port: bytes.readUInt16BE(2), host };
}

/** Returns undefined for a socket that is not bound. */
export function localAddress(descriptor: number): SocketAddress | undefined {
  const [bytes, length] = [Buffer.alloc(MAX_ADDRESS_BYTES), Int32Array.of(MAX_ADDRESS_BYTES)];
  if (syscall("getsockname", descriptor, bytes, length) < 0) return undefined;
  const address = parseAddress(bytes.subarray(0, length[0]));
  return address?.kind === "tcp" && address.port === 0 ? undefined : address;
}
