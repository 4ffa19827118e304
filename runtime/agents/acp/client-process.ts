// The helper that runs an Agent Client Protocol agent for one prompt, inside the sandbox. It takes
// an `AcpJob` on stdin, and prints the lines that events.ts reads.
import { errorMessage } from "../../protocol/errors.ts";
import { converse } from "./conversation.ts";
import type { AcpJob } from "./launch.ts";
import { createUpdateReader } from "./updates.ts";

/** How long the agent has to exit by itself once its input is closed. */
const EXIT_GRACE_MS = 2000;

const stdout = Bun.stdout.writer();
const print = (line: object): void => {
  stdout.write(`${JSON.stringify(line)}\n`);
  void stdout.flush();
};
const job: AcpJob = await Bun.stdin.json();
const updates = createUpdateReader(print);

async function run(): Promise<{ error: string | null; usage?: object | null }> {
  const agent = Bun.spawn(job.command ?? [], { stdio: ["pipe", "pipe", "inherit"] });
  process.on("SIGTERM", () => agent.kill());
  const input = new WritableStream<Uint8Array>({
    async write(chunk) {
      await agent.stdin.write(chunk);
      await agent.stdin.flush();
    },
  });
  const exited = (): Promise<unknown> => Promise.race([agent.exited, Bun.sleep(EXIT_GRACE_MS)]);
  try {
    // The agent's own children may hold its output open after it is gone.
    const gone = agent.exited.then(() => Bun.sleep(EXIT_GRACE_MS)).then(() => Promise.reject(new Error("It is gone.")));
    const response = await Promise.race([converse(job, input, agent.stdout, updates.read), gone]);
    const { stopReason } = response;
    const error = stopReason === "end_turn" ? null : `The agent stopped early, for the reason "${stopReason}".`;
    return { error, usage: updates.usage(response) };
  } catch (error) {
    const isAnswer = error instanceof Error && ["RequestError", "TasukuError"].includes(error.name);
    if (isAnswer || (await exited()) === undefined) throw error;
    return { error: `The agent ended with ${agent.signalCode ?? `status ${agent.exitCode}`} before it had answered.` };
  } finally {
    await Promise.resolve(agent.stdin.end()).catch(() => {});
    await exited();
    agent.kill();
  }
}

const result = await run().catch((error: unknown) => {
  const details = error instanceof Error && "data" in error && error.data ? ` ${JSON.stringify(error.data)}` : "";
  return { error: errorMessage(error) + details };
});
updates.flush();
print({ type: "result", ...result });
await stdout.flush();
process.exit(result.error === null ? 0 : 1);
