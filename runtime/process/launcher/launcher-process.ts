// A launcher starts steps for the server, one at a time, and outlives everything that they start. One thread and
// `poll` do all the work, with no event loop, so it needs no new thread when a step has used up the pids.
import { readdirSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { TasukuError } from "../../protocol/errors.ts";
import { closeOnExec, isLinux, libc, makeNonBlocking, poll } from "../libc.ts";
import { ownPidLimit } from "../pid-limit.ts";
import { findDescendants, killAll } from "../process-tree.ts";
import { syscallOrThrow } from "../syscalls.ts";
import { openChannel } from "./channel.ts";
import { OUTPUT_DESCRIPTOR } from "./messages.ts";
import { type Spawner, spawnUnconfined } from "./step-spawn.ts";
import { superviseStep } from "./step-supervisor.ts";

const PR_SET_CHILD_SUBREAPER = 36;
const SIG_IGN = 1;

// A service manager signals every process. The server then drains, and its hang-up ends the launcher.
for (const name of ["SIGHUP", "SIGINT", "SIGTERM", "SIGPIPE"] as const) libc.signal(constants.signals[name], SIG_IGN);
if (isLinux) {
  syscallOrThrow("prctl", PR_SET_CHILD_SUBREAPER, 1);
  for (const descriptor of readdirSync("/proc/self/fd")) closeOnExec(Number(descriptor));
}

// The server reads only what is announced, so a write that waited for room would wait for ever.
makeNonBlocking(OUTPUT_DESCRIPTOR);

// Steps inherit this. Hundreds of busy processes would otherwise leave the server too little time to stop them. In a
// container, priority ranks them only against the server, so they lose nothing by it.
if (ownPidLimit()?.isContainer) setPriority(constants.priority.PRIORITY_LOW);

const channel = openChannel();
let spawner: Spawner = spawnUnconfined;

while (channel.open) {
  const order = channel.orders.shift();
  if (!order) poll([channel.watch], -1);
  else if (order.type === "confine") {
    spawner = (await import("../confinement/spawn.ts")).createConfinedSpawner(order.surroundings);
  } else if (order.type === "run") {
    try {
      channel.report({ type: "exit", exit: superviseStep(order.step, channel, spawner) });
    } catch (error) {
      if (!(error instanceof TasukuError)) {
        killAll(findDescendants(process.pid));
        throw error;
      }
      channel.report({ type: "error", code: error.code, message: error.message });
    }
  }
}
process.exit(0);
