// Serves statebox's operations to an agent, by the Model Context Protocol. Each call opens the project
// anew, so the server holds no lock, and sees what other commands did meanwhile.

import { existsSync } from "node:fs";
import { type CallToolResult, fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { toTasukuError } from "../protocol/errors.ts";
import type { Warning } from "../protocol/schema.ts";
import { VERSION } from "../protocol/version.ts";
import { isInsideConfinement, OFFERED } from "../statebox/confine/parent.ts";
import { silentReporter } from "../statebox/context.ts";
import { agentProject } from "../statebox/integrate/agent-project.ts";
import { SERVER_NAME } from "../statebox/integrate/hook-settings.ts";
import { locate, refusal } from "../statebox/project.ts";
import { conflictsBehind } from "../statebox/promote/rows/rows.ts";
import { bounded } from "./bound.ts";
import { listTools, type Tool } from "./tools.ts";

export interface ServerOptions {
  cwd: string;
  allowPromote: boolean;
  /** Cancels every call. */
  signal: AbortSignal;
}

const INSTRUCTIONS = `A statebox sandbox is a git worktree with its own fork of the project's SQLite database.
Inside one, leave id out. If a step damaged data, find it with log, and take it back with rewind.
To change the schema, write a migration file and call migrate. Before you finish, call promote to rehearse the landing.
A long reply is shortened, and its list "cut" says where.`;

/** The SDK makes a server for each version of the protocol that a client tries. */
export async function serverFactory(options: ServerOptions): Promise<() => McpServer> {
  // Outside a project the server still starts, and each call says what is wrong.
  const root = await agentProject(options.cwd).catch(() => undefined);
  const inside = (await locate(options.cwd).catch(() => undefined))?.inside;
  // The sandbox that the server was started in may be discarded while it runs.
  const folder = (): string => (inside !== undefined && existsSync(options.cwd) ? options.cwd : (root ?? options.cwd));
  return () => {
    const server = new McpServer({ name: SERVER_NAME, version: VERSION }, { instructions: INSTRUCTIONS });
    for (const [name, tool] of Object.entries(listTools(options.allowPromote))) {
      if (isInsideConfinement() && !OFFERED.some((offered) => offered === name)) continue;
      const annotations = { readOnlyHint: tool.readOnly, destructiveHint: tool.destructive ?? false };
      const settings = { description: tool.description, inputSchema: fromJsonSchema(tool.input), annotations };
      server.registerTool(name, settings, (input, { mcpReq }) =>
        callTool(tool, input, folder(), AbortSignal.any([mcpReq.signal, options.signal])),
      );
    }
    return server;
  };
}

async function callTool(tool: Tool, input: unknown, cwd: string, signal: AbortSignal): Promise<CallToolResult> {
  const notices: (Warning | { message: string })[] = [];
  const reporter = silentReporter({
    note: (message) => void notices.push({ message }),
    warn: (warning) => void notices.push(warning),
    confirm: (question) =>
      Promise.reject(refusal("confirmation_required", `Only the user can answer: ${question}`, "Ask them to run it.")),
  });
  const result = (reply: object, isError: boolean): CallToolResult => {
    const structuredContent = bounded(notices.length > 0 ? { ...reply, notices } : reply);
    return { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent, isError };
  };
  try {
    return result(await tool.call(input as never, { cwd, signal, reporter }), false);
  } catch (thrown) {
    const { code, message, hint } = toTasukuError(thrown);
    const found = conflictsBehind(thrown);
    const conflicts = found && { conflicts: found.conflicts, conflict_count: found.conflictCount };
    return result({ error: { code, message, hint: hint ?? null, ...conflicts } }, true);
  }
}
