import { Type } from "@sinclair/typebox";
import { AGENT_NAMES, type AgentName } from "../../protocol/agents.ts";
import { OneOf, Strict, Warning } from "../../protocol/schema.ts";
import { integrate } from "../integrate/integrate.ts";
import { defineOperation } from "./operation.ts";
import { Flag, Names } from "./schemas.ts";

/** Only the user can grant these, so statebox writes none of them. */
const TO_TRUST: Record<AgentName, string[]> = {
  claude: [
    "Start claude in this folder once, and trust the folder. Hooks run only then.",
    "Approve the MCP server statebox when it asks, or with /mcp.",
  ],
  codex: [
    "Start codex in this folder once, and trust the project.",
    "Trust the statebox hooks with /hooks. Until then, Codex skips them without a word.",
  ],
};

export const integrateOperation = defineOperation({
  input: Strict({ agent: OneOf(...AGENT_NAMES), remove: Flag("Take out what was added, and nothing else") }),
  output: Type.Object({
    agent: OneOf(...AGENT_NAMES),
    files: Type.Array(
      Type.Object({
        path: Type.String(),
        holds: OneOf("hooks", "mcp"),
        change: OneOf("created", "updated", "removed", "unchanged"),
        shared: Type.Boolean({ description: "Whether git sees the file, so that it may be committed" }),
      }),
    ),
    trust: { ...Names, description: "What the user must still do in the agent" },
    warnings: Type.Array(Warning, { description: "What keeps the settings from working" }),
  }),
  readOnly: false,
  async run(project, { agent, remove = false }) {
    return { agent, ...(await integrate(project, agent, remove)), trust: remove ? [] : TO_TRUST[agent] };
  },
});
