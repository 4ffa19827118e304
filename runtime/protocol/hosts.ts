// Host names and `*.suffix` patterns, as egress rules and secret_hosts use them.
import type { AgentRequest } from "./request.ts";

const LABEL = "[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?";
const HOST_PATTERN = new RegExp(`^(?:\\*\\.)?${LABEL}(?:\\.${LABEL})*\\.?$`, "i");

/** Whether `pattern` is a hostname or `*.suffix`. */
export function isHostPattern(pattern: string): boolean {
  return HOST_PATTERN.test(pattern);
}

export function normalizeHost(host: string): string {
  return host.toLowerCase().replace(/\.$/, "");
}

/** `*.example.com` covers every name below example.com, but not example.com itself. */
export function hostMatches(host: string, patterns: readonly string[]): boolean {
  const name = normalizeHost(host);
  return patterns
    .map(normalizeHost)
    .some((pattern) => (pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern));
}

const MODEL_APIS = { claude: "https://api.anthropic.com", codex: "https://api.openai.com/v1" } as const;

/** The secrets that an agent takes as the key to its model API, the preferred one first. */
export const AGENT_KEY_NAMES = {
  claude: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
  codex: ["CODEX_API_KEY", "OPENAI_API_KEY"],
} as const;

/** An agent's model API, whose host is allowed at every egress tier. */
export function modelApiUrl(agent: AgentRequest): URL {
  return new URL(agent.base_url ?? MODEL_APIS[agent.name]);
}
