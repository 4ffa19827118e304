// Folders in TMPDIR that may grow large. A process that is interrupted or killed can't remove its own, so making
// one first removes those that nobody holds any more.
import { lstatSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isLockedNow, markInUse } from "./lock.ts";

const HELD = /^tasuku-\w+-\w+\.held$/;
const markOf = (folder: string): string => join(folder, ".in-use");

export function temporaryFolder(purpose: string): Disposable & { path: string } {
  removeAbandonedFolders();
  const made = mkdtempSync(join(tmpdir(), `tasuku-${purpose}-`));
  // Add the suffix only after taking the lock, or another process could remove the folder as abandoned.
  const path = `${made}.held`;
  using cleanup = new DisposableStack();
  for (const folder of [made, path]) cleanup.defer(() => rmSync(folder, { recursive: true, force: true }));
  cleanup.use(markInUse(markOf(made)));
  renameSync(made, path);
  const held = cleanup.move();
  return { path, [Symbol.dispose]: () => held.dispose() };
}

export function removeAbandonedFolders(): void {
  try {
    for (const name of readdirSync(tmpdir()).filter((entry) => HELD.test(entry))) {
      const folder = join(tmpdir(), name);
      const stats = lstatSync(folder, { throwIfNoEntry: false });
      if (!stats?.isDirectory() || stats.uid !== process.getuid?.() || isLockedNow(markOf(folder))) continue;
      rmSync(folder, { recursive: true, force: true });
    }
  } catch {
    // TMPDIR may be closed to listing, or another process may be removing the same folder. The next call tries again.
  }
}
