import type { Socket } from "node:net";

export const MAX_HEAD_BYTES = 64 * 1024;

export interface Head {
  startLine: string;
  /** Names keep their letter case. */
  headers: [name: string, value: string][];
}

/** Takes one message head from a socket, and leaves the rest unread. Gives nothing for a bad, huge or missing head. */
export function readHead(socket: Socket): Promise<Head | undefined> {
  return new Promise((resolve) => {
    let received = Buffer.alloc(0);
    const finish = (head?: Head): void => {
      socket.off("readable", onReadable).off("end", giveUp).off("close", giveUp);
      resolve(head);
    };
    const giveUp = (): void => finish();
    const onReadable = (): void => {
      for (let chunk: Buffer | null = socket.read(); chunk; chunk = socket.read()) {
        received = Buffer.concat([received, chunk]);
        const end = received.subarray(0, MAX_HEAD_BYTES).indexOf("\r\n\r\n");
        if (end === -1 && received.length < MAX_HEAD_BYTES) continue;
        finish(end === -1 ? undefined : parseHead(received.toString("latin1", 0, end)));
        if (end !== -1 && end + 4 < received.length) socket.unshift(received.subarray(end + 4));
        return;
      }
    };
    if (socket.destroyed || socket.readableEnded) giveUp();
    else socket.on("readable", onReadable).on("end", giveUp).on("close", giveUp);
  });
}

export function parseHead(text: string): Head | undefined {
  const [startLine = "", ...lines] = text.split("\r\n");
  const headers: Head["headers"] = [];
  for (const line of lines) {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):([^\r\n\0]*)$/.exec(line) ?? [];
    if (name === undefined || value === undefined) return undefined;
    headers.push([name, value.replace(/^[ \t]+/, "")]);
  }
  return /[\r\n\0]/.test(startLine) ? undefined : { startLine, headers };
}

export function headerOf({ headers }: Head, name: string): string | undefined {
  return headers.find(([other]) => other.toLowerCase() === name)?.[1].trim();
}

/** The head, with each header in `changes` (named in lower case) replaced, or removed where it has no value. */
export function formatHead({ startLine, headers }: Head, changes: Record<string, string | undefined> = {}): Buffer {
  const kept = headers.filter(([name]) => !Object.hasOwn(changes, name.toLowerCase()));
  const added = Object.entries(changes).filter(([, value]) => value !== undefined);
  const lines = [...added, ...kept].map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`${startLine}\r\n${lines.join("")}\r\n`, "latin1");
}
