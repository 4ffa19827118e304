// The agents that a request may name, and what a controller must know to let one reach its model.
// How each is started and read is in agents/table.ts.

export const AGENT_NAMES = ["claude", "codex"] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

interface ModelApi {
  /** Used when the request has no `base_url`. */
  defaultUrl: string;
  /** The secrets that the agent takes as its key, the preferred one first. */
  keyNames: readonly string[];
}

export const MODEL_APIS: Record<AgentName, ModelApi> = {
  claude: {
    defaultUrl: "https://api.anthropic.com",
    keyNames: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
  },
  codex: {
    defaultUrl: "https://api.openai.com/v1",
    keyNames: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  },
};

/** An agent's model API, whose host is allowed at every egress tier. */
export function modelApiUrl(agent: { name: AgentName; base_url?: string | undefined }): URL {
  return new URL(agent.base_url ?? MODEL_APIS[agent.name].defaultUrl);
}
