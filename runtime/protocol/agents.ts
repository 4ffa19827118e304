// The agents that a request may name, and what a controller must know to let one reach its model.
// How each is started and read is in agents/table.ts.

export const AGENT_NAMES = ["claude", "codex"] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

/** Those, and `acp`: any program that speaks the Agent Client Protocol. */
export const AGENT_KINDS = [...AGENT_NAMES, "acp"] as const;
export type AgentKind = (typeof AGENT_KINDS)[number];

interface ModelApi {
  /** Used when the request has no `base_url`. */
  defaultUrl: string | undefined;
  /** The secrets that the agent takes as its key, the preferred one first. */
  keyNames: readonly string[];
}

export const MODEL_APIS: Record<AgentKind, ModelApi> = {
  claude: {
    defaultUrl: "https://api.anthropic.com",
    keyNames: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
  },
  codex: {
    defaultUrl: "https://api.openai.com/v1",
    keyNames: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  },
  // Any program can be this agent, so only the request knows its API and its key.
  acp: { defaultUrl: undefined, keyNames: [] },
};

interface ModelChoice {
  name: AgentKind;
  base_url?: string | undefined;
}

function addressOf({ name, base_url }: ModelChoice): string {
  return base_url ?? MODEL_APIS[name].defaultUrl ?? "";
}

/** For an agent that has a default address. */
export function modelApiUrl(agent: ModelChoice): URL {
  return new URL(addressOf(agent));
}

/** The host of the agent's model API, if one is known. It is allowed at every egress tier. */
export function modelHosts(agent: ModelChoice | undefined): string[] {
  return agent && URL.canParse(addressOf(agent)) ? [modelApiUrl(agent).hostname] : [];
}
