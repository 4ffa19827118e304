// Replies that go straight onto the client's socket. node:http has no response object for a
// CONNECT or a request that it can't parse, and no way to pass on any 1xx reply as it came.
import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";

/** How long a connection that we have ended may take to deliver its last bytes. */
export const LINGER_MS = 5000;

export type Header = [name: string, value: string];

/** The proxy's own answer to a request that it can't or won't serve. */
export interface Refusal {
  status: 400 | 403 | 407 | 426 | 502;
  message: string;
}

/** Returns false if the client is not reading, as `write` does. `status` is such as "200 OK". */
export function writeHead(client: Socket, status: string, headers: Header[] = []): boolean {
  const lines = headers.map(([name, value]) => `${name}: ${value}\r\n`);
  return client.write(`HTTP/1.1 ${status}\r\n${lines.join("")}\r\n`, "latin1");
}

export function refuse(client: Socket, { status, message }: Refusal): void {
  if (!client.writable) return;
  const body = Buffer.from(`${message}\n`);
  const headers: Header[] = [
    ["content-type", "text/plain; charset=utf-8"],
    ["content-length", String(body.length)],
    ["connection", "close"],
  ];
  if (status === 407) headers.push(["proxy-authenticate", 'Basic realm="tasuku-runtime"']);
  writeHead(client, `${status} ${STATUS_CODES[status]}`, headers);
  client.write(body);
  closeGently(client);
}

/** What has arrived still goes out, but not the ending that would make the reply look complete. */
export function cutShort(client: Socket): void {
  client.end(() => client.destroy());
}

/** node:http lists raw headers as name, value, name, value. */
export function toPairs(raw: string[]): Header[] {
  return raw.flatMap((name, index): Header[] => (index % 2 === 0 ? [[name, raw[index + 1] ?? ""]] : []));
}

/** Closing with a request's body unread would reset the connection, and the reply could be lost. */
export function closeGently(client: Socket): void {
  client.resume().end(() => setTimeout(() => client.destroy(), LINGER_MS).unref());
}
