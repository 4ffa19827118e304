// Leads an agent's commands, and its calls of statebox's tools, to the sandbox that it is in.
import { appendFileSync, existsSync } from "node:fs";
import { git } from "../git/run.ts";
import { errorMessage } from "../protocol/errors.ts";
import type { Context } from "../statebox/context.ts";
import { agentProject } from "../statebox/integrate/agent-project.ts";
import { SERVER_NAME } from "../statebox/integrate/hook-settings.ts";
import { stateboxPath } from "../statebox/integrate/own-command.ts";
import { followFolderScript, VARIABLES_FILE, withoutVariables, withVariables } from "../statebox/integrate/shell.ts";
import { storeEnvOperation } from "../statebox/operations/store-env.ts";
import { locate } from "../statebox/project.ts";
import { type HookInput, toolArguments } from "./input.ts";
import { reply } from "./reply.ts";
import { isSameSandbox, type SandboxRef, sandboxAt } from "./sandbox.ts";
import { findSession, presentSandbox, settleIn } from "./session.ts";

const TOOL_PREFIX = `mcp__${SERVER_NAME}__`;
/** The tools of `statebox mcp` that have no `id`. */
const WITHOUT_ID = ["list", "create", "compare"];

/** Codex applies such a command itself, without a shell, but only if nothing comes before it. */
const ONLY_A_PATCH = /^\s*(?:cd [^\s;&|$`]+ && )?apply_patch <<\s*(['"]?)(\w+)\1\n(?:(?!\2\n).*\n)*\2\s*$/;

/** The script is written first, so that a broken statebox.yml can't keep it from the session. */
export async function startSession(input: HookInput, context: Context): Promise<string> {
  const file = process.env.CLAUDE_ENV_FILE;
  const { commonDir, inside } = await locate(context.cwd);
  const session = await findSession(input);
  if (file) appendFileSync(file, followFolderScript(stateboxPath(), commonDir, session));
  // After /compact the session is the same, and its shell may be in any folder.
  if (session && (input.source !== "compact" || inside !== undefined)) await settleIn(session, context.cwd);
  if (inside !== undefined) await storeEnvOperation.run({}, context);
  return "";
}

/** The MCP server stays where the session began. Only the hook knows where a subagent is, or where the agent went. */
export async function nameSandbox(input: HookInput, context: Context): Promise<string> {
  const given = toolArguments(input);
  const { id = "" } = given;
  const tool = input.tool_name?.startsWith(TOOL_PREFIX) ? input.tool_name.slice(TOOL_PREFIX.length) : undefined;
  if (tool === undefined || WITHOUT_ID.includes(tool) || typeof id !== "string") return "";
  const sandbox = await presentSandbox(input, await findSession(input));
  if (id === "" || id.startsWith(":")) {
    return sandbox ? reply(input, { updatedInput: { ...given, id: sandbox.id + id } }) : "";
  }
  const mayLoseData = tool === "migrate" || (tool === "sql" && given.write === true);
  if (!mayLoseData || id === sandbox?.id) return "";
  const root = sandbox?.root ?? (await agentProject(context.cwd));
  if (root !== undefined) await visit(input, { id, root }, context);
  return "";
}

/** Codex has no environment file, so each command in a sandbox is made to load the variables first. */
export async function loadVariables(input: HookInput, from: Context): Promise<string> {
  const given = toolArguments(input);
  if (input.tool_name !== "Bash" || typeof given.command !== "string" || ONLY_A_PATCH.test(given.command)) return "";
  const [there, own] = await Promise.all([sandboxAt(from.cwd), sandboxAt(input.home ?? from.cwd)]);
  const sandbox = there ?? own;
  if (!sandbox) return "";
  const context = { ...from, cwd: there ? from.cwd : (input.home as string) };
  // Without its checkpoint the command may still run, but not without the variables.
  if (!isSameSandbox(sandbox, own))
    await visit(input, sandbox, from).catch((error) => from.reporter.note(errorMessage(error)));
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
  const command = withVariables(path, withoutVariables(given.command));
  return reply(input, { permissionDecision: "allow", updatedInput: { ...given, command } });
}

async function visit(input: HookInput, sandbox: SandboxRef, context: Context): Promise<void> {
  const session = await findSession(input);
  if (session) await (await import("./steps.ts")).beginVisit(session, sandbox, context);
}

async function storedVariables(cwd: string): Promise<string | undefined> {
  const path = await git(["rev-parse", "--path-format=absolute", "--git-path", VARIABLES_FILE], { cwd });
  return existsSync(path) ? path : undefined;
}
