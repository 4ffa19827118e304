// `agent run --on`: connects to the host that the flags name, and shows the run.

import { exitStatusOf, INTERRUPTED, NOT_RUN } from "../../process/exit-status.ts";
import { errorCode, toTasukuError } from "../../protocol/errors.ts";
import { remoteAttemptsOperation } from "../../statebox/operations/run-attempts.ts";
import { runRemoteOperation } from "../../statebox/operations/run-remote.ts";
import type { Project } from "../../statebox/project.ts";
import type { Connection } from "../../statebox/remote/connection.ts";
import { uploadInputs } from "../remote/inputs.ts";
import { reportOutcome } from "../remote/outcome.ts";
import { runAndWatch } from "../remote/watch.ts";
import { onInterrupt } from "../signals.ts";
import { reportError } from "../terminal/errors.ts";
import { colors, type Screens } from "../terminal/style.ts";
import { answer, contextFor, note } from "./context.ts";
import { creationInput } from "./create.ts";
import { hostFromFlags } from "./remote-host.ts";
import { compareAttempts } from "./run-attempts.ts";
import type { RunFlags } from "./run-flags.ts";
import { askedBy } from "./run-request.ts";
import { terminalScreens, withLog } from "./turn-output.ts";
import { describeTurn } from "./turn-text.ts";

export async function runRemotely(command: string[], flags: RunFlags): Promise<number> {
  try {
    const request = await askedBy(command, flags);
    if (flags.attempts !== undefined) {
      return await compareAttempts(flags, (input, context, board) => {
        const connect = (project: Project): Promise<Connection> => openConnection(project, flags, board.screensOf);
        return remoteAttemptsOperation.run({ ...input, request }, { ...context, connect });
      });
    }
    const connect = (project: Project): Promise<Connection> =>
      openConnection(project, flags, () => terminalScreens(flags));
    const input = { ...creationInput(flags), continue: flags.continue, request };
    const { summary, ...result } = await runRemoteOperation.run(input, { ...contextFor(flags), connect });
    if (flags.json) answer(flags, result, String);
    else note(`\n${describeTurn(result, summary, colors(process.stderr))}`);
    return exitStatusOf(result.run);
  } catch (error) {
    const status = reportError(error, flags);
    if (errorCode(error) === "interrupted") return INTERRUPTED;
    return toTasukuError(error).kind === "usage" ? status : NOT_RUN;
  }
}

async function openConnection(
  project: Project,
  flags: RunFlags,
  screensOf: (id: string) => Screens,
): Promise<Connection> {
  return {
    host: await hostFromFlags(project, flags),
    parts: flags,
    uploadInputs: (transfer, request) => uploadInputs(transfer, request, flags),
    openDisplay(id, log) {
      const screens = withLog(screensOf(id), log);
      return {
        follow: (client, request) => runAndWatch(client, request, screens),
        showOutcome: (run) => reportOutcome(run, screens.stderr),
        [Symbol.dispose]: screens[Symbol.dispose],
      };
    },
    onInterrupt,
  };
}
