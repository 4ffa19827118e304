import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { syscall } from "../syscalls.ts";
import { AF_INET, AF_INET6, AF_UNIX } from "./constants.ts";

export const MAX_ADDRESS_BYTES = 128;

export type SocketAddress =
  { kind: "tcp"; port: number; host: "127.0.0.1" | "loopback" | "other" } | { kind: "path" | "abstract"; name: string };

/** Reads a `struct sockaddr`. The unspecified address counts as loopback, which is where Linux sends it. */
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

/** Nothing for a socket that is not bound. */
export function localAddress(descriptor: number): SocketAddress | undefined {
  const [bytes, length] = [Buffer.alloc(MAX_ADDRESS_BYTES), Int32Array.of(MAX_ADDRESS_BYTES)];
  if (syscall("getsockname", descriptor, bytes, length) < 0) return undefined;
  const address = parseAddress(bytes.subarray(0, length[0]));
  return address?.kind === "tcp" && address.port === 0 ? undefined : address;
}

const LISTEN = "0A";
const page = Buffer.alloc(4096);

/** The inodes of the sockets that listen on a TCP port now, at any address. */
export function listenersOn(port: number): number[] {
  return ["/proc/net/tcp", "/proc/net/tcp6"]
    .flatMap((table) => (existsSync(table) ? listeningRows(table) : []))
    .filter(([, local = ""]) => Number.parseInt(local.split(":")[1] ?? "", 16) === port)
    .map((row) => Number(row[9]));
}

/** Listeners come first, so the connections, of which there can be very many, stay unread. */
function listeningRows(table: string): string[][] {
  const descriptor = openSync(table, "r");
  try {
    const rows: string[][] = [];
    let partial = "";
    for (let count = readSync(descriptor, page); count > 0; count = readSync(descriptor, page)) {
      const lines = (partial + page.toString("latin1", 0, count)).split("\n");
      partial = lines.pop() ?? "";
      for (const row of lines.map((line) => line.trim().split(/ +/))) {
        if (row[3] === LISTEN) rows.push(row);
        else if (row[0] !== "sl") return rows;
      }
    }
    return rows;
  } finally {
    closeSync(descriptor);
  }
}
