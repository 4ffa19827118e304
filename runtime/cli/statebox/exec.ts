import { NOT_RUN } from "../../process/exit-status.ts";
import { execOperation } from "../../statebox/operations/exec.ts";
import { reportError } from "../terminal/errors.ts";
import { answer, contextFor, type Flags } from "./context.ts";

export default async function exec(id: string, command: string[], flags: Flags): Promise<number> {
  try {
    const result = await execOperation.run({ id, command }, contextFor(flags));
    answer(flags, result, () => "");
    return result.exit_code;
  } catch (error) {
    reportError(error, flags);
    return NOT_RUN;
  }
}
