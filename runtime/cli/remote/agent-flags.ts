// The flags for an agent's conversation, budgets, tools and instructions. Imports little: every start reads it.
import type { Command } from "commander";

export interface AgentOptionFlags {
  agentCommand?: string;
  keepSession?: boolean;
  resume?: boolean;
  maxTurns?: string;
  maxTokens?: string;
  mcpConfig?: string;
  instructions?: boolean;
}

export function addAgentOptionFlags(command: Command): Command {
  return command
    .option("--agent-command <command>", "for --agent acp: the shell command that starts the agent")
    .option("--keep-session", "keep the agent's conversation, so that a later run can resume it")
    .option("--resume", "go on with the conversation of the run that this one starts from")
    .option("--max-turns <count>", "stop the agent after this many replies of the model")
    .option("--max-tokens <count>", "stop the agent once it has used more tokens than this")
    .option("--mcp-config <file>", "the agent's MCP servers, in the format of .mcp.json")
    .option("--no-instructions", "keep the repository's CLAUDE.md and AGENTS.md from the agent");
}

/** The names of those flags that were given. */
export function givenAgentOptions(flags: AgentOptionFlags): string[] {
  const values = {
    "--agent-command": flags.agentCommand,
    "--keep-session": flags.keepSession,
    "--resume": flags.resume,
    "--max-turns": flags.maxTurns,
    "--max-tokens": flags.maxTokens,
    "--mcp-config": flags.mcpConfig,
    "--no-instructions": flags.instructions === false || undefined,
  };
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [name]));
}
