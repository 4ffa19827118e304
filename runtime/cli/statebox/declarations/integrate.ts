import { Argument } from "commander";
import { AGENT_NAMES } from "../../../protocol/agents.ts";
import type { CommandTree } from "./declare.ts";

export function declareIntegration({ program, add }: Pick<CommandTree, "program" | "add">): void {
  const agent = (): Argument => new Argument("<agent>", "the coding agent").choices(AGENT_NAMES);
  add(
    program,
    "integrate",
    "Set up an agent's hooks and MCP server for this project",
    () => import("../integrate.ts"),
    ["integrate claude", "integrate codex --remove"],
  )
    .addArgument(agent())
    .option("--remove", "take out what integrate added, and nothing else");
  add(program, "mcp", "Serve statebox's tools to an agent, over stdio", () => import("../mcp.ts"), [
    "mcp",
    "mcp --allow-promote",
  ]).option("--allow-promote", "let the promote tool change the real database and branch");
  add(program, "hook", "Answer an agent's hook, whose event is on stdin", () => import("../hook.ts"), [
    "hook claude < event.json",
  ]).addArgument(agent());
}
