// The process behind `startGuarded`. It starts one command under the filter, and answers the calls of that command and
// of all that it starts. It must be their ancestor, because many kernels let no other process read their arguments.
// It outlives its parent and the command for as long as anything that the command started still runs.

import { readFileSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { errorMessage } from "../../protocol/errors.ts";
import { type Call, createCloner } from "../confinement/clone.ts";
import { PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS } from "../confinement/constants.ts";
import { lackingForBroker } from "../confinement/kernel-probe.ts";
import { installFilter, keepOnlyStdio } from "../confinement/listener.ts";
import { errorAnswer, type Handlers, linkTarget, receiveRequest } from "../confinement/request.ts";
import { type Program, spawnProgram } from "../launcher/step-spawn.ts";
import { ERRNO, errnoName, libc, POLLHUP, POLLIN, poll, SIG_IGN, type Watch, WNOHANG } from "../libc.ts";
import { type Architecture, SyscallError, syscall, syscallOrThrow } from "../syscalls.ts";
import { buildGuardFilter, FIRST_EXEC } from "./filter.ts";
import { guardHandlers } from "./handlers.ts";
import { COMMAND_STDIO, type GuardOrder, type GuardReport, type Observations } from "./messages.ts";

const REAP_EVERY_MS = 1000;

function report(message: GuardReport): void {
  try {
    writeSync(1, `${JSON.stringify(message)}\n`);
  } catch {
    // The parent was killed. The command goes on, and so must the guard.
  }
}

function giveUp(reason: string): never {
  report({ type: "unavailable", reason });
  process.exit(0);
}

function start({ path, argv, env }: Program, detached: boolean): { pid: number; listener: number } {
  const clone = createCloner();
  const filter = buildGuardFilter(process.arch as Architecture);
  const calls: Call[] = [
    installFilter(filter),
    ...keepOnlyStdio(COMMAND_STDIO),
    ...(detached ? [["setsid"] as Call] : []),
    ["execve", path, argv, env, FIRST_EXEC],
  ];
  let { pid, results } = clone(calls);
  if (results[0] === -ERRNO.EACCES) {
    // Only root may filter a process that can still gain privileges.
    libc.waitpid(pid, null, 0);
    syscallOrThrow("prctl", PR_SET_NO_NEW_PRIVS, 1);
    ({ pid, results } = clone(calls));
  }
  const failed = results.findIndex((result) => result < 0);
  if (failed === -1) return { pid, listener: results[0] ?? 0 };
  const [name, errno] = [calls[failed]?.[0], -(results[failed] ?? 0)];
  if (name === "execve") throw new SyscallError(errno, name);
  return giveUp(`${name} gave ${errnoName(errno)}`);
}

function answerNext(listener: number, handlers: Handlers, seen: Observations): void {
  const request = receiveRequest(listener);
  if (!request) return;
  try {
    request.answer((request.name && handlers[request.name]?.(request)) ?? "proceed");
  } catch (error) {
    // A program can forbid others to read its memory, and then we can't see the call's path. Deny
    // such calls, except execve, which changes no file.
    const answer = errorAnswer(error);
    if (answer === -ERRNO.EPERM)
      seen.blockedProgram ??= linkTarget(`/proc/${request.pid}/exe`) || "a program that hides its memory";
    request.answer(request.name === "execve" ? "proceed" : answer);
  }
}

function supervise(pid: number, listener: number, { databases }: GuardOrder): void {
  const observations: Observations = { denied: [], opened: [], leftSidecars: [], blockedProgram: undefined };
  const handlers = guardHandlers(databases, observations);
  let hasCallers = true;
  const onCall = (events: number): void => {
    hasCallers = !(events & POLLHUP);
    if (events & POLLIN) answerNext(listener, handlers, observations);
  };
  const calls: Watch = { descriptor: listener, events: POLLIN, onReady: onCall };
  const exit: Watch = { descriptor: syscall("pidfd_open", pid, 0), events: POLLIN, onReady: () => {} };
  const status = new Int32Array(1);
  for (let isRunning = true; isRunning || hasCallers; ) {
    poll([...(hasCallers ? [calls] : []), ...(isRunning ? [exit] : [])], REAP_EVERY_MS);
    for (let ended = 1; ended > 0; ) {
      ended = libc.waitpid(-1, status, WNOHANG);
      if (ended !== pid) continue;
      const [word = 0] = status;
      report({ type: "exit", code: word & 0x7f ? 128 + (word & 0x7f) : word >> 8, observations });
      isRunning = false;
    }
  }
}

// The terminal's keys signal its whole process group, and are meant for the command.
for (const name of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGPIPE"] as const) {
  libc.signal(constants.signals[name], SIG_IGN);
}
const order: GuardOrder = JSON.parse(readFileSync(0, "utf8"));
const [lacking] = lackingForBroker();
if (lacking) giveUp(`this machine lacks ${lacking}`);
syscallOrThrow("prctl", PR_SET_CHILD_SUBREAPER, 1);
let child: ReturnType<typeof start>;
try {
  child = spawnProgram(order, process.chdir, (program) => start(program, order.detached));
} catch (error) {
  report({ type: "error", message: errorMessage(error) });
  process.exit(0);
}
for (const descriptor of COMMAND_STDIO) libc.close(descriptor);
report({ type: "started", pid: child.pid });
supervise(child.pid, child.listener, order);
process.exit(0);
