// Reads one file of a run that is still changing its worktree. This runs in the inspector process.
import { closeSync, constants, fstatSync, readSync } from "node:fs";
import { cString, ERRNO, errno, errnoName, openLibc } from "../../process/libc.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { tooLarge } from "../../protocol/http.ts";
import { MAX_READ_BYTES } from "../../protocol/run-files.ts";
import type { FileJob, FileReply } from "./job.ts";

const { openat } = openLibc({ openat: { args: ["i32", "ptr", "i32"], returns: "i32" } });
/** Without O_NONBLOCK, opening a named pipe would wait for a writer. */
const FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

export function readFile({ worktree, path }: FileJob): FileReply {
  using descriptors = new DisposableStack();
  // Each name is opened within the folder that is already open. Checking the path first would let
  // the run put a link in place of a folder between the check and the read.
  let descriptor = -1;
  for (const name of [worktree, ...path.split("/").filter(Boolean)]) {
    descriptor = openat(descriptor, cString(name), FLAGS);
    if (descriptor < 0) throw openError(path, errno());
    descriptors.adopt(descriptor, closeSync);
  }
  const stats = fstatSync(descriptor);
  if (!stats.isFile()) throw notReadable(path, stats.isDirectory() ? "it is a folder" : "it is a special file");
  if (stats.size > MAX_READ_BYTES) throw tooLarge(JSON.stringify(path), MAX_READ_BYTES);
  const content = Buffer.alloc(stats.size);
  let length = 0;
  for (let read = 1; read > 0 && length < content.length; length += read) {
    read = readSync(descriptor, content, length, content.length - length, length);
  }
  return { base64: content.toString("base64", 0, length) };
}

function openError(path: string, number: number): TasukuError {
  if ([ERRNO.ENOENT, ERRNO.ENOTDIR, ERRNO.ENAMETOOLONG].includes(number)) {
    return new TasukuError("run_file_not_found", `The run has no file ${JSON.stringify(path)}.`);
  }
  return notReadable(path, number === ERRNO.ELOOP ? "a link is not followed" : `opening it gave ${errnoName(number)}`);
}

function notReadable(path: string, reason: string): TasukuError {
  return new TasukuError("run_file_not_readable", `${JSON.stringify(path)} can't be read: ${reason}.`);
}
