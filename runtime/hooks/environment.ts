// Leads an agent's commands, and its calls of statebox's tools, to the sandbox that it is in.
import { appendFileSync, existsSync } from "node:fs";
import { git } from "../git/run.ts";
import { errorMessage } from "../protocol/errors.ts";
import type { Context } from "../statebox/context.ts";
import { SERVER_NAME } from "../statebox/integrate/hook-settings.ts";
import { stateboxPath } from "../statebox/integrate/own-command.ts";
import { followFolderScript, splitVariables, VARIABLES_FILE, withVariables } from "../statebox/integrate/shell.ts";
import { storeEnvOperation } from "../statebox/operations/store-env.ts";
import { locate } from "../statebox/project.ts";
import { type HookInput, toolArguments } from "./input.ts";
import { reply } from "./reply.ts";
import { sandboxAt } from "./sandbox.ts";

/** The tools of `statebox mcp` that have no `id`. */
const WITHOUT_ID = ["list", "create", "compare"].map((tool) => `mcp__${SERVER_NAME}__${tool}`);

/** Codex applies such a command itself, without a shell, but only if nothing comes before it. */
const ONLY_A_PATCH = /^\s*(?:cd [^\s;&|$`]+ && )?apply_patch <<\s*(['"]?)(\w+)\1\n(?:(?!\2\n).*\n)*\2\s*$/;

/** The script is written first, so that a broken statebox.yml can't keep it from the session. */
export async function startSession(_input: HookInput, context: Context): Promise<string> {
  const file = process.env.CLAUDE_ENV_FILE;
  const { commonDir, inside } = await locate(context.cwd);
  if (file) appendFileSync(file, followFolderScript(stateboxPath(), commonDir));
  if (inside !== undefined) await storeEnvOperation.run({}, context);
  return "";
}

/** The MCP server stays where the session began. Only the hook knows where a subagent is, or where the agent went. */
export async function nameSandbox(input: HookInput, context: Context): Promise<string> {
  const given = toolArguments(input);
  const { id = "" } = given;
  const needsId = id === "" || (typeof id === "string" && id.startsWith(":"));
  const isOurs = input.tool_name?.startsWith(`mcp__${SERVER_NAME}__`) && !WITHOUT_ID.includes(input.tool_name);
  const sandbox = isOurs && needsId ? await sandboxAt(context.cwd) : undefined;
  return sandbox ? reply(input, { updatedInput: { ...given, id: sandbox.id + id } }) : "";
}

/** Codex has no environment file, so each command in a sandbox is made to load the variables first. */
export async function loadVariables(input: HookInput, context: Context): Promise<string> {
  const given = toolArguments(input);
  if (input.tool_name !== "Bash" || typeof given.command !== "string" || ONLY_A_PATCH.test(given.command)) return "";
  const sandbox = await sandboxAt(context.cwd);
  if (!sandbox) return "";
  const path = await storeEnvOperation.run({}, context).then(
    (stored) => stored.path,
    (error: unknown) => {
      context.reporter.note(errorMessage(error));
      return storedVariables(context.cwd);
    },
  );
  if (path === undefined) {
    const reason = `statebox env fails in the sandbox ${sandbox.id}, so this could reach the real database.`;
    return reply(input, { permissionDecision: "deny", permissionDecisionReason: reason });
  }
  // Codex takes a new command only with "allow". Its own sandbox and approvals still apply.
  const command = withVariables(path, splitVariables(given.command).command);
  return reply(input, { permissionDecision: "allow", updatedInput: { ...given, command } });
}

async function storedVariables(cwd: string): Promise<string | undefined> {
  const path = await git(["rev-parse", "--path-format=absolute", "--git-path", VARIABLES_FILE], { cwd });
  return existsSync(path) ? path : undefined;
}
