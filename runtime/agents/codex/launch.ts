import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { modelApiUrl } from "../../protocol/agents.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { type AgentContext, type AgentPlan, MAX_API_RETRIES } from "../agent.ts";
import { inlineToml as toml } from "./toml.ts";

export const instructionLines = ({ instructions }: AgentRequest): string =>
  instructions === false ? "project_doc_max_bytes = 0\nskills.include_instructions = false\n" : "";

export async function planCodex(agent: AgentRequest, context: AgentContext, keyName: string): Promise<AgentPlan> {
  const { codexHome, resumeId, env } = context;
  await writeFile(join(codexHome, "config.toml"), configuration(agent, keyName) + mcpTables(agent, env));
  // The sandbox is the boundary, and nobody is there to answer a question.
  const flags = ["--dangerously-bypass-approvals-and-sandbox"];
  const argv = await codexArguments(agent, { flags, resumeId, folder: codexHome });
  return { argv, stdin: agent.prompt, env: { CODEX_HOME: codexHome } };
}

/** The command that runs one turn headless, on any machine. Files that it needs go in `folder`. */
export async function codexArguments(
  agent: AgentRequest,
  { flags, resumeId, folder }: { flags: string[]; resumeId: string | undefined; folder: string },
): Promise<string[]> {
  // The session is saved even if it is not kept, since tokens are counted from its file.
  const argv = ["codex", "exec", "--json", "--skip-git-repo-check", ...flags];
  if (agent.model) argv.push("--model", agent.model);
  if (agent.output_schema) {
    const path = join(folder, "output-schema.json");
    await writeFile(path, JSON.stringify(agent.output_schema));
    argv.push("--output-schema", path);
  }
  // Without -C, Codex goes back to the folder of the earlier turn.
  if (resumeId) argv.push("-C", ".", "resume", resumeId);
  return [...argv, "-"];
}

/**
 * Defines our own model provider. The built-in one ignores OPENAI_API_KEY, tries a WebSocket first,
 * and has a retry count that can't be changed.
 */
export function configuration(agent: AgentRequest, keyName: string): string {
  // A parsed URL is printable ASCII, for which JSON's quoting is also TOML's.
  const baseUrl = JSON.stringify(modelApiUrl(agent).href.replace(/\/+$/, ""));
  return `model_provider = "tasuku"
check_for_update_on_startup = false
project_doc_fallback_filenames = ["CLAUDE.md"]
# A login shell's profile would replace the run's PATH.
allow_login_shell = false
${instructionLines(agent)}
[model_providers.tasuku]
name = "Model API"
base_url = ${baseUrl}
env_key = "${keyName}"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = ${MAX_API_RETRIES}

[analytics]
enabled = false

[features]
plugins = false
unbounded_connection_retries = false
`;
}

export function mcpTables({ mcp_servers = {} }: AgentRequest, runEnv: Record<string, string>): string {
  const tables = Object.entries(mcp_servers).map(([name, server]) => {
    const { command = "", args = [], env = {}, url, bearer_token_env } = server;
    const lines = [`[mcp_servers.${name}]`, "required = true", 'default_tools_approval_mode = "approve"'];
    if (bearer_token_env) lines.push(`bearer_token_env_var = ${toml(bearer_token_env)}`);
    if (url) return [...lines, `url = ${toml(url)}`];
    // A server gets the run's variables, as it does from Claude Code. Only their names are written.
    lines.push(`command = ${toml(command)}`, `args = ${toml(args)}`, `env_vars = ${toml(Object.keys(runEnv))}`);
    return [...lines, ...Object.entries(env).map(([variable, value]) => `env.${variable} = ${toml(value)}`)];
  });
  return tables.map((lines) => `\n${lines.join("\n")}\n`).join("");
}
