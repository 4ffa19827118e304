import { errorCode, TasukuError } from "../protocol/errors.ts";

export interface ExecOptions {
  cwd?: string | undefined;
  env: Record<string, string>;
  stdin?: string | Uint8Array | undefined;
  /** Aborting kills the program's process group, and rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /**
   * Takes the output as it comes, so that it is never held whole. Returning false stops the
   * program.
   */
  onStdout?: ((chunk: Uint8Array) => boolean | Promise<boolean>) | undefined;
}

export interface ExecResult {
  code: number;
  stdout: Buffer;
  stderr: string;
  /** Whether `onStdout` ended the program, which makes its code meaningless. */
  stopped: boolean;
}

const MAX_STDERR_BYTES = 64 * 1024;

/**
 * Runs a trusted tool, such as git, and waits for it to exit. The program starts before this first
 * yields.
 */
export async function execProgram(argv: string[], options: ExecOptions): Promise<ExecResult> {
  const { signal, onStdout } = options;
  signal?.throwIfAborted();
  const child = start(argv, options);
  const kill = (): void => {
    try {
      process.kill(signal ? -child.pid : child.pid, "SIGKILL");
    } catch {
      // It has already exited.
    }
  };
  signal?.addEventListener("abort", kill, { once: true });
  const stderr = readTail(child.stderr);
  try {
    const chunks: Uint8Array[] = [];
    let stopped = false;
    for await (const chunk of child.stdout) {
      if (onStdout) stopped = !(await onStdout(chunk));
      else chunks.push(chunk);
      if (stopped) break;
    }
    if (stopped) kill();
    const result = { code: await child.exited, stdout: Buffer.concat(chunks), stderr: await stderr, stopped };
    signal?.throwIfAborted();
    return result;
  } finally {
    signal?.removeEventListener("abort", kill);
    if (child.exitCode === null && child.signalCode === null) {
      kill();
      await child.exited;
    }
  }
}

function start(
  argv: string[],
  { cwd, env, stdin, signal }: ExecOptions,
): Bun.Subprocess<Bun.Spawn.Writable, "pipe", "pipe"> {
  try {
    const input = typeof stdin === "string" ? Buffer.from(stdin) : stdin;
    return Bun.spawn(argv, { cwd, env, stdio: [input?.length ? input : "ignore", "pipe", "pipe"], detached: !!signal });
  } catch (error) {
    if (errorCode(error) === "EAGAIN") {
      throw new TasukuError("out_of_resources", `${argv[0]} can't be started: no process is left.`, { cause: error });
    }
    if (errorCode(error) !== "ENOENT") throw error;
    if (Bun.which(argv[0] ?? "", { PATH: env.PATH ?? "" })) {
      throw new TasukuError("folder_not_found", `The folder ${cwd} does not exist.`, { cause: error });
    }
    throw new TasukuError("tool_not_found", `${argv[0]} is not on PATH.`, { hint: "Install it.", cause: error });
  }
}

async function readTail(stream: ReadableStream<Uint8Array>): Promise<string> {
  let tail = Buffer.alloc(0);
  for await (const chunk of stream) tail = Buffer.concat([tail, chunk]).subarray(-MAX_STDERR_BYTES);
  return tail.toString();
}
