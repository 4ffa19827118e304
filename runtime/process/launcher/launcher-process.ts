// A launcher is a helper process that runs steps for the server, one at a time, and cleans up every
// process that they start. It uses one thread and `poll`, with no event loop, so it keeps working
// when a step has used up all the pids.

import { readdirSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { TasukuError } from "../../protocol/errors.ts";
import { PR_SET_CHILD_SUBREAPER } from "../confinement/constants.ts";
import { closeOnExec, isLinux, libc, makeNonBlocking, poll, SIG_IGN } from "../libc.ts";
import { ownPidLimit } from "../pid-limit.ts";
import { findDescendants, killAll } from "../process-tree.ts";
import { syscallOrThrow } from "../syscalls.ts";
import { openChannel } from "./channel.ts";
import { OUTPUT_DESCRIPTOR, type StepOrder } from "./messages.ts";
import { asFirstToBeKilled } from "./oom-score.ts";
import { type Spawner, spawnProgram, spawnUnconfined } from "./step-spawn.ts";
import { superviseStep } from "./step-supervisor.ts";
import type { Exit } from "./types.ts";

// A service manager signals every process at shutdown. Ignore that: the server drains its runs
// first, and the launcher exits when the server closes its input.
for (const name of ["SIGHUP", "SIGINT", "SIGTERM", "SIGPIPE"] as const) libc.signal(constants.signals[name], SIG_IGN);
if (isLinux) {
  syscallOrThrow("prctl", PR_SET_CHILD_SUBREAPER, 1);
  for (const descriptor of readdirSync("/proc/self/fd")) closeOnExec(Number(descriptor));
}

// The server reads output only after it is announced, so a blocking write to a full pipe would
// deadlock.
makeNonBlocking(OUTPUT_DESCRIPTOR);

// Steps inherit this low priority, so that hundreds of busy processes can't starve the server that
// must stop them. In a container they compete only with the server, so it does not slow them
// otherwise.
if (ownPidLimit()?.isContainer) setPriority(constants.priority.PRIORITY_LOW);

const channel = openChannel();
let spawner: Spawner = spawnUnconfined;

function runStep(step: StepOrder): Exit {
  return superviseStep(step, channel, (stdio) =>
    spawnProgram(step, process.chdir, (program) => asFirstToBeKilled(() => spawner(program, stdio, step))),
  );
}

while (channel.open) {
  const order = channel.orders.shift();
  if (!order) poll([channel.watch], -1);
  else if (order.type === "confine") {
    const { createConfinedSpawner } = await import("../confinement/spawn.ts");
    spawner = createConfinedSpawner(order.hostPaths, (change) => channel.report({ type: "memory", change }));
  } else if (order.type === "run") {
    try {
      channel.report({ type: "exit", exit: runStep(order.step) });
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
