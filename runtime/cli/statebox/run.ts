// `agent run`: decides from the flags where the work happens, and whether in one sandbox or in several.
import { NOT_RUN } from "../../process/exit-status.ts";
import { usageError } from "../../protocol/errors.ts";
import type { LocalWork } from "../../statebox/agents/local-work.ts";
import type { Watcher } from "../../statebox/agents/watcher.ts";
import { runOperation } from "../../statebox/operations/run.ts";
import { reportError } from "../terminal/errors.ts";
import { colors } from "../terminal/style.ts";
import { answer, contextFor, note } from "./context.ts";
import { creationInput } from "./create.ts";
import { confineInput, type RunFlags, withEarlierTurn } from "./run-flags.ts";
import { terminalScreens, watchTurn } from "./turn-output.ts";
import { describeTurn } from "./turn-text.ts";

/** Each names a host, or asks for something that only a remote run can honour, such as --egress none. */
export const REMOTE_FLAGS = [
  "on",
  "url",
  "kind",
  "remote",
  "agent",
  "agentCommand",
  "prompt",
  "promptFile",
  "model",
  "baseUrl",
  "outputSchema",
  "keepSession",
  "resume",
  "maxTurns",
  "maxTokens",
  "mcpConfig",
  "instructions",
  "label",
  "queueSeconds",
  "setup",
  "env",
  "secret",
  "setupSecret",
  "setupOnlySecret",
  "secretHost",
  "credentialMode",
  "egress",
  "allow",
  "forward",
  "setupEgress",
  "setupAllow",
  "setupForward",
  "timeout",
  "memoryLimit",
  "diskLimit",
  "check",
  "cacheScope",
  "cacheKey",
  "cachePath",
  "cacheStep",
  "file",
  "submodules",
  "lfs",
] as const satisfies (keyof RunFlags)[];

/** Those of REMOTE_FLAGS that --local can honour. It refuses the others. */
const ALSO_LOCAL: (keyof RunFlags)[] = [
  "agent",
  "prompt",
  "promptFile",
  "model",
  "baseUrl",
  "outputSchema",
  "keepSession",
  "resume",
  "maxTurns",
  "maxTokens",
  "mcpConfig",
  "instructions",
  "env",
  "secret",
  "timeout",
  // These need confinement, which statebox.yml may turn on, so the operation decides.
  "egress",
  "allow",
  "secretHost",
];

/** Stdout is the command's own. With --json that goes to stderr, and stdout has the sandbox. */
export default async function run(command: string[], given: RunFlags): Promise<number> {
  const flags = await withEarlierTurn(command, given);
  // Commander sets `instructions` to true unless --no-instructions is given.
  const isGiven = (flag: keyof RunFlags): boolean =>
    flag === "instructions" ? flags[flag] === false : flags[flag] !== undefined;
  const remoteFlags = REMOTE_FLAGS.filter(isGiven);
  if (remoteFlags.length === 0 && command.length === 0) {
    const hint = "Put it after --, as in: statebox agent run -- claude";
    throw usageError("Name the command to run.", hint);
  }
  if (remoteFlags.length > 0 && !flags.local && !flags.confine) {
    if (Object.keys(confineInput(flags)).length > 0) {
      throw usageError(
        "These flags are for a run on this machine, and the others make it remote.",
        "Add --confine or --local.",
      );
    }
    if (flags.permissions) throw usageError("--permissions needs --local: a remote agent is confined instead.");
    return (await import("./run-remote.ts")).runRemotely(command, flags);
  }
  const [refused] = remoteFlags.filter((flag) => !ALSO_LOCAL.includes(flag));
  if (refused) {
    const typed = `--${refused.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    throw usageError(`${typed} is for a run on another machine.`, "Leave it out, or choose a host with --on or --url.");
  }
  const asked = remoteFlags.length > 0 ? await (await import("./run-request.ts")).askedBy(command, flags) : { command };
  const work = { ...asked, ...confineInput(flags), ...(flags.permissions ? { permissions: flags.permissions } : {}) };
  if (flags.attempts !== undefined) return (await import("./run-attempts.ts")).attemptHere(work, flags);
  return runHere(work, flags);
}

async function runHere(work: LocalWork, flags: RunFlags): Promise<number> {
  let status: number | undefined;
  const onExit = (commandStatus: number): void => {
    status = commandStatus;
  };
  try {
    const watch = (_id: string, log: string): Watcher => watchTurn(terminalScreens(flags), log);
    const context = { ...contextFor(flags), onExit, onStartFailure: reportError, watch };
    const input = { ...creationInput(flags), continue: flags.continue, ...work };
    const { summary, ...result } = await runOperation.run(input, context);
    if (flags.json) answer(flags, result, String);
    else note(`\n${describeTurn(result, summary, colors(process.stderr))}`);
    return status ?? NOT_RUN;
  } catch (error) {
    reportError(error, flags);
    return (status ?? NOT_RUN) || 1;
  }
}
