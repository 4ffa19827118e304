import { NOT_RUN } from "../../process/exit-status.ts";
import { execOperation } from "../../statebox/operations/exec.ts";
import { reportError } from "../terminal/errors.ts";
import { answer, contextFor } from "./context.ts";
import { confineInput, type RunFlags } from "./run-flags.ts";

export default async function exec(id: string, command: string[], flags: RunFlags): Promise<number> {
  try {
    const asksMore = [flags.env, flags.secret, flags.secretHost, flags.egress, flags.allow].some(Boolean);
    const asked = asksMore ? await (await import("./run-request.ts")).askedBy(command, flags) : {};
    const result = await execOperation.run({ ...asked, ...confineInput(flags), id, command }, contextFor(flags));
    answer(flags, result, () => "");
    return result.exit_code;
  } catch (error) {
    reportError(error, flags);
    return NOT_RUN;
  }
}
