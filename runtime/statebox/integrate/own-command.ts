import { basename, dirname, join } from "node:path";
import { sourceRoot } from "../../process/self.ts";

/** The absolute path of this `statebox`. An agent that an editor starts may not have the shell's PATH. */
export function stateboxPath(): string {
  if (sourceRoot !== undefined) return join(sourceRoot, "runtime", "bin", "statebox");
  // The name decides which command the binary is, so a link must not be followed.
  const called = Bun.which(process.argv0, { PATH: process.env.PATH ?? "" });
  return called && basename(called).startsWith("statebox") ? called : join(dirname(process.execPath), "statebox");
}
