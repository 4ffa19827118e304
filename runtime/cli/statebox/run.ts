import { NOT_RUN } from "../../process/exit-status.ts";
import { runOperation } from "../../statebox/operations/run.ts";
import { reportError } from "../terminal/errors.ts";
import { colors } from "../terminal/style.ts";
import { usageError } from "../usage.ts";
import { answer, contextFor, note } from "./context.ts";
import { type CreateFlags, creationInput } from "./create.ts";
import { describeFinalized } from "./finalize.ts";
import type { RemoteFlags } from "./run-remote.ts";

/** Each names a host, or asks for something that only a remote run can honour, such as --egress none. */
export const REMOTE_FLAGS = [
  "on",
  "url",
  "kind",
  "remote",
  "agent",
  "prompt",
  "promptFile",
  "model",
  "baseUrl",
  "outputSchema",
  "label",
  "queueSeconds",
  "setup",
  "env",
  "secret",
  "setupSecret",
  "secretHost",
  "egress",
  "allow",
  "timeout",
  "check",
  "cacheScope",
  "cacheKey",
  "cachePath",
  "cacheStep",
  "file",
  "submodules",
  "lfs",
] as const satisfies (keyof RemoteFlags)[];

/** Stdout is the command's own. With --json that goes to stderr, and stdout has the sandbox. */
export default async function run(command: string[], flags: RemoteFlags): Promise<number> {
  if (REMOTE_FLAGS.some((flag) => flags[flag] !== undefined)) {
    return (await import("./run-remote.ts")).runRemotely(command, flags);
  }
  if (command.length === 0) {
    const hint = "Put it after --, as in: statebox agent run -- claude";
    throw usageError("Name the command to run.", hint);
  }
  return runHere(command, flags);
}

async function runHere(command: string[], flags: CreateFlags): Promise<number> {
  let status = NOT_RUN;
  const onExit = (commandStatus: number): void => {
    status = commandStatus;
  };
  try {
    const context = { ...contextFor(flags), onExit, onStartFailure: reportError };
    const { summary, ...result } = await runOperation.run({ ...creationInput(flags), command }, context);
    if (flags.json) answer(flags, result, String);
    else note(`\n${describeFinalized(result, summary, colors(process.stderr))}`);
    return status;
  } catch (error) {
    reportError(error, flags);
    return status || 1;
  }
}
