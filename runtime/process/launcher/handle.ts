// The server's side of one launcher process: it sends orders, receives output, and kills the
// launcher with all its descendants if it stops responding.
import { closeSync, readSync } from "node:fs";
import { errorMessage, TasukuError } from "../../protocol/errors.ts";
import { NO_HELPER_THREADS } from "../helper-threads.ts";
import type { WatchedStep } from "../pid-reserve.ts";
import { selfCommand } from "../self.ts";
import {
  createMessageParser,
  type HostPaths,
  type Order,
  OUTPUT_CHUNK_BYTES,
  OUTPUT_DESCRIPTOR,
  type Report,
  type SharedMemory,
} from "./messages.ts";
import type { Confinement, Exit, Step } from "./types.ts";

/**
 * Leaves time to find and kill a large process tree within the two seconds that the docs promise.
 */
const TERM_GRACE_MS = 1800;
/** How long past the grace a launcher may take to end a step, before the server does it. */
const UNRESPONSIVE_MS = 5000;

const LAUNCHER_ENV = {
  ...NO_HELPER_THREADS,
  // The launcher must write no files: no cache, and none of the headers that Bun unpacks for its C
  // compiler.
  BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
  TMPDIR: "/dev/null",
};

const outputBuffer = Buffer.allocUnsafe(OUTPUT_CHUNK_BYTES);

/** The server's end of one launcher process. */
export interface LauncherHandle extends WatchedStep {
  run(step: Step, confinement: Confinement): Promise<Exit>;
  /** Kills the running step, if there is one, and waits for its end. */
  interrupt(): Promise<void>;
  alive(): boolean;
  retire(): Promise<void>;
  /** Settles when the process and all that it started are gone. */
  ended: Promise<void>;
}

interface Running extends PromiseWithResolvers<Exit> {
  step: Step;
  /** An error from `onOutput`, or the one passed to `fail`. */
  failure?: unknown;
  watchdog?: Timer;
  /** Kept here too, so that it can be removed if the launcher is killed. */
  sharedMemory: Record<keyof SharedMemory, Set<number>>;
}

/** Its steps are confined if `hostPaths` is given. */
export function startLauncher(hostPaths: HostPaths | undefined): LauncherHandle {
  const child = spawnLauncher();
  const output = child.stdio[OUTPUT_DESCRIPTOR] as number;
  let running: Running | undefined;
  let alive = true;

  const send = (order: Order): void => {
    const write = async (): Promise<unknown> =>
      Promise.all([child.stdin.write(`${JSON.stringify(order)}\n`), child.stdin.flush()]);
    // A write fails only if the launcher is dead, which `ended` reports.
    write().catch(() => {});
  };

  const killEverything = async (): Promise<void> => {
    alive = false;
    const { findDescendants, killAll } = await import("../process-tree.ts");
    const sessions = new Set<number>();
    for (const deadline = Date.now() + UNRESPONSIVE_MS; Date.now() < deadline; await Bun.sleep(5)) {
      const left = findDescendants(child.pid, sessions);
      killAll(left);
      if (left.every(({ zombie }) => zombie)) break;
    }
    child.kill("SIGKILL");
  };

  const stop = (graceMs: number): void => {
    if (!running) return;
    send({ type: "stop", graceMs });
    child.kill("SIGCONT");
    running.watchdog ??= setTimeout(killEverything, graceMs + UNRESPONSIVE_MS);
  };

  const finish = (outcome: Exit | TasukuError): void => {
    if (!running) return;
    const { watchdog, failure, resolve, reject } = running;
    running = undefined;
    clearTimeout(watchdog);
    if (failure !== undefined || outcome instanceof TasukuError) reject(failure ?? outcome);
    else resolve(outcome);
  };

  const receive = (report: Report): void => {
    if (report.type === "memory") {
      const { kind, id, isHeld } = report.change;
      running?.sharedMemory[kind][isHeld ? "add" : "delete"](id);
      return;
    }
    if (report.type !== "output") {
      finish(report.type === "exit" ? report.exit : new TasukuError(report.code, report.message));
      return;
    }
    for (let filled = 0; filled < report.bytes; ) {
      const count = readSync(output, outputBuffer, filled, report.bytes - filled, null);
      if (count === 0) throw new Error("The launcher's output ended early");
      filled += count;
    }
    if (!running || running.failure !== undefined) return;
    try {
      running.step.onOutput(report.stream, outputBuffer.subarray(0, report.bytes));
    } catch (error) {
      running.failure = error;
      stop(0);
    }
  };

  const listen = async (): Promise<void> => {
    const parse = createMessageParser<Report>();
    for await (const chunk of child.stdout) parse(chunk).forEach(receive);
  };

  const watch = async (): Promise<void> => {
    const errorOutput = new Response(child.stderr).text().catch(errorMessage);
    await listen().catch(killEverything);
    alive = false;
    await child.exited;
    closeSync(output);
    if (!running) return;
    const { sharedMemory } = running;
    await killEverything();
    if (hostPaths) (await import("../confinement/shared-memory.ts")).removeSharedMemory(sharedMemory, child.pid);
    const how = child.signalCode ? `was killed by ${child.signalCode}` : `exited with code ${child.exitCode}`;
    const detail = /^\w*error: .*/im.exec(await errorOutput)?.[0];
    const cause = detail ? `${how} (${detail})` : how;
    finish(new TasukuError("launcher_lost", `The process that supervised the command ${cause}.`));
  };

  const ended = watch();
  if (hostPaths) send({ type: "confine", hostPaths });

  return {
    ended,
    pid: child.pid,
    alive: () => alive,
    fail(error) {
      if (running) running.failure ??= error;
      stop(0);
    },
    async run(step, confinement) {
      if (running) throw new Error("A launcher runs one step at a time");
      if (!alive) throw new TasukuError("launcher_lost", "The process that supervises commands has ended.");
      const { argv, cwd, env, stdin, signal } = step;
      const sharedMemory = { inodes: new Set<number>(), segments: new Set<number>() };
      const current: Running = { step, sharedMemory, ...Promise.withResolvers<Exit>() };
      const abort = (): void => void (running === current && stop(TERM_GRACE_MS));
      running = current;
      send({ type: "run", step: { argv, cwd, env, stdin, confinement } });
      if (signal.aborted) abort();
      signal.addEventListener("abort", abort, { once: true });
      return current.promise.finally(() => signal.removeEventListener("abort", abort));
    },
    async interrupt() {
      stop(0);
      await running?.promise.catch(() => {});
    },
    async retire() {
      await this.interrupt();
      alive = false;
      child.kill("SIGKILL");
      await ended;
    },
  };
}

function spawnLauncher(): Bun.Subprocess<"pipe", "pipe", "pipe"> {
  try {
    // A session of its own keeps the terminal's Ctrl-C away from it and from its steps.
    return Bun.spawn(selfCommand("launcher"), {
      cwd: "/",
      env: LAUNCHER_ENV,
      stdio: ["pipe", "pipe", "pipe", "socket-fd"],
      detached: true,
    });
  } catch (error) {
    throw new TasukuError("out_of_resources", `No process could be started: ${errorMessage(error)}`, { cause: error });
  }
}
