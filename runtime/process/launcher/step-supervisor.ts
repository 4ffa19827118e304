import { constants } from "node:os";
import { isLinux, libc, POLLIN, poll, type Watch, WNOHANG } from "../libc.ts";
import { findDescendants, killAll, killOwnChildren } from "../process-tree.ts";
import { syscall } from "../syscalls.ts";
import type { Channel } from "./channel.ts";
import type { StepOrder } from "./messages.ts";
import { openStepPipes, type Stdio, type StepPipes } from "./step-pipes.ts";
import type { Child } from "./step-spawn.ts";
import type { Exit } from "./types.ts";

/** Between TERM and KILL, for what a program leaves behind when it exits. */
const LEFTOVER_GRACE_MS = 250;
const REAP_INTERVAL_MS = 50;
const SHORT_INTERVAL_MS = 2;
/** How often to look for new sessions on systems where the launcher does not adopt orphans. */
const TRACK_INTERVAL_MS = 500;

/** Runs a step until it and all its descendants are gone, and its output is delivered. */
export function superviseStep(step: StepOrder, channel: Channel, start: (stdio: Stdio) => Child): Exit {
  using pipes = openStepPipes(channel, step.stdin ?? "");
  using child = start(pipes.stepEnds);
  pipes.closeStepEnds();
  const exit = waitForDescendants(child, channel, pipes);
  // Every writer has exited, so the pipes already hold all the remaining output.
  while (channel.open && poll(pipes.watches(), pipes.backedUp() ? -1 : 0));
  return exit;
}

function waitForDescendants(child: Child, channel: Channel, pipes: StepPipes): Exit {
  const sessions = new Set<number>();
  const descendants = (): ReturnType<typeof findDescendants> => findDescendants(process.pid, sessions);
  const exitNotice = isLinux ? syscall("pidfd_open", child.pid, 0) : -1;
  const exitWatch: Watch = { descriptor: exitNotice, events: POLLIN, onReady() {} };
  let exit: Exit | undefined;
  let killAt = Number.POSITIVE_INFINITY;
  let trackAt = performance.now() + TRACK_INTERVAL_MS;

  const stop = (graceMs: number): void => {
    const first = killAt === Number.POSITIVE_INFINITY;
    killAt = Math.min(killAt, performance.now() + graceMs);
    if (!first || graceMs === 0) return;
    for (const { pid } of descendants()) {
      libc.kill(pid, constants.signals.SIGTERM);
      libc.kill(pid, constants.signals.SIGCONT);
    }
  };

  /** Returns whether a child is left. */
  const reap = (): boolean => {
    const status = new Int32Array(1);
    // Bounded, since a fork bomb can supply orphans for ever.
    for (let count = 0; count < 1000; count++) {
      const pid = libc.waitpid(-1, status, WNOHANG);
      if (pid <= 0) return pid === 0;
      if (pid === child.pid) exit ??= decodeStatus(status[0] ?? 0);
    }
    return true;
  };

  try {
    for (;;) {
      for (const order of channel.orders.splice(0)) if (order.type === "stop") stop(order.graceMs);
      if (!channel.open) stop(0);
      const hasChildren = reap();
      if (exit && !hasChildren && (isLinux || descendants().every(({ zombie }) => zombie))) return exit;
      if (exit && killAt === Number.POSITIVE_INFINITY) stop(LEFTOVER_GRACE_MS);
      if (performance.now() >= killAt) {
        killAll(descendants());
        killOwnChildren();
      } else if (!isLinux && performance.now() >= trackAt) {
        descendants();
        trackAt = performance.now() + TRACK_INTERVAL_MS;
      }
      const streams = channel.open ? pipes.watches() : [];
      const watches = [...streams, ...child.watches()];
      if (channel.open) watches.push(channel.watch);
      if (!exit && exitNotice >= 0) watches.push(exitWatch);
      const endIsNear = killAt !== Number.POSITIVE_INFINITY || (exitNotice < 0 && streams.length === 0);
      poll(watches, endIsNear ? SHORT_INTERVAL_MS : REAP_INTERVAL_MS);
    }
  } finally {
    if (exitNotice >= 0) libc.close(exitNotice);
  }
}

function decodeStatus(status: number): Exit {
  const number = status & 0x7f;
  if (number === 0) return { code: (status >> 8) & 0xff, signal: null };
  const name = Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
  return { code: null, signal: name ?? `SIG${number}` };
}
