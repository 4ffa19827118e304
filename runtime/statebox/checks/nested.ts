// A check runs on copies that statebox has no record of. A statebox command inside one would act on the
// sandbox itself, or wait for a lock that is held until the check ends.
import { usageError } from "../../protocol/errors.ts";

/** In a check's environment, this holds the project's .statebox folder. */
export const CHECKING = "STATEBOX_CHECKING";

export function refuseInsideCheck(home: string): void {
  if (process.env[CHECKING] !== home) return;
  const hint = "Have the check call the tool itself: its variables lead to the copies of the databases.";
  throw usageError("A check can't run statebox on its own project.", hint);
}
