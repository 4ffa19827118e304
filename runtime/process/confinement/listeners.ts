// Asks the kernel which sockets listen on a TCP port, so that the broker can tell a step's own
// server from anyone else's.
import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { libc } from "../libc.ts";
import { syscall } from "../syscalls.ts";
import { AF_INET, AF_INET6, AF_NETLINK, IPPROTO_TCP, O_CLOEXEC, O_NONBLOCK } from "./constants.ts";

const TCP_LISTEN = 10;
const SOCK_RAW = 3;
const NETLINK_SOCK_DIAG = 4;
const SOCK_DIAG_BY_FAMILY = 20;
const REQUEST_DUMP = 0x301;
const NLMSG_DONE = 3;
const page = Buffer.alloc(4096);
const reply = Buffer.alloc(32 * 1024);

/** The inodes of the sockets that listen on a TCP port now, at any address. */
export function listenersOn(port: number): number[] {
  return listenersByNetlink(port) ?? listenersByProc(port);
}

/** Far quicker than /proc, but a kernel may be built without it. */
function listenersByNetlink(port: number): number[] | undefined {
  const socket = syscall("socket", AF_NETLINK, SOCK_RAW | O_CLOEXEC | O_NONBLOCK, NETLINK_SOCK_DIAG);
  if (socket < 0) return undefined;
  const four = dump(socket, AF_INET, port);
  const six = four && dump(socket, AF_INET6, port);
  libc.close(socket);
  return four && six && [...four, ...six];
}

/** Sends an `inet_diag_req_v2`, and reads the `inet_diag_msg` of each listener. */
function dump(socket: number, family: number, port: number): number[] | undefined {
  const request = Buffer.alloc(72);
  request.writeUInt32LE(request.length, 0);
  request.writeUInt16LE(SOCK_DIAG_BY_FAMILY, 4);
  request.writeUInt16LE(REQUEST_DUMP, 6);
  request.set([family, IPPROTO_TCP], 16);
  request.writeUInt32LE(1 << TCP_LISTEN, 20);
  request.writeUInt16BE(port, 24);
  libc.write(socket, request, request.length);
  const inodes: number[] = [];
  for (;;) {
    const count = libc.read(socket, reply, reply.length);
    if (count <= 0) return undefined;
    for (let at = 0; at < count; at += (reply.readUInt32LE(at) + 3) & ~3) {
      const type = reply.readUInt16LE(at + 4);
      if (type !== SOCK_DIAG_BY_FAMILY)
        return type === NLMSG_DONE && reply.readInt32LE(at + 16) === 0 ? inodes : undefined;
      if (reply.readUInt16BE(at + 20) === port) inodes.push(reply.readUInt32LE(at + 84));
    }
  }
}

export function listenersByProc(port: number): number[] {
  return ["/proc/net/tcp", "/proc/net/tcp6"]
    .flatMap((table) => (existsSync(table) ? listeningRows(table) : []))
    .filter(([, local = ""]) => Number.parseInt(local.split(":")[1] ?? "", 16) === port)
    .map((row) => Number(row[9]));
}

/**
 * The table lists listeners first, so reading stops before the connections, which can be very many.
 */
function listeningRows(table: string): string[][] {
  const descriptor = openSync(table, "r");
  try {
    const rows: string[][] = [];
    let partial = "";
    for (let count = readSync(descriptor, page); count > 0; count = readSync(descriptor, page)) {
      const lines = (partial + page.toString("latin1", 0, count)).split("\n");
      partial = lines.pop() ?? "";
      for (const row of lines.map((line) => line.trim().split(/ +/))) {
        if (Number.parseInt(row[3] ?? "", 16) === TCP_LISTEN) rows.push(row);
        else if (row[0] !== "sl") return rows;
      }
    }
    return rows;
  } finally {
    closeSync(descriptor);
  }
}
