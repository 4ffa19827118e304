// Node's fetch uses a proxy only with NODE_USE_ENV_PROXY, and Node 22 then starts every process
// with a warning on stderr. A preloaded script hides that one. NODE_NO_WARNINGS would hide the
// project's own too, and --disable-warning stops Node 18 from starting.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import SCRIPT from "./quiet-proxy.cjs" with { type: "text" };

/** Writes the script into `folder`, and returns its path. */
export function writeNodePreload(folder: string): string {
  const path = join(folder, "quiet-proxy.cjs");
  writeFileSync(path, SCRIPT);
  return path;
}

export function quietNodeOptions(preload: string, inherited: Record<string, string>): { NODE_OPTIONS: string } {
  const quoted = `"${preload.replace(/["\\]/g, "\\$&")}"`;
  return { NODE_OPTIONS: `--require ${quoted} ${inherited.NODE_OPTIONS ?? ""}`.trim() };
}
