import { usageError } from "../../protocol/errors.ts";
import type { RunRequest } from "../../protocol/request.ts";
import { decodeRunRequest } from "../../protocol/request-rules.ts";
import { inputsFromFlags } from "../remote/inputs.ts";
import { requestFromFlags } from "../remote/request.ts";
import type { RunFlags } from "./run-flags.ts";

/** What the flags of `agent run` ask for, checked by the same rules wherever it is to run. */
export async function askedBy(command: string[], flags: RunFlags): Promise<RunRequest> {
  // A sandbox always keeps its agent's conversation, and --continue always resumes it.
  const { resume, ...others } = flags;
  if (resume && flags.continue === undefined) throw usageError("--resume needs --continue ID, which implies it.");
  const asked = { ...(await requestFromFlags(command, others)), ...(await inputsFromFlags(flags)) };
  // The round trip through JSON drops the fields that no flag has set.
  return decodeRunRequest(JSON.parse(JSON.stringify(asked)));
}
