// Replacing all of a database that an app has open, in one transaction. SQLite's backup copies pages, so it works for
// any schema, even one that needs the app's own functions or extensions.
//
// The new content often depends on the old, so the lock must be taken first. A backup holds the target's write lock
// from its first step on, and starts over if its source changes. A helper process therefore starts to back up a
// placeholder and pauses. We then put the real content in the placeholder's file, and let the helper go on.

import { chmodSync, copyFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { writeAt } from "../../files/write-at.ts";
import { selfCommand } from "../../process/self.ts";
import { TasukuError } from "../../protocol/errors.ts";
import { withFile } from "../copy.ts";
import { databaseError } from "../errors.ts";
import { WAL_FLAG } from "../header.ts";
import { openDatabase } from "../open.ts";
import { withSidecars } from "../sidecars.ts";
import { peekHeader } from "./page-copy.ts";

/**
 * The first step must fit in SQLite's cache of 2 MB. Otherwise the placeholder's pages would spill into the
 * target's file during the pause, and a copy that is made under the lock would hold them.
 */
export const pagesPerStep = (pageSize: number): number => Math.min(256, (1024 * 1024) / pageSize);

/** The helper's first line of output says that it has the lock, and its second that it has committed. */
export type ReplaceReply = "locked" | "replaced" | { code: string | undefined; message: string };

export interface ReplaceLock extends AsyncDisposable {
  /** Commits. A target with a WAL keeps it, and `source` must then have the same page size. */
  replaceWith(source: string, options: { wal: boolean }): Promise<void>;
}

/** `placeholder` is a free path with room for a whole copy. */
export async function lockForReplace(target: string, placeholder: string): Promise<ReplaceLock> {
  const removePlaceholder = (): void => {
    for (const path of withSidecars(placeholder)) rmSync(path, { force: true });
  };
  removePlaceholder();
  writePlaceholder(placeholder, peekHeader(target)?.pageSize ?? 4096);
  // In a process group of its own, so that Ctrl-C can't stop a commit half way. If we die, its input ends, and it
  // rolls back.
  const helper = Bun.spawn([...selfCommand("replace"), placeholder, target], {
    env: {},
    stdio: ["pipe", "pipe", "pipe"],
    detached: true,
  });
  const output = helper.stdout.getReader();
  const expectReply = async (): Promise<void> => {
    const { value } = await output.read();
    const reply: ReplaceReply = value
      ? JSON.parse(Buffer.from(value).toString())
      : { code: undefined, message: `its helper ended with status ${await helper.exited}` };
    if (typeof reply !== "string") throw databaseError(Object.assign(new Error(reply.message), reply), target);
  };
  const release = async (): Promise<void> => {
    await helper.stdin.end();
    await helper.exited;
    removePlaceholder();
  };
  await expectReply().catch((error: unknown) => release().then(() => Promise.reject(error)));
  return {
    async replaceWith(source, { wal }): Promise<void> {
      fillPlaceholder(placeholder, source, wal);
      helper.stdin.write("\n");
      await helper.stdin.flush();
      await expectReply();
    },
    [Symbol.asyncDispose]: release,
  };
}

/** Throws unless `replaceWith` can take this source. */
export function requireSamePageSize(source: string, target: string): void {
  const [wanted, present] = [peekHeader(source), peekHeader(target)];
  if (!wanted || !present?.wal || wanted.pageSize === present.pageSize) return;
  const message = `${target} is in WAL mode, so its page size can't change from ${present.pageSize} to ${wanted.pageSize}.`;
  const hint = "Stop the programs that use it, run PRAGMA journal_mode = DELETE on it, and try again.";
  throw new TasukuError("restore_failed", message, { hint, kind: "refused" });
}

/** SQLite notices that a file has changed by these bytes of its header: the change counter, and its copy. */
const COUNTER_OFFSETS = [24, 92];

function setChangeCounter(path: string, value: number): void {
  withFile(path, (file) => {
    for (const offset of COUNTER_OFFSETS) writeAt(file, Uint8Array.of(0, 0, 0, value), offset);
  });
}

/** Larger than one step, so that the backup pauses before it commits. */
function writePlaceholder(path: string, pageSize: number): void {
  mkdirSync(dirname(path), { recursive: true });
  {
    using db = openDatabase(path, "create");
    db.run(`PRAGMA page_size = ${pageSize}; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF`);
    db.run(`CREATE TABLE filler AS SELECT zeroblob(${2 * pagesPerStep(pageSize) * pageSize})`);
  }
  setChangeCounter(path, 1);
}

function fillPlaceholder(placeholder: string, source: string, wal: boolean): void {
  if (peekHeader(source)) {
    copyFileSync(source, placeholder);
    // The copy has the mode of its source, and a snapshot is read-only.
    chmodSync(placeholder, 0o600);
  } else {
    using db = openDatabase(placeholder, "write");
    db.run("DROP TABLE filler; VACUUM");
  }
  setChangeCounter(placeholder, 2);
  withFile(placeholder, (file) => writeAt(file, wal ? WAL_FLAG.bytes : Uint8Array.of(1, 1), WAL_FLAG.offset));
}
