import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { McpServer } from "../../protocol/agent-options.ts";
import { modelApiUrl } from "../../protocol/agents.ts";
import { TasukuError } from "../../protocol/errors.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { type AgentContext, type AgentPlan, MAX_API_RETRIES } from "../agent.ts";
import { claudeSessions } from "./session.ts";

/** Linux refuses a longer argument, and Claude Code takes a schema in no other way. */
const MAX_SCHEMA_BYTES = 128 * 1024 - 1;

/** The command that runs one turn headless, on any machine. Files that it needs go in `folder`. */
export async function claudeArguments(
  agent: AgentRequest,
  { resumeId, folder }: { resumeId: string | undefined; folder: string },
): Promise<string[]> {
  const argv = ["claude", "--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"];
  if (resumeId) argv.push("--resume", resumeId);
  if (!agent.keep_session) argv.push("--no-session-persistence");
  if (agent.max_turns) argv.push("--max-turns", String(agent.max_turns));
  if (agent.mcp_servers) {
    const path = join(folder, "mcp-servers.json");
    await writeFile(path, mcpConfiguration(agent.mcp_servers));
    argv.push("--mcp-config", path);
  }
  // Otherwise the repository's MCP commands run unasked.
  argv.push("--strict-mcp-config");
  if (agent.model) argv.push("--model", agent.model);
  if (agent.output_schema) argv.push("--json-schema", schemaArgument(agent.output_schema));
  return argv;
}

/** Claude Code adds /v1 itself. */
export const claudeBaseUrl = (agent: AgentRequest): string => modelApiUrl(agent).href.replace(/(\/v1)?\/*$/, "");

export async function planClaude(agent: AgentRequest, context: AgentContext): Promise<AgentPlan> {
  const { worktree, env, resumeId } = context;
  const folder = claudeSessions.folder(context);
  await mkdir(folder, { recursive: true });
  const argv = await claudeArguments(agent, { resumeId, folder });
  // The sandbox is the boundary, and nobody is there to answer a question.
  argv.push("--dangerously-skip-permissions");
  // Otherwise the repository's hooks run unasked, and its settings can redirect the key.
  argv.push("--setting-sources", "user");
  if (agent.instructions !== false) await pointAtInstructions(folder, worktree);

  return {
    argv,
    stdin: agent.prompt,
    env: {
      ANTHROPIC_BASE_URL: claudeBaseUrl(agent),
      // Use the same shell as Codex. Claude Code would pick zsh if it is installed.
      CLAUDE_CODE_SHELL: env.CLAUDE_CODE_SHELL ?? "/bin/bash",
      CLAUDE_CONFIG_DIR: folder,
      CLAUDE_CODE_MAX_RETRIES: env.CLAUDE_CODE_MAX_RETRIES ?? String(MAX_API_RETRIES),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      // Without it, root may not skip permissions.
      IS_SANDBOX: "1",
    },
  };
}

/**
 * Ignoring the repository's settings also drops its instruction files, so we import those from the
 * user-level CLAUDE.md. Only their paths are written here: they may be links to anywhere, so it
 * must be the confined agent that opens them.
 */
async function pointAtInstructions(folder: string, worktree: string): Promise<void> {
  const main = (await readdir(worktree)).includes("CLAUDE.md") ? "CLAUDE.md" : "AGENTS.md";
  const imports = [main, ".claude/CLAUDE.md"].map((name) => `@${join(worktree, name).replaceAll(" ", "\\ ")}\n`);
  await writeFile(join(folder, "CLAUDE.md"), imports.join(""));
  await symlink(join(worktree, ".claude", "rules"), join(folder, "rules"));
}

function mcpConfiguration(servers: Record<string, McpServer>): string {
  const entries = Object.entries(servers).map(([name, { command, args, env, url, bearer_token_env: token }]) => {
    // Claude Code fills in the variable itself, so the token is in no file.
    const headers = token && { Authorization: `Bearer \${${token}}` };
    return [name, url ? { type: "http", url, headers } : { command, args, env }];
  });
  return JSON.stringify({ mcpServers: Object.fromEntries(entries) });
}

function schemaArgument(schema: object): string {
  const text = JSON.stringify(schema);
  if (Buffer.byteLength(text) <= MAX_SCHEMA_BYTES) return text;
  throw new TasukuError("agent_schema_too_large", "Claude Code takes an output_schema only if it is under 128 KiB.", {
    hint: "Shorten its descriptions, or share repeated parts with $ref.",
    kind: "usage",
  });
}
