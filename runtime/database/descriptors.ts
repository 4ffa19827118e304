// Opens and closes database files without losing SQLite's locks. Closing any descriptor of a file
// drops every POSIX lock that the process holds on it. So while a connection in this process has
// the file open, our own ("raw") descriptor is kept open ("parked") and closed later. SQLite does
// the same with its own.
import {
  closeSync,
  constants,
  copyFileSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { errorCode } from "../protocol/errors.ts";
import { notADatabase } from "./errors.ts";

/** Our raw descriptors, each with the identity of its file. */
const inUse = new Map<number, string>();
const parked = new Map<number, string>();

const identify = ({ dev, ino }: { dev: bigint; ino: bigint }): string => `${dev}:${ino}`;

function listDescriptors(): number[] {
  try {
    return readdirSync("/dev/fd").map(Number);
  } catch {
    // /proc is missing or unreadable, so probe by number. The kernel assigns the lowest free one.
    return Array.from({ length: Math.max(0, ...inUse.keys(), ...parked.keys()) + 32 }, (_, number) => number);
  }
}

/** The files that this process has open through descriptors other than our raw ones. */
function filesOpenElsewhere(): string[] {
  return listDescriptors().flatMap((descriptor) => {
    try {
      return inUse.has(descriptor) || parked.has(descriptor) ? [] : identify(fstatSync(descriptor, { bigint: true }));
    } catch {
      return [];
    }
  });
}

/** Opens a regular file for reads at given positions. A FIFO in its place can't make this hang. */
export function openRaw(path: string, flags: number = constants.O_RDONLY): number {
  try {
    const stats = statSync(path, { bigint: true });
    if (!stats.isFile()) throw notADatabase(path, "it is not a regular file");
    const [spare] = [...parked].find(([, file]) => file === identify(stats)) ?? [];
    const descriptor = spare ?? openSync(path, flags | constants.O_NONBLOCK);
    parked.delete(descriptor);
    inUse.set(descriptor, identify(fstatSync(descriptor, { bigint: true })));
    return descriptor;
  } catch (error) {
    throw errorCode(error) === "ENOENT" ? notADatabase(path, "there is no such file", error) : error;
  }
}

export function closeRaw(descriptor: number): void {
  parked.set(descriptor, inUse.get(descriptor) ?? "");
  inUse.delete(descriptor);
  closeParked();
}

/** Closes the parked descriptors whose files no connection has open any more. */
export function closeParked(): void {
  if (parked.size === 0) return;
  const open = new Set(filesOpenElsewhere());
  for (const [descriptor, file] of parked) {
    if (open.has(file)) continue;
    parked.delete(descriptor);
    closeSync(descriptor);
  }
}

/**
 * Copies a file. `copyFileSync` can share blocks, but it closes the source, which drops this
 * process's locks on it. So it is used only if at most `expendable` connections have the file open:
 * those that the caller knows no longer need their lock.
 */
export function copyRaw(source: string, destination: string, expendable = 0): void {
  const file = identify(statSync(source, { bigint: true }));
  if (filesOpenElsewhere().filter((open) => open === file).length <= expendable) {
    copyFileSync(source, destination, constants.COPYFILE_FICLONE);
    return;
  }
  using files = new DisposableStack();
  const input = files.adopt(openRaw(source), closeRaw);
  const output = files.adopt(openSync(destination, "w", 0o600), closeSync);
  const buffer = Buffer.allocUnsafe(1024 * 1024);
  for (let position = 0, length = 1; length > 0; position += length) {
    length = readSync(input, buffer, 0, buffer.length, position);
    writeFileSync(output, buffer.subarray(0, length));
  }
}
