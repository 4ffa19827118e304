import { handleHook } from "../../hooks/handle.ts";
import { parseHookInput } from "../../hooks/input.ts";
import type { AgentName } from "../../protocol/agents.ts";
import { reportError } from "../terminal/errors.ts";
import { contextFor } from "./context.ts";

/** Both agents take status 2 as an order to block the step, so every failure here is 1. */
export default async function hook(agent: AgentName): Promise<number> {
  try {
    // Codex starts its hooks in the session's folder.
    const input = { ...parseHookInput(await Bun.stdin.text()), home: agent === "codex" ? process.cwd() : undefined };
    process.stdout.write(await handleHook(agent, input, { ...contextFor({}), cwd: input.cwd }));
    return 0;
  } catch (error) {
    reportError(error);
    return 1;
  }
}
