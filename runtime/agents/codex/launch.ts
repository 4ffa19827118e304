import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { modelApiUrl } from "../../protocol/agents.ts";
import type { AgentRequest } from "../../protocol/request.ts";
import { type AgentContext, type AgentPlan, MAX_API_RETRIES } from "../agent.ts";

export async function planCodex(agent: AgentRequest, context: AgentContext, keyName: string): Promise<AgentPlan> {
  const { codexHome } = context;
  await writeFile(join(codexHome, "config.toml"), configuration(agent, keyName));

  const argv = ["codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check"];
  // The sandbox is the boundary, and nobody is there to answer a question.
  argv.push("--dangerously-bypass-approvals-and-sandbox");
  if (agent.model) argv.push("--model", agent.model);
  if (agent.output_schema) {
    const path = join(codexHome, "output-schema.json");
    await writeFile(path, JSON.stringify(agent.output_schema));
    argv.push("--output-schema", path);
  }
  return { argv: [...argv, "-"], stdin: agent.prompt, env: { CODEX_HOME: codexHome } };
}

/**
 * Defines our own model provider. The built-in one ignores OPENAI_API_KEY, tries a WebSocket first,
 * and has a retry count that can't be changed.
 */
function configuration(agent: AgentRequest, keyName: string): string {
  // A parsed URL is printable ASCII, for which JSON's quoting is also TOML's.
  const baseUrl = JSON.stringify(modelApiUrl(agent).href.replace(/\/+$/, ""));
  return `model_provider = "tasuku"
check_for_update_on_startup = false
project_doc_fallback_filenames = ["CLAUDE.md"]
# A login shell's profile would replace the run's PATH.
allow_login_shell = false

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
