// A running confined command could swap a file for a link between statebox's check of it and its use. So a statebox
// that works on such a sandbox first has every command there paused. Only the statebox that started a command may
// pause it, so each listens on a socket, and holds its command still for as long as a connection is open.
import { AsyncLocalStorage } from "node:async_hooks";
import { existsSync } from "node:fs";
import type { Sandbox } from "../ledger/records.ts";
import { lockSandbox, type Project } from "../project.ts";
import { confinedPaths } from "./paths.ts";

/** The folders of the sandboxes that the present piece of work has paused already. */
const paused = new AsyncLocalStorage<string[]>();

/**
 * No confined command runs or starts in the sandboxes during `work`, and what they left has been disarmed. The caller
 * must not hold a timeline's lock, which is taken after this one.
 */
export async function whilePaused<T>(project: Project, sandboxes: Sandbox[], work: () => Promise<T>): Promise<T> {
  const held = [...(paused.getStore() ?? [])];
  await using pauses = new AsyncDisposableStack();
  // In one order, so that two callers never wait for each other.
  for (const sandbox of sandboxes.toSorted((one, other) => (one.id < other.id ? -1 : 1))) {
    const { folder } = confinedPaths(project, sandbox);
    if (held.includes(folder) || !existsSync(folder)) continue;
    held.push(folder);
    pauses.use(await lockSandbox(project, sandbox.id, "pausing"));
    pauses.use(await (await import("./commands.ts")).pauseCommands(project, sandbox));
  }
  return await paused.run(held, work);
}
