import { Argument } from "commander";
import { AGENT_NAMES } from "../../../protocol/agents.ts";
import type { CommandTree } from "./declare.ts";

export function declareIntegration({ program, add }: Pick<CommandTree, "program" | "add">): void {
  const agent = (): Argument => new Argument("<agent>", "the coding agent").choices(AGENT_NAMES);
  add(program, "hook", "Answer an agent's hook, whose event is on stdin", () => import("../hook.ts"), [
    "hook claude < event.json",
  ]).addArgument(agent());
}
