// The guard's answer to each call that the filter sends it.
//
// SQLite opens a database for writing even to read it, so refusing that open would not tell a reader from a writer.
// Instead the command gets a read-only descriptor. Reading works, the kernel makes writing impossible, and the first
// attempt to write shows the guard what the command was after.
import { basename } from "node:path";
import * as C from "../confinement/constants.ts";
import { type Answer, callerPath, type Handlers, openFile, type Request } from "../confinement/request.ts";
import { cString, ERRNO, libc } from "../libc.ts";
import { syscall } from "../syscalls.ts";
import { WATCHED_DESCRIPTORS, WRITE_CALLS, WRITE_FLAGS } from "./filter.ts";
import type { GuardedDatabase, Observations } from "./messages.ts";
import { asBytes, findTargets, isSameFile, statOf, type Target } from "./targets.ts";

const O_APPEND = 0x400;
const F_WRLCK = 1;
const SET_ID_BITS = 0o6000n;
/** https://sqlite.org/lockingv3.html: outside WAL mode, a write begins with a lock on this byte. */
const RESERVED_BYTE = 0x40000001n;
const SHM_PAGE = 4096n;

type Action = Observations["denied"][number]["action"];
type Place = [base: number, path: string];

/** The path in argument `index`: from the working folder, or from the descriptor in the argument before it. */
const plain = (request: Request, index: number): Place => [C.AT_FDCWD, request.text(index)];
const at = (request: Request, index: number): Place => [request.int(index - 1), request.text(index)];

const descriptorPath = ({ pid }: Request, descriptor: number): string => `/proc/${pid}/fd/${descriptor}`;
const WATCHED = Array.from({ length: WATCHED_DESCRIPTORS.count }, (_, offset) => WATCHED_DESCRIPTORS.first + offset);

/** The handlers record what the command does in `seen`. */
export function guardHandlers(databases: GuardedDatabase[], seen: Observations): Handlers {
  const targets = findTargets(databases);
  const deny = (target: Target | undefined, action: Action): Answer | undefined => {
    if (!target) return undefined;
    const { path: database } = target.database;
    const isFirst = !seen.denied.some((denial) => denial.database === database);
    if (isFirst) seen.denied.push({ database, file: target.path, action });
    return -ERRNO.EACCES;
  };
  const open = (request: Request, place: Place, flags: number): Answer => {
    const target = flags & WRITE_FLAGS ? targets.byContent(request, ...place) : undefined;
    if (!target) return "proceed";
    return mayBeReading(request, target, flags)
      ? openForCommand(request, target, flags, seen)
      : (deny(target, "write to") as Answer);
  };
  const named = (request: Request, place: Place, action: Action): Answer | undefined => {
    const target = targets.byName(request, ...place);
    // Tools try to remove folders as they clean up. That is harmless here, since the kernel never
    // removes or replaces a folder that isn't empty.
    const isFolder = target?.role === "route" && statOf(target.path, false)?.isDirectory();
    return isFolder && action !== "move" ? undefined : deny(target, action);
  };
  const rename = (request: Request, from: Place, to: Place): Answer =>
    named(request, from, "move") ?? named(request, to, "replace") ?? "proceed";
  const heldBy = (request: Request): Target | undefined => targets.byContent(request, request.int(0), "");
  const write = (request: Request): Answer => {
    const target = heldBy(request);
    if (target?.role === "shm" && isSizingIndex(request)) return "proceed";
    return deny(target, "write to") ?? "proceed";
  };

  return {
    open: (request) => open(request, plain(request, 0), request.int(1)),
    openat: (request) => open(request, at(request, 1), request.int(2)),
    openat2: (request) => open(request, at(request, 1), request.bytes(2, 4).readInt32LE()),
    creat: (request) => open(request, plain(request, 0), C.O_WRONLY),
    truncate: (request) => open(request, plain(request, 0), C.O_WRONLY),
    unlink: (request) => named(request, plain(request, 0), "delete") ?? "proceed",
    unlinkat: (request) => named(request, at(request, 1), "delete") ?? "proceed",
    rename: (request) => rename(request, plain(request, 0), plain(request, 1)),
    renameat: (request) => rename(request, at(request, 1), at(request, 3)),
    renameat2: (request) => rename(request, at(request, 1), at(request, 3)),
    link: (request) => named(request, plain(request, 1), "replace") ?? "proceed",
    linkat: (request) => named(request, at(request, 3), "replace") ?? "proceed",
    symlink: (request) => named(request, plain(request, 1), "replace") ?? "proceed",
    symlinkat: (request) => named(request, at(request, 2), "replace") ?? "proceed",
    ...Object.fromEntries(WRITE_CALLS.map((name) => [name, write])),
    fcntl(request) {
      const [target, lock] = [heldBy(request), request.bytes(2, 16)];
      if (target?.role !== "main" || lock.readInt16LE(0) !== F_WRLCK) return "proceed";
      if (lock.readBigInt64LE(8) === RESERVED_BYTE) deny(target, "write to");
      // A reader in WAL mode also asks for a write lock, to checkpoint as it closes. It carries on
      // if that is refused, so it is not recorded as a write.
      return -ERRNO.EACCES;
    },
    execve(request) {
      const program = callerPath(request, ...plain(request, 0));
      if (gainsPrivileges(asBytes(program))) seen.blockedProgram ??= asBytes(basename(program)).toString();
      return "proceed";
    },
  };
}

/** Whether this is an open that SQLite makes to read a database. */
function mayBeReading(request: Request, { role, database }: Target, flags: number): boolean {
  const main = statOf(database.files.main);
  if (!main || role === "journal" || flags & (C.O_WRONLY | C.O_TRUNC | C.O_EXCL | O_APPEND)) return false;
  return role === "main" || WATCHED.some((number) => isSameFile(main, statOf(descriptorPath(request, number))));
}

/** Opens the file for the command, read-only except for the -shm, under a watched descriptor. */
function openForCommand(request: Request, { role, path, database }: Target, flags: number, seen: Observations): Answer {
  const note = (list: string[]): void => void (list.includes(database.path) || list.push(database.path));
  note(seen.opened);
  if (!statOf(path)) note(seen.leftSidecars);
  const number = WATCHED.find((candidate) => !statOf(descriptorPath(request, candidate), false));
  if (number === undefined) return -ERRNO.EACCES;
  // Every reader marks its place in the -shm. That file holds no data, only an index of the -wal.
  const access = role === "shm" ? C.O_RDWR : 0;
  const mode = Number((statOf(database.files.main)?.mode ?? 0n) & 0o777n);
  const descriptor = openFile(path, access | (role === "main" ? 0 : C.O_CREAT), mode);
  const result = request.give(descriptor, flags, number);
  libc.close(descriptor);
  // On EACCES, SQLite retries the open as read-only.
  return result < 0 ? -ERRNO.EACCES : "handled";
}

/** SQLite's first reader cuts an unused -shm to three bytes, then grows it by writing the last byte of each page. */
function isSizingIndex(request: Request): boolean {
  if (request.name === "ftruncate") return request.word(1) <= 3n;
  return request.name === "pwrite64" && request.word(2) === 1n && request.word(3) % SHM_PAGE === SHM_PAGE - 1n;
}

function gainsPrivileges(program: Buffer): boolean {
  const stats = statOf(program);
  if (!stats?.isFile() || process.getuid?.() === 0) return false;
  const path = Buffer.concat([program, Buffer.of(0)]);
  return (stats.mode & SET_ID_BITS) !== 0n || syscall("getxattr", path, cString("security.capability"), 0, 0) > 0;
}
