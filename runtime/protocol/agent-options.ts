// The fields of a request's `agent` that shape one turn: its conversation, budgets, tools and
// instructions. agent-rules.ts has the checks that a schema can't express.
import { Type } from "@sinclair/typebox";
import { OneOf, Strict, Text, VariableName } from "./schema.ts";

const Budget = (description: string) => Type.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER, description });

/** The shape of an entry in `.mcp.json`, so that one can be pasted. */
export const McpServer = Strict(
  {
    type: Type.Optional(OneOf("stdio", "http")),
    command: Type.Optional(Type.String({ ...Text, minLength: 1 })),
    args: Type.Optional(Type.Array(Text, { maxItems: 256 })),
    env: Type.Optional(Type.Record(VariableName, Text, { additionalProperties: false, keys: "a variable name" })),
    url: Type.Optional(Type.String({ maxLength: 2048 })),
    bearer_token_env: Type.Optional(
      Type.String({ ...VariableName, description: "The entry of secrets to send to url as a bearer token" }),
    ),
  },
  { description: "Exactly one of command and url" },
);
export type McpServer = typeof McpServer.static;

export const AGENT_OPTIONS = {
  command: Type.Optional(
    Type.Array(Text, {
      minItems: 1,
      maxItems: 4096,
      description: "For acp: the program that speaks the protocol on stdio",
    }),
  ),
  keep_session: Type.Optional(Type.Boolean({ description: "Keeps the conversation as the artifact session.jsonl" })),
  resume: Type.Optional(Type.Boolean({ description: "Goes on with the conversation that `from` names" })),
  max_turns: Type.Optional(Budget("The most replies of the model")),
  max_tokens: Type.Optional(Budget("The most input and output tokens together, cached ones included")),
  mcp_servers: Type.Optional(
    Type.Record(Type.String({ pattern: "^[A-Za-z][A-Za-z0-9_-]{0,31}$" }), McpServer, {
      additionalProperties: false,
      maxProperties: 32,
      keys: "up to 32 letters, digits, dashes and underscores, starting with a letter",
    }),
  ),
  instructions: Type.Optional(
    Type.Boolean({ description: "False keeps the repository's CLAUDE.md and AGENTS.md from the agent" }),
  ),
};
