// Checks and makes a step's changes to file modes, owners and times. Landlock does not cover these,
// and file permissions don't help, because one user owns the files of every run.
import { readdirSync, statSync } from "node:fs";
import { cString, ERRNO, libc } from "../libc.ts";
import { type Argument, SyscallError, syscall } from "../syscalls.ts";
import { AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, O_NONBLOCK, O_WRONLY } from "./constants.ts";
import { type Handlers, openFile, type PinnedFile, pinFile, type Request } from "./request.ts";

type Locate = (request: Request) => PinnedFile;
type Change = (request: Request, handle: Buffer) => number;

const NAMELESS = /^(pipe:|socket:|\/memfd:)/;

function named(request: Request, base: number, index: number, flags: number): PinnedFile {
  const path = request.text(index);
  if (path === "" && !(flags & AT_EMPTY_PATH)) throw new SyscallError(ERRNO.ENOENT);
  return pinFile(request, base, path, !(flags & AT_SYMLINK_NOFOLLOW));
}

const byPath: Locate = (request) => named(request, AT_FDCWD, 0, 0);
const byLink: Locate = (request) => named(request, AT_FDCWD, 0, AT_SYMLINK_NOFOLLOW);
const byDescriptor: Locate = (request) => pinFile(request, request.int(0), "");
const at =
  (flagsIndex?: number): Locate =>
  (request) =>
    request.word(1) === 0n
      ? byDescriptor(request)
      : named(request, request.int(0), 1, flagsIndex === undefined ? 0 : request.int(flagsIndex));

const mode =
  (index: number): Change =>
  (request, handle) =>
    syscall("fchmodat", AT_FDCWD, handle, request.int(index));
const owner =
  (index: number): Change =>
  (request, handle) =>
    syscall("fchownat", AT_FDCWD, handle, request.int(index), request.int(index + 1), 0);
const times = (request: Request, index: number, length: number): Argument =>
  request.word(index) === 0n ? 0 : request.bytes(index, length);

/**
 * Opens the file without blocking. Plain `truncate` would block the launcher while the step holds a
 * lease on the file.
 */
const truncate: Change = (request, handle) => {
  const descriptor = openFile(handle.toString().slice(0, -1), O_WRONLY | O_NONBLOCK);
  const result = syscall("ftruncate", descriptor, request.word(1));
  libc.close(descriptor);
  return result;
};

/**
 * The launcher can reach any process's pipes and memory files through /proc, so the caller must
 * have this one open.
 */
function isOwnNameless({ pid }: Request, { handle, location }: PinnedFile): boolean {
  if (!NAMELESS.test(location)) return false;
  const file = statSync(handle);
  return readdirSync(`/proc/${pid}/fd`).some((descriptor) => {
    const other = statSync(`/proc/${pid}/fd/${descriptor}`, { throwIfNoEntry: false });
    return other?.dev === file.dev && other.ino === file.ino;
  });
}

/** Makes each change for the step, if the file is one that `isOwn` accepts. */
export function metadataHandlers(isOwn: (location: string) => boolean): Handlers {
  const guard = (locate: Locate, change: Change) => (request: Request) => {
    using file = locate(request);
    // Any user may `touch /dev/null`, and scripts do. Nothing depends on its times.
    if (request.name === "utimensat" && file.location === "/dev/null") return 0;
    const allowed = isOwn(file.location) || isOwnNameless(request, file);
    return allowed && request.waiting() ? change(request, cString(file.handle)) : -ERRNO.EPERM;
  };
  return {
    chmod: guard(byPath, mode(1)),
    fchmod: guard(byDescriptor, mode(1)),
    fchmodat: guard(at(), mode(2)),
    fchmodat2: guard(at(3), mode(2)),
    chown: guard(byPath, owner(1)),
    lchown: guard(byLink, owner(1)),
    fchown: guard(byDescriptor, owner(1)),
    fchownat: guard(at(4), owner(2)),
    utime: guard(byPath, (request, handle) => syscall("utime", handle, times(request, 1, 16))),
    utimes: guard(byPath, (request, handle) => syscall("utimes", handle, times(request, 1, 32))),
    futimesat: guard(at(), (request, handle) => syscall("utimes", handle, times(request, 2, 32))),
    utimensat: guard(at(3), (request, handle) => syscall("utimensat", AT_FDCWD, handle, times(request, 2, 32), 0)),
    truncate: guard(byPath, truncate),
  };
}
