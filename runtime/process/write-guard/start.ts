// Runs a command that can do all that it usually can, except change certain SQLite databases.
//
// The kernel hands each call that could change a file to a guard process (seccomp user notification), which denies it
// or lets it run. Landlock would not do: it can't close one file while leaving new files free in the folders above it.
// A read-only mount needs a user namespace, which is often forbidden. And neither tells what the command tried.
// This is a guard against mistakes: a hostile program could change a path after it has been checked.
import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { TasukuError } from "../../protocol/errors.ts";
import { createMessageParser } from "../launcher/messages.ts";
import { selfCommand } from "../self.ts";
import { COMMAND_STDIO, type GuardOrder, type GuardReport, type Observations } from "./messages.ts";

const F_DUPFD_CLOEXEC = 1030;

export type Stream = "inherit" | "ignore" | number;

export interface GuardedCommand {
  /** The command's own, not the guard's. */
  pid: number;
  /** `code` is the status as a shell would give it. */
  ended: Promise<{ code: number; observations: Observations }>;
}

/** If the kernel can't guard it, starts nothing and gives the reason. */
export async function startGuarded(
  order: GuardOrder,
  stdio: Stream[],
): Promise<GuardedCommand | { unavailable: string }> {
  if (process.platform !== "linux" || !["x64", "arm64"].includes(process.arch)) {
    return { unavailable: "that needs Linux on x86-64 or arm64" };
  }
  const guard = spawnGuard(order, stdio);
  const reports = readReports(guard.stdout);
  const lost = async (): Promise<TasukuError> =>
    new TasukuError(
      "command_not_started",
      `The process that guards the real database ended with status ${await guard.exited}.`,
    );
  const { value: first } = await reports.next();
  if (first?.type === "unavailable") return { unavailable: first.reason };
  if (first?.type === "error") throw new TasukuError("command_not_started", first.message);
  if (first?.type !== "started") throw await lost();
  const ended = reports.next().then(async ({ value: last }) => {
    await reports.return();
    // Without its guard, a command can write no file at all.
    if (last?.type !== "exit") throw await lost();
    guard.unref();
    return last;
  });
  return { pid: first.pid, ended };
}

function spawnGuard(order: GuardOrder, stdio: Stream[]): Bun.Subprocess<Blob, "pipe", "ignore"> {
  using files = new DisposableStack();
  const nothing = files.adopt(openSync(devNull, "r+"), closeSync);
  const { syscallOrThrow } = require("../syscalls.ts") as typeof import("../syscalls.ts");
  const descriptors = stdio.map((stream, own) => {
    const source = stream === "inherit" ? own : stream === "ignore" ? nothing : stream;
    // The child's descriptors are put in place one by one, which would overwrite a source among them.
    return files.adopt(syscallOrThrow("fcntl", source, F_DUPFD_CLOEXEC, Math.max(...COMMAND_STDIO) + 1), closeSync);
  });
  // The order holds the command's variables, which must neither configure the guard nor show in its arguments.
  return Bun.spawn(selfCommand("write-guard"), {
    cwd: "/",
    env: {},
    detached: order.detached,
    stdio: [new Blob([JSON.stringify(order)]), "pipe", "ignore", ...descriptors],
  });
}

async function* readReports(stream: ReadableStream<Uint8Array>): AsyncGenerator<GuardReport, void> {
  const parse = createMessageParser<GuardReport>();
  for await (const chunk of stream) yield* parse(chunk);
}
