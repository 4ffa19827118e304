// The process behind `holdWriteLocks`. It locks the databases in its arguments, says so, and waits for its stdin to end.

import { isAlive } from "../../process/alive.ts";
import { databaseError } from "../errors.ts";
import type { LockReply } from "./held-locks.ts";
import { takeWriteLock } from "./write-lock.ts";

const CHECK_EVERY_MS = 50;

async function hold(paths: string[]): Promise<void> {
  using connections = new DisposableStack();
  const reply: LockReply = {};
  for (const path of paths) {
    try {
      connections.use(await takeWriteLock(path, undefined, "IMMEDIATE"));
    } catch (thrown) {
      const { code, message, hint } = databaseError(thrown, path);
      reply.error = { code, message, hint };
      break;
    }
  }
  await Bun.write(Bun.stdout, JSON.stringify(reply));
  if (reply.error) return;
  const lines = (await Bun.stdin.text()).split("\n").filter(Boolean);
  while (!lines.includes("release") && lines.map(Number).some(isAlive)) await Bun.sleep(CHECK_EVERY_MS);
}

await hold(process.argv.slice(4));
