import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { projectRoot } from "./scratch.ts";

/**
 * Installs the large packages that only some tests need, from the lockfile in `folder` (relative to the project),
 * unless they are there already. Returns the folder's absolute path.
 */
export function installTools(folder) {
  const cwd = join(projectRoot, folder);
  const stamp = join(cwd, "node_modules", ".installed-from-lock");
  const wanted = String(Bun.hash(readFileSync(join(cwd, "bun.lock"))));
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return cwd;
  const result = Bun.spawnSync([process.execPath, "install", "--frozen-lockfile"], { cwd });
  if (result.exitCode !== 0) throw new Error(`Could not install the packages of ${folder}: ${result.stderr}`);
  writeFileSync(stamp, wanted);
  return cwd;
}
