// Keeps every writer out of a database for a while, without writing to it.
// A helper process holds the lock. In this process, closing any descriptor of the file would drop it unnoticed.
import { selfCommand } from "../../process/self.ts";
import { TasukuError } from "../../protocol/errors.ts";

export interface WriteLock extends AsyncDisposable {
  /** If this process is killed, keeps the lock held until process `pid` has ended too. */
  outlast(pid: number): void;
}

export type LockReply = { error?: Pick<TasukuError, "code" | "message" | "hint"> };

/** Waits for a writer as any connection does, then throws `database_locked`. */
export async function holdWriteLocks(paths: string[]): Promise<WriteLock> {
  // A session of its own keeps the terminal's Ctrl-C away from it.
  const helper = Bun.spawn([...selfCommand("write-lock"), ...paths], {
    cwd: "/",
    env: {},
    stdio: ["pipe", "pipe", "ignore"],
    detached: true,
  });
  const { value } = await helper.stdout.getReader().read();
  if (!value) throw new TasukuError("database_failed", `The write lock of ${paths.join(" and ")} could not be taken.`);
  const { error }: LockReply = JSON.parse(Buffer.from(value).toString());
  if (error) throw new TasukuError(error.code, error.message, { hint: error.hint });
  const send = (line: string): void => {
    helper.stdin.write(`${line}\n`);
    helper.stdin.flush();
  };
  return {
    outlast: (pid) => send(String(pid)),
    async [Symbol.asyncDispose]() {
      send("release");
      await helper.stdin.end();
      await helper.exited;
    },
  };
}
