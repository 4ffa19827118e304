// The one place that maps an agent's name to its code. A name in AGENT_KINDS with no entry here is
// a type error. Each agent's model API and key names are in protocol/agents.ts, because the Worker
// and the providers need those too and can't import this folder.
import type { AgentKind } from "../protocol/agents.ts";
import { acpTranslator } from "./acp/events.ts";
import { planAcp } from "./acp/launch.ts";
import type { Agent } from "./agent.ts";
import { claudeTranslator } from "./claude/events.ts";
import { planClaude } from "./claude/launch.ts";
import { claudeSessions } from "./claude/session.ts";
import { codexTranslator } from "./codex/events.ts";
import { planCodex } from "./codex/launch.ts";
import { codexSessions } from "./codex/session.ts";

export const AGENTS: Record<AgentKind, Agent> = {
  claude: {
    plan: planClaude,
    createTranslator: claudeTranslator,
    sessions: claudeSessions,
    meteringPrefix: '{"type":"stream_event"',
  },
  codex: { plan: planCodex, createTranslator: codexTranslator, sessions: codexSessions },
  acp: { plan: planAcp, createTranslator: acpTranslator },
};
