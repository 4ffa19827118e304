import { homedir } from "node:os";
import { join } from "node:path";

/** A file of the user's own, which no repository can bring along. */
export function userConfigFile(name: string): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "statebox", name);
}
