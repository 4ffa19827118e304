// What the build scripts share.
import { basename, join } from "node:path";
import { errorMessage } from "../runtime/protocol/errors.ts";

export const root: string = join(import.meta.dir, "..");

/** Shows a program's output only if it fails. */
export function run(argv: string[], cwd: string = root): void {
  const { success, stdout, stderr } = Bun.spawnSync(argv, { cwd });
  if (!success) throw new Error(`${stdout}${stderr}${basename(argv[0] ?? "")} ${argv[1]} failed.`);
}

/** Ends a failed script with its message, and no stack. */
export async function script(main: () => void | Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    console.error(errorMessage(error));
    process.exitCode = 1;
  }
}
