// The helper process behind `lockForReplace`. Its arguments are the placeholder and the target.
import { readSync, writeSync } from "node:fs";
import { backup, DatabaseSync } from "node:sqlite";
import { errorCode, errorMessage } from "../../protocol/errors.ts";
import { isSqliteError } from "../errors.ts";
import { DEFAULT_BUSY_TIMEOUT_MS } from "../open.ts";
import { asSqliteError } from "../unguarded.ts";
import { pagesPerStep, type ReplaceReply } from "./replace.ts";

const BUSY = Object.assign(new Error("database is locked"), { code: "SQLITE_BUSY" });

const [placeholder = "", target = ""] = process.argv.slice(-2);
const deadline = Date.now() + DEFAULT_BUSY_TIMEOUT_MS;
const reply = (message: ReplaceReply): number => writeSync(1, JSON.stringify(message));
let isLocked = false;

/** Called after each step. Throwing rolls the target back. */
function progress({ totalPages, remainingPages }: { totalPages: number; remainingPages: number }): void {
  if (isLocked) return;
  if (remainingPages === totalPages) throw BUSY;
  isLocked = true;
  reply("locked");
  if (readSync(0, Buffer.alloc(1)) === 0) throw new Error("The replacement was called off.");
}

async function replace(): Promise<ReplaceReply> {
  using source = new DatabaseSync(placeholder);
  const rate = pagesPerStep(Number(source.prepare("PRAGMA page_size").get()?.page_size));
  for (;;) {
    try {
      await backup(source, target, { rate, progress });
      return "replaced";
    } catch (thrown) {
      // Bun reports a first step that found the target locked with the code for "not an error".
      const error = (thrown as { errcode?: number }).errcode === 0 ? BUSY : asSqliteError(thrown);
      const mayRetry = !isLocked && isSqliteError(error, "BUSY") && Date.now() < deadline;
      if (!mayRetry) return { code: errorCode(error), message: errorMessage(error) };
      await Bun.sleep(1);
    }
  }
}

reply(await replace());
