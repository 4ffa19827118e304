import { ptr } from "bun:ffi";
import { accessSync, constants, statSync } from "node:fs";
import { resolve } from "node:path";
import { errorCode, TasukuError } from "../../protocol/errors.ts";
import { cString, errnoName, isLinux, libc, type Watch } from "../libc.ts";
import type { StepOrder } from "./messages.ts";
import type { Stdio } from "./step-pipes.ts";

/** The arguments of `execve`. */
export interface Program {
  path: Buffer;
  argv: BigUint64Array;
  env: BigUint64Array;
}

export interface Child extends Disposable {
  pid: number;
  /** Descriptors that the launcher must poll while the child or a descendant is alive. */
  watches(): Watch[];
}

/** Starts a program in the launcher's folder, in a process group of its own. Throws an error with a system code. */
export type Spawner = (program: Program, stdio: Stdio, step: StepOrder) => Child;

type Command = Pick<StepOrder, "argv" | "cwd" | "env">;

/**
 * Finds the command's program, and calls `spawn` in the command's folder, which the child inherits.
 * Only a helper process may change its working folder, so its entry point supplies `changeFolder`.
 */
export function spawnProgram<Spawned>(
  step: Command,
  changeFolder: (path: string) => void,
  spawn: (program: Program) => Spawned,
): Spawned {
  const name = step.argv[0] ?? "";
  const variables = Object.entries(step.env).map(([key, value]) => `${key}=${value}`);
  if ([...step.argv, ...variables].some((text) => text.includes("\0"))) {
    throw new TasukuError("command_not_executable", "An argument or a variable holds a NUL character.");
  }
  try {
    changeFolder(step.cwd);
  } catch (error) {
    throw new TasukuError("folder_not_found", `The folder ${step.cwd} can't be entered (${errorCode(error)}).`);
  }
  try {
    const path = cString(findProgram(name, step));
    return spawn({ path, argv: stringTable(step.argv), env: stringTable(variables) });
  } catch (error) {
    throw error instanceof TasukuError ? error : explain(name, errorCode(error) ?? String(error));
  } finally {
    changeFolder("/");
  }
}

export function findProgram(name: string, { cwd, env }: Command): string {
  const folders = name.includes("/") ? [""] : (env.PATH ?? "/usr/bin:/bin").split(":");
  const candidates = folders.map((folder) => resolve(cwd, folder, name));
  const found = candidates.find((path) => isFile(path, constants.X_OK)) ?? candidates.find((path) => isFile(path));
  if (found !== undefined) return found;
  if (name.includes("/") && Bun.file(resolve(cwd, name)).size > 0) throw explain(name, "EACCES");
  const problem = name.includes("/") ? "does not exist" : "is not on PATH";
  throw new TasukuError("command_not_found", `${name} ${problem}.`);
}

function isFile(path: string, access = constants.F_OK): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(path, access);
    return true;
  } catch {
    return false;
  }
}

const REASONS: Record<string, string> = {
  ENOENT: "its interpreter does not exist",
  EACCES: "it is not an executable file that this run may read",
  ENOEXEC: "it is neither a program for this machine nor a script with a #! line",
  E2BIG: "its arguments or variables are too long",
};

function explain(name: string, code: string): TasukuError {
  if (code === "EAGAIN" || code === "ENOMEM") {
    return new TasukuError("out_of_resources", `${name} can't be started: no process or memory is left (${code}).`);
  }
  return new TasukuError("command_not_executable", `${name} can't be started: ${REASONS[code] ?? code}.`);
}

/** A null-terminated table of pointers, followed in the same allocation by the strings that it points to. */
function stringTable(texts: string[]): BigUint64Array {
  const strings = texts.map(cString);
  let offset = (strings.length + 1) * 8;
  const memory = new Uint8Array(new ArrayBuffer(strings.reduce((sum, string) => sum + string.length, offset)));
  const table = new BigUint64Array(memory.buffer, 0, strings.length + 1);
  strings.forEach((string, index) => {
    memory.set(string, offset);
    table[index] = BigInt(ptr(memory) + offset);
    offset += string.length;
  });
  return table;
}

const SPAWN_FLAGS = 0x02 /* SETPGROUP */ | 0x04 /* SETSIGDEF */ | 0x08 /* SETSIGMASK */;
const APPLE_CLOEXEC_DEFAULT = 0x4000;

export const spawnUnconfined: Spawner = ({ path, argv, env }, stdio) => {
  const [actions, attributes] = [new BigUint64Array(256), new BigUint64Array(256)];
  const pid = new Int32Array(1);
  libc.posix_spawn_file_actions_init(actions);
  libc.posix_spawnattr_init(attributes);
  for (const [target, source] of stdio.entries()) libc.posix_spawn_file_actions_adddup2(actions, source, target);
  libc.posix_spawnattr_setsigdefault(attributes, Buffer.alloc(128, 0xff));
  libc.posix_spawnattr_setsigmask(attributes, Buffer.alloc(128));
  libc.posix_spawnattr_setflags(attributes, SPAWN_FLAGS | (isLinux ? 0 : APPLE_CLOEXEC_DEFAULT));
  const failure = libc.posix_spawn(pid, path, actions, attributes, argv, env);
  libc.posix_spawn_file_actions_destroy(actions);
  libc.posix_spawnattr_destroy(attributes);
  if (failure !== 0) throw Object.assign(new Error("posix_spawn failed"), { code: errnoName(failure) });
  return { pid: pid[0] ?? 0, watches: () => [], [Symbol.dispose]() {} };
};
