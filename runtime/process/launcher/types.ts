// A step is one command of a run: a setup command, the main command, or the inspector. The server
// never starts a step itself. It asks a launcher (launcher-process.ts), which it takes from a pool.
import type { StreamName } from "../../protocol/run.ts";

/** What a launcher's steps may reach. It is ignored when isolation is not enforced. */
export interface Confinement {
  /** Folders and files that may be read and executed, beyond the toolchain. */
  read: string[];
  write: string[];
  /**
   * The loopback port of the run's proxy. Without one, the steps are this program's own helpers:
   * they get no network at all, and may read its source.
   */
  proxyPort?: number | undefined;
  /** More loopback ports that may be connected to: those of `egress.forwards`. */
  forwardPorts?: number[] | undefined;
  /** A step of the run is one of this program's helpers, and so may read its source. */
  startsHelper?: boolean | undefined;
}

export interface Step {
  /** The program is looked up on `env.PATH`, or relative to `cwd` if it holds a slash. No shell. */
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
  /** Written to the step's input, which is then closed. */
  stdin?: string | undefined;
  /** `chunk` is only valid during the call. */
  onOutput(stream: StreamName, chunk: Uint8Array): void;
  /** Aborting sends TERM to every descendant, and KILL to those left after at most two seconds. */
  signal: AbortSignal;
}

/** How a program exited. Exactly one of the two fields is set. */
export interface Exit {
  code: number | null;
  signal: string | null;
}

export interface Launcher {
  /** Every process of a step descends from this one. */
  pid: number;
  /**
   * Runs one step at a time. Resolves once the program has exited, every descendant is dead and
   * reaped, and all output was delivered. Rejects with the code `command_not_found` or
   * `command_not_executable` if it never started, and with `launcher_lost` if the launcher died
   * under it.
   */
  run(step: Step): Promise<Exit>;
  /** Kills whatever is left. Safe to call twice. */
  close(): Promise<void>;
}

/** Keeps a launcher ready, since starting one takes longer than a short run. */
export interface LauncherPool {
  acquire(confinement: Confinement): Promise<Launcher>;
  close(): Promise<void>;
}
