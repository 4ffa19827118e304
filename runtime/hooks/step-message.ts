// A step of an agent, as the message of its checkpoint.
import { isAbsolute, relative } from "node:path";
import { redactEnvironment } from "../secrets/redact.ts";
import { withoutVariables } from "../statebox/integrate/shell.ts";
import { asMessage } from "../statebox/timeline/automatic.ts";
import { type ToolCall, toolArguments } from "./input.ts";

/** Claude Code's tools that change nothing. They are named only if the step had no other. */
const READING_TOOLS = new Set(["Read", "Glob", "Grep", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch"]);

export function stepMessage(calls: ToolCall[], cwd: string): string {
  const writing = calls.filter(({ tool_name = "" }) => !READING_TOOLS.has(tool_name));
  return asMessage((writing.length > 0 ? writing : calls).map((call) => describeCall(call, cwd)).join("; "));
}

function describeCall(call: ToolCall, cwd: string): string {
  const { tool_name: tool = "A tool" } = call;
  const { command, file_path, notebook_path, sql } = toolArguments(call);
  const shorten = (path: string): string => (isAbsolute(path) ? relative(cwd, path) : path);
  if (typeof command === "string" && (tool === "apply_patch" || command.startsWith("apply_patch "))) {
    const paths = [...command.matchAll(/^\*\*\* (?:Add|Update|Delete) File: (.+)$/gm)].map(([, path = ""]) => path);
    return `apply_patch ${paths.map(shorten).join(", ")}`;
  }
  if (typeof command === "string") return hideSecrets(withoutVariables(command));
  const path = file_path ?? notebook_path;
  if (typeof path === "string") return `${tool} ${shorten(path)}`;
  return typeof sql === "string" ? sql : tool;
}

/** Hides the value in an assignment such as `API_KEY=… npm test`. */
function hideSecrets(command: string): string {
  const assignment = /\b([A-Z][A-Z0-9_]*)=("[^"]*"|'[^']*'|[^\s;&|]+)/g;
  return command.replace(assignment, (_, name, value) => `${name}=${redactEnvironment({ [name]: value })[name]}`);
}
